"""Approving lines of the published plan, and overriding its forecast."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from forestock.core.errors import InputError
from forestock.core.panel import SERIES
from forestock.data.descriptions import describe
from forestock.data.tables import Tables
from forestock.pipeline.buying_basis import approvals_table
from forestock.pipeline.runs import StoredRun, complete_run, published_run
from forestock.pipeline.standing import Results, Standing
from forestock.pipeline.workspace import Workspace
from forestock.planning.bulk.ladders import price_ladders
from forestock.planning.overrides import selected
from forestock.records import audit, decisions
from forestock.records.decisions import Approval, Decision, Override

log = logging.getLogger(__name__)

LARGEST_FACTOR = 1000
LARGEST_QUANTITY = 1e12
ORDER_COLUMNS = [
    *("id", "supplier", "sku", "description", "location"),
    *("quantity", "cost", "due", "reference", "approved_on"),
]


def approve(
    workspace: Workspace,
    author: str,
    skus: Sequence[str] = (),
    *,
    location: str | None = None,
    supplier: str | None = None,
    quantity: float | None = None,
    reference: str = "",
    reason: str = "",
) -> list[Approval]:
    """Approve the standing suggestions that match, or another `quantity` for one line."""
    lines = Standing(run := complete_run(workspace)).orders()
    quantities = matching(lines, skus, location, supplier, quantity)
    return approve_lines(run, lines, quantities, author, reference, reason)


def matching(
    lines: pd.DataFrame,
    skus: Sequence[str] = (),
    location: str | None = None,
    supplier: str | None = None,
    quantity: float | None = None,
) -> pd.Series:
    """The quantities to approve, with the index of their lines."""
    if unknown := sorted(set(skus) - set(lines["sku"])):
        raise InputError(f'The plan has no item "{unknown[0]}".')
    if skus:
        lines = lines[lines["sku"].isin(skus)]
    for column, value in (("location", location), ("supplier", supplier)):
        if value is not None:
            lines = lines[lines[column] == value]
    if quantity is not None:
        if len(lines) != 1:
            raise InputError(
                f"A quantity is for one line, not {len(lines)}. Name an item and location."
            )
        return pd.Series(quantity, lines.index, float)
    if not (lines["quantity"] > 0).any():
        raise InputError(
            "The plan suggests no such order, or it is approved already. "
            "To order anyway, give a quantity."
        )
    return lines.loc[lines["quantity"] > 0, "quantity"]


def approve_lines(
    run: StoredRun,
    lines: pd.DataFrame,
    quantities: pd.Series,
    author: str,
    reference: str = "",
    reason: str = "",
) -> list[Approval]:
    """Approve some of a run's standing lines together, each at the quantity with its index.

    A line with an approval that the run did not count is left out: it could be ordered twice.
    """
    if not (sound := quantities.between(0, LARGEST_QUANTITY, inclusive="right")).all():
        sku, location = lines.loc[quantities.index[~sound], SERIES].iloc[0]
        raise InputError(f"Give a quantity above zero, up to a trillion, for {sku} at {location}.")
    workspace, prices = run.workspace, _unit_prices(run, lines, quantities)
    lines = lines.loc[quantities.index].assign(unit_price=prices)
    orders = workspace.table("orders", run.pin)
    if orders is None:
        log.warning("Load the ERP's purchase orders daily, or approvals cannot be matched to them.")
    earlier = _earlier_orders(orders, run.as_of)
    counted = run.read("approvals")
    seen = set() if counted is None else set(counted["id"])

    with workspace.records.begin() as connection:
        newer = {
            (approval.sku, approval.location)
            for approval in decisions.approvals_in_force(connection, run.as_of + timedelta(days=1))
            if approval.id not in seen
        }
        approved = [
            _approval(run, line, quantity, earlier, reference, author, reason)
            for line, quantity in zip(lines.itertuples(index=False), quantities, strict=True)
            if (line.sku, line.location) not in newer
        ]
        if not approved:
            raise InputError("That is approved already. `forestock decisions` lists the approvals.")
        numbers = decisions.add_approvals(connection, approved)
        approved = [replace(one, id=number) for one, number in zip(approved, numbers, strict=True)]
        audit.note(connection, author, "approve", *map(str, approved))
    if repeated := len(lines) - len(approved):
        log.info("Left out %d of the lines, which were approved already.", repeated)
    return approved


def order_table(approvals: list[Approval], lines: pd.DataFrame) -> pd.DataFrame:
    """The file to place an order from. The plan's `lines` give the descriptions."""
    order = approvals_table(approvals).merge(lines.filter([*SERIES, "description"]), how="left")
    order = order.reindex(columns=ORDER_COLUMNS).astype({"description": object})
    return order.sort_values(["supplier", *SERIES], kind="stable", ignore_index=True)


def override(
    workspace: Workspace,
    selection: Mapping[str, str],
    *,
    expires: date,
    author: str,
    reason: str,
    starts: date | None = None,
    factor: float | None = None,
    quantity: float | None = None,
) -> tuple[Override, int]:
    """Store an override, from the published plan's date by default. Also counts its series."""
    lines = Results(run := complete_run(workspace)).orders()
    change = Override(
        selection=dict(selection),
        starts=starts or run.as_of,
        expires=expires,
        factor=factor,
        quantity=quantity,
        author=author,
        reason=reason.strip(),
    )
    _check_override(change, run.as_of)
    items, locations = (workspace.table(name, run.pin) for name in ("items", "locations"))
    described = describe(run.forecast.series, Tables(lines, items, locations))
    groups = described.select_dtypes(object).columns
    if unknown := sorted(set(selection) - set(groups)):
        raise InputError(f'There is no column "{unknown[0]}". Choose from: {", ".join(groups)}.')
    if not (count := len(selected(described, selection))):
        wanted = " and ".join(f'{name} "{value}"' for name, value in selection.items())
        raise InputError(f"No item in the forecast has {wanted}.")
    with workspace.records.begin() as connection:
        change = replace(change, id=decisions.add_override(connection, change))
        audit.note(connection, author, "override", str(change))
    return change, count


def withdraw(workspace: Workspace, kind: Decision, number: int, author: str) -> None:
    with workspace.records.begin() as connection:
        decisions.withdraw(connection, kind, number, author)
        audit.note(connection, author, "withdraw", f"{kind.capitalize()} {number}")


def in_force(workspace: Workspace) -> tuple[list[Approval], list[Override]]:
    """The approvals that wait for their order, and the overrides that have not expired."""
    run = published_run(workspace)
    with workspace.records.connect() as connection:
        approvals = decisions.approvals_in_force(connection, date.max)
        return approvals, decisions.overrides_in_force(connection, run.as_of if run else date.min)


def _unit_prices(run: StoredRun, lines: pd.DataFrame, quantities: pd.Series) -> pd.Series:
    """An edited quantity may reach another tier, and so may the rest of its price group."""
    lines, planned = lines[lines["unit_price"].notna()], lines["unit_price"]
    wanted = quantities.reindex(lines.index).fillna(lines["quantity"]).to_numpy()
    edited = wanted != lines["quantity"].to_numpy()
    if not edited.any() or (tiers := run.workspace.table("price_tiers", run.pin)) is None:
        return planned
    stated = describe(lines, Tables(lines, run.workspace.table("items", run.pin)))
    terms = stated.reindex(columns=["sku", "unit_cost", "price_group"])
    ladders = price_ladders(terms.assign(supplier=lines["supplier"].to_numpy()), tiers)
    moved = np.isin(ladders.pool, ladders.pool[edited])
    return pd.Series(ladders.unit_prices(wanted), lines.index)[moved].combine_first(planned)


def _earlier_orders(orders: pd.DataFrame | None, as_of: date) -> pd.Series:
    """Each series' orders, but for those received so long ago that they could match nothing."""
    if orders is None:
        return pd.Series(dtype=object)
    if "received" in orders:
        orders = orders[~(orders["received"] < pd.Timestamp(as_of))]
    return orders.groupby(SERIES)["order_id"].agg(list)


def _approval(
    run: StoredRun,
    line: Any,
    quantity: float,
    earlier: pd.Series,
    reference: str,
    author: str,
    reason: str,
) -> Approval:
    return Approval(
        run_id=run.id,
        approved_on=run.as_of,
        sku=line.sku,
        location=line.location,
        supplier=line.supplier,
        suggested=line.quantity,
        quantity=quantity,
        cost=None if pd.isna(line.unit_price) else round(quantity * line.unit_price, 2),
        due=run.as_of + timedelta(days=line.lead_time_days),
        reference=reference,
        earlier_orders=earlier.get((line.sku, line.location), []),
        author=author,
        reason=reason,
    )


def _check_override(change: Override, as_of: date) -> None:
    if not change.selection:
        raise InputError("Name the item, location or group to override.")
    if not change.reason:
        raise InputError("Give a reason for the override.")
    if (change.factor is None) == (change.quantity is None):
        raise InputError("Give either a factor or a quantity.")
    if not 0 <= (change.factor or 0) <= LARGEST_FACTOR:
        raise InputError(f"The factor must be from 0 to {LARGEST_FACTOR}; 1.2 means 20% more.")
    if not 0 <= (change.quantity or 0) <= LARGEST_QUANTITY:
        raise InputError("The quantity must be zero or more, up to a trillion.")
    if change.expires == date.max:
        raise InputError("Give the day on which the override ends.")
    if change.expires < (first := max(change.starts, as_of)):
        raise InputError(f"The override would end on {change.expires}, before {first}.")
