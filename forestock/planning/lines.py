"""The plan as a planner reads it: one line per series, grouped by supplier."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats, Ints
from forestock.planning.dated import NEVER, dates_at
from forestock.planning.line_reasons import explain_lines
from forestock.planning.plan import Plan
from forestock.planning.risk import Risks, project_risks, risk_table
from forestock.planning.situation import Situation
from forestock.planning.terms import Sourcing

SURPLUS_SELLS_CHANCE = 0.1
"""A unit is surplus if it is less likely than this to sell in time."""

ACTIONS = [*Sourcing, "expedite", "chase", "review", "expiring", "surplus", "none"]
"""A line is named after the first of these that applies, and its reason tells of them all."""


def plan_lines(plan: Plan, risks: Risks | None = None) -> pd.DataFrame:
    situation = plan.situation
    risks = risks or project_risks(situation)
    lines = _orders(plan).join(_exceptions(plan, risks))
    risk = risk_table(situation, risks)[
        ["probability", "units_short", "money_short", "value_basis"]
    ]
    lines = lines.join(risk.rename(columns={"probability": "risk"}))
    applies = [(lines["quantity"] > 0) & (situation.terms.sourcing == way) for way in Sourcing]
    applies += [lines["expedite_order"] != "", lines["overdue"] > 0]
    applies += [(plan.decided.slow_lot > 0) | (plan.unserved > 0)]
    applies += [lines["expiring"] > 0, lines["surplus"] > 0]
    lines.insert(3, "action", np.select(applies, ACTIONS[:-1], ACTIONS[-1]))
    lines.insert(lines.columns.get_loc("cost") + 1, "reason", explain_lines(plan, lines))
    lines.insert(lines.columns.get_loc("reason") + 1, "defaults", _defaults(situation))
    if plan.tiers is not None:
        lines = lines.join(plan.tiers.drop(columns=["quantity", "unit_price"]).round(4))
    return by_urgency(lines)


def by_urgency(lines: pd.DataFrame) -> pd.DataFrame:
    """Lines with something to do come first: by supplier, and then by what is at risk."""
    idle = lines["action"] == "none"
    keys = (-lines["units_short"], -lines["money_short"].fillna(-1), lines["quantity"] == 0)
    order = np.lexsort((*keys, lines["supplier"].rank(), idle))
    return lines.iloc[order].reset_index(drop=True)


def _orders(plan: Plan) -> pd.DataFrame:
    situation, decided, quantity = plan.situation, plan.decided, plan.quantity
    terms, today = situation.terms, np.zeros(len(quantity), dtype=np.int64)
    price = np.where(terms.sourcing == Sourcing.BUY, terms.unit_cost, np.nan)
    if plan.tiers is not None:
        price[plan.tiers.index] = plan.tiers["unit_price"]
    return situation.series.assign(
        supplier=terms.supplier,
        quantity=quantity,
        need=decided.need.round(3),
        order_by=dates_at(situation.as_of, _order_by(plan)),
        arrives=dates_at(situation.as_of, np.where(quantity > 0, terms.lead_time_days, NEVER)),
        unit_price=price,
        cost=(quantity * price).round(2),
        on_hand=situation.stock.on_hand.round(3),
        backordered=situation.stock.backordered,
        on_order=situation.on_order,
        expected_demand=situation.demand.expected(today, decided.end_day).round(2),
        cover_days=decided.end_day,
        lead_time_days=terms.lead_time_days,
        service_level=decided.service_level.round(4),
        minimum_order=terms.minimum_order,
        pack_size=terms.pack_size,
    )


def _exceptions(plan: Plan, risks: Risks) -> pd.DataFrame:
    """An order is expedited if stock is likely to run out first, or if it replaces a purchase."""
    situation, decided = plan.situation, plan.decided
    projection, receipts = situation.projection, situation.receipts
    at_risk = (risks.probability >= situation.settings.risk_threshold) & (risks.order_after >= 0)
    later = np.append(receipts.counted, -1)[projection.receipts.first_from(decided.end_day)]
    order = np.select([at_risk, decided.pulled_in > 0], [risks.order_after, later], -1)
    pulled = np.flatnonzero(~at_risk & (order >= 0))
    needed = np.where(at_risk, risks.run_out_day, NEVER)
    chance, end = 1 - decided.service_level[pulled], decided.end_day[pulled]
    needed[pulled] = np.minimum(projection.take(pulled).first_day_short(chance, end), end - 1)
    expiring = projection.expiring.before(np.full(len(order), NEVER))
    return pd.DataFrame(
        {
            "expedite_order": np.append(receipts.reference, "")[order],
            "expedite_by": dates_at(situation.as_of, needed),
            "overdue": situation.overdue,
            "expiring": _tidy(expiring, situation),
            "surplus": _tidy(_surplus(situation, decided.end_day, expiring), situation),
        }
    )


def _order_by(plan: Plan) -> Ints:
    """The last day on which to order before the stock and open orders fall below the cover."""
    situation, ordering = plan.situation, plan.quantity > 0
    projection, terms = situation.projection, situation.terms
    supply = replace(projection.receipts, day=0 * projection.receipts.day)
    horizon = situation.demand.forecast.days - situation.demand.today
    until = np.minimum(np.maximum(plan.decided.end_day, horizon), terms.days_left)
    short = replace(projection, receipts=supply).first_day_short(
        1 - plan.decided.service_level, until
    )
    last_day = short - terms.lead_time_days
    review = situation.settings.review_days
    never = (short == NEVER) | terms.ending
    later = np.where(never, NEVER, np.maximum(last_day, review))
    return np.where(ordering, np.where(never, 0, np.clip(last_day, 0, review - 1)), later)


def _surplus(situation: Situation, end: Ints, expiring: Floats) -> Floats:
    demand, terms = situation.demand, situation.terms
    # Past its end a forecast goes on, though the item may not. A replaced one can still be sold.
    on_sale = np.where(terms.successor == "", terms.days_left, NEVER)
    until = np.minimum(end + situation.settings.surplus_days, on_sale)
    sells = demand.total(0, until).quantile(1 - SURPLUS_SELLS_CHANCE)
    wanted = sells + demand.firm.before(np.full(len(end), NEVER))
    position = situation.projection.opening + situation.on_order - expiring
    return np.where(terms.launch_day > 0, 0, np.maximum(position - wanted, 0))


def _tidy(units: Floats, situation: Situation) -> Floats:
    return np.where(situation.demand.forecast.whole, units.round(), units.round(2))


def _defaults(situation: Situation) -> pd.Series:
    """The names of the figures that no table gave."""
    terms = situation.terms
    used = pd.DataFrame(
        {
            "on_hand": ~situation.stock.known,
            "lead_time_days": terms.default_lead_time,
            "service_level": terms.default_service_level,
            "holding_cost_per_year": terms.default_holding_cost,
        }
    )
    return used.dot(used.columns + ", ").str.removesuffix(", ")
