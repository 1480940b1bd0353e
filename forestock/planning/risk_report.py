"""Each risk with its reasons and its action, in a planner's words."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats
from forestock.planning.dated import NEVER
from forestock.planning.risk import Risks, risk_table
from forestock.planning.situation import Situation
from forestock.planning.wording import about, amount, day, days, order, verb


def explained_risks(
    situation: Situation, risks: Risks, quantity: Floats | float = 0
) -> pd.DataFrame:
    """The risk table with a `reason` and an `action`. `quantity` is what the plan would order."""
    table = risk_table(situation, risks)
    facts = _facts(situation, risks, table).assign(quantity=quantity)
    rows = list(facts.itertuples(index=False))
    return table.assign(
        reason=[_reason(row, situation.as_of) for row in rows],
        action=[_action(row, situation.as_of) for row in rows],
    )


def _facts(situation: Situation, risks: Risks, table: pd.DataFrame) -> pd.DataFrame:
    receipts, projection, terms = situation.receipts, situation.projection, situation.terms
    awaited = risks.order_after
    until = np.where(awaited >= 0, risks.arrival_day, risks.window_days)
    return table.select_dtypes(exclude="datetime").assign(
        run_out_day=risks.run_out_day,
        until=until,
        order=np.append(receipts.reference, "")[awaited],
        order_due=np.append(receipts.due, 0)[awaited],
        order_approved=np.append(receipts.approved, False)[awaited],
        forecast=situation.demand.total(0, until).mean,
        firm=situation.demand.firm.before(until),
        arriving=projection.receipts.before(until),
        expiring=projection.expiring.before(until),
        overdue_orders=receipts.written_off_references(len(table)),
        sourcing=terms.sourcing,
        discontinued=terms.ending,
        successor=terms.successor,
        drawn_on=situation.links.level > 0,
    )


def _reason(row: Any, today: date) -> str:
    """Such as "12 in stock, about 40 will sell before PO-1182 arrives on 14 March"."""
    supply = [f"{amount(row.on_hand)} in stock"]
    if row.backordered:
        supply.append(f"{amount(row.backordered)} owed to customers")
    if row.arriving:
        supply.append(f"{amount(row.arriving)} arriving")
    if row.expiring >= 0.5:
        supply.append(f"{about(row.expiring)} expiring")
    wanted = "will be needed" if row.drawn_on or row.firm else "will sell"
    when = (
        f"before {order(row.order)} arrives on {day(today, row.until)}"
        if row.order
        else f"in the next {days(row.until)}"
    )
    sentences = [f"{', '.join(supply)}, {about(row.forecast + row.firm)} {wanted} {when}."]
    if row.firm:
        are = verb(row.firm, "is", "are")
        sentences.append(f"Of these, {amount(row.firm)} {are} already called for.")
    if row.order and row.order_due < 0:
        sentences.append(f"That order is {days(-row.order_due)} overdue.")
    elif row.order and row.until > row.order_due:
        sentences.append(
            f"It is due on {day(today, row.order_due)}, but deliveries are often late."
        )
    if row.overdue:
        sentences.append(f"Too long overdue to count: {order(row.overdue_orders)}.")
    if row.stock_age_days:
        sentences.append(f"The stock count is {days(row.stock_age_days)} old.")
    return " ".join(sentences)


def _action(row: Any, today: date) -> str:
    if row.run_out_day == NEVER:
        return "Nothing to do."
    steps = []
    if row.order:
        verb = "Place and expedite" if row.order_approved else "Expedite"
        steps.append(f"{verb} {order(row.order)}: it is needed by {day(today, row.run_out_day)}.")
    if row.overdue:
        steps.append(f"Chase or cancel {order(row.overdue_orders)}.")
    if row.discontinued:
        ended = f"replaced by {row.successor}" if row.successor else "discontinued"
        return " ".join(steps) or f"Let it sell through: it is {ended}."
    if row.quantity or not row.order:
        units = amount(row.quantity) if row.quantity else "more"
        source = f" from {row.supplier}" if row.supplier else ""
        arrives = day(today, row.lead_time_days)
        steps.append(f"{row.sourcing.capitalize()} {units}{source} today, to arrive on {arrives}.")
    return " ".join(steps)
