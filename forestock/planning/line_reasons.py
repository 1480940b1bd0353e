"""Why each line of a plan says what it does."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Floats, sums_by
from forestock.core.settings.planning import Unmet
from forestock.planning.dated import days_from
from forestock.planning.plan import Plan
from forestock.planning.wording import about, amount, day, days, order, verb


def explain_lines(plan: Plan, lines: pd.DataFrame) -> list[str]:
    """One reason per line. The lines are still in the order of the series."""
    situation, decided = plan.situation, plan.decided
    terms, demand, receipts = situation.terms, situation.demand, situation.receipts
    width = len(lines)
    facts = lines.select_dtypes(exclude="datetime").assign(
        expedite_day=days_from(situation.as_of, lines["expedite_by"]),
        firm=demand.firm.before(decided.end_day),
        missed=_missed(plan),
        batch=decided.batch,
        slow_lot=decided.slow_lot,
        rounded=decided.quantity,
        pulled_in=decided.pulled_in,
        approved=sums_by(receipts.series, receipts.quantity * receipts.approved, width),
        overdue_orders=receipts.written_off_references(width),
        launch_day=terms.launch_day,
        discontinued=terms.ending,
        successor=terms.successor,
        unserved=plan.unserved,
        drawn_on=situation.links.level > 0,
        source_short=_source_short(plan),
        stock_age_days=situation.stock.age_days,
    )
    today = situation.as_of
    return [
        " ".join([*_balance(row, today), *_order(row), *_exceptions(row, today)])
        for row in facts.itertuples(index=False)
    ]


def _missed(plan: Plan) -> Floats:
    """The sales that will be lost before today's order can arrive."""
    situation = plan.situation
    arrival = situation.terms.lead_time_days
    if situation.unmet is Unmet.BACKORDERED:
        return np.zeros(len(arrival))
    return situation.projection.shortage(arrival)[1] * (situation.projection.opening >= 0)


def _source_short(plan: Plan) -> Flags:
    """Whether a series draws on one that cannot fill all of today's orders."""
    links, projection = plan.situation.links, plan.situation.projection
    short = projection.available(np.ones(len(links.level), dtype=np.int64)) < 0
    return sums_by(links.user, short[links.source], len(short)) > 0


def _balance(row: Any, today: date) -> Iterator[str]:
    if row.discontinued:
        ended = f"Replaced by {row.successor}" if row.successor else "Discontinued"
        yield f"{ended}: the {amount(row.on_hand)} in stock sell through, and none is bought."
        if row.unserved:
            yield f"That leaves firm orders {amount(row.unserved)} short."
        return
    if row.launch_day:
        yield f"{'Opening order for the launch' if row.quantity else 'Launches'} on"
        yield f"{day(today, row.launch_day)}."
    supply = f"{amount(row.on_hand)} in stock"
    if row.backordered:
        supply += f", {amount(row.backordered)} owed to customers"
    if row.on_order:
        supply += f", {amount(row.on_order)} on order"
    if row.approved:
        supply += f" ({amount(row.approved)} approved here)"
    wanted = "will be needed" if row.drawn_on or row.firm else "will sell"
    firm = f", {amount(row.firm)} of them firm" if row.firm else ""
    yield f"{supply}; {about(row.expected_demand)} {wanted} in {days(row.cover_days)}{firm}."


def _order(row: Any) -> Iterator[str]:
    if not row.need:
        return
    if row.missed >= 1:
        yield f"Of these, {about(row.missed)} come too early for a new order."
    yield f"{amount(row.need)} more {verb(row.need, 'gives', 'give')}"
    yield f"a {row.service_level * 100:.4g}% chance of no shortage."
    if row.slow_lot:
        yield f"Not bought: most of the smallest order, {amount(row.slow_lot)}, would stay unsold."
        yield "Ask for a smaller lot, or buy when a customer orders."
        return
    if not row.quantity:
        yield "That can wait: the smallest order costs more to hold than the shortage would."
        return
    if row.minimum_order > max(row.need, row.batch):
        yield f"Raised to the minimum of {amount(row.minimum_order)}."
    elif row.batch > row.need:
        yield f"Raised to {about(row.batch)}, to spread the cost of ordering."
    if row.pack_size > 1:
        yield f"In packs of {amount(row.pack_size)}."
    if (extra := row.quantity - row.rounded) > 0:
        yield f"{amount(extra)} extra {verb(extra, 'reaches', 'reach')} a lower price."
    if row.source_short:
        yield "What it draws on is short today."


def _exceptions(row: Any, today: date) -> Iterator[str]:
    if row.expedite_order:
        instead = f", instead of buying {amount(row.pulled_in)} again" if row.pulled_in else ""
        needed = day(today, int(row.expedite_day))
        yield f"Expedite {order(row.expedite_order)} to {needed}{instead}."
    if row.overdue:
        yield f"Chase or cancel {order(row.overdue_orders)}:"
        yield f"{amount(row.overdue)} no longer {verb(row.overdue, 'counts', 'count')}."
    if row.expiring:
        yield f"{about(row.expiring).capitalize()} will expire unsold."
    if row.surplus:
        yield f"{amount(row.surplus)} {verb(row.surplus, 'is', 'are')} surplus."
    if row.stock_age_days:
        yield f"The stock count is {days(row.stock_age_days)} old."
