"""Checks that a batch has rows, that its items are known, and that a snapshot is whole."""

from collections.abc import Iterable, Iterator
from datetime import date

import pandas as pd

from forestock.core.settings.validation import ValidationSettings
from forestock.data.orders import outstanding
from forestock.data.validation.check import Check, single

SNAPSHOTS = ("inventory", "orders", "customer_orders")
"""Tables in which a row that is absent means something: no stock, or an order that has closed."""
MAY_BE_EMPTY = ("orders", "customer_orders", "events")
TELLING_ITEMS = 3
TELLING_LINES = 10
"""A snapshot with fewer lines may shrink to nothing in the ordinary course of business."""


def row_checks(table: str, rows: pd.DataFrame, faults: int, today: date) -> Iterator[Check]:
    problem = "It has no rows. Check the export's filter."
    yield Check("rows", single(len(rows)), problem, minimum=1, refuses=table not in MAY_BE_EMPTY)
    if table in SNAPSHOTS:
        problem = "It has faulty rows, and without them stock or orders would seem to be gone."
        yield Check("faulty rows", single(faults), problem, maximum=0)
    if table in ("sales", "inventory") and "date" in rows and rows["date"].notna().any():
        last = rows["date"].max().date()
        # Tomorrow is allowed, for an export made in a time zone ahead of the workspace's.
        problem = "It has rows dated in the future, up to {examples}."
        yield Check("days after today", single((last - today).days, str(last)), problem, maximum=1)


def item_checks(
    table: str, skus: pd.Index, known: pd.Index, novelty: float, settings: ValidationSettings
) -> Iterator[Check]:
    """`novelty` is the share of the items in the latest sales that were then new."""
    observed = pd.Series(skus.isin(known), skus)
    problem = "{count} items are in no other table or earlier batch: {examples}."
    yield Check("item known", observed, problem, minimum=1, refuses=False)
    if (~observed).sum() < TELLING_ITEMS:
        return
    problem = (
        "{count} items have never been seen, such as {examples}. "
        f"Known codes look like {known[0]}: check for lost zeros or a wrong column."
    )
    limit = settings.max_unknown_items
    if table == "sales" and novelty < limit / 2:
        yield Check("most items known", observed, problem, minimum=1, tolerance=limit)
    elif table == "inventory":
        # Most of a manufacturer's stock is never sold, but some of it must be.
        tolerance = max(limit, 1 - 0.5 / len(skus))
        yield Check("some item known", observed, problem, minimum=1, tolerance=tolerance)


def snapshot_check(
    table: str, rows: pd.DataFrame, earlier: Iterable[pd.DataFrame], settings: ValidationSettings
) -> Check:
    """A snapshot that was cut short would have everything that it lacks bought again.

    `earlier` snapshots come newest first. Stock is held to the last count of each location.
    """
    after, before = _open_lines(table, rows), dict[str, int]()
    for standing in earlier:
        before = _open_lines(table, standing) | before
        if after.keys() <= before.keys():
            break
    what = "lines in stock" if table == "inventory" else "open lines"
    counts = {
        f" at {place}": (lines, before.get(place, 0)) for place, lines in after.items() if place
    }
    if len(counts) != 1:
        counts = {"": (sum(after.values()), sum(before.get(place, 0) for place in after))} | counts
    shares = {
        f"{lines:,} {what}{where}, where the last snapshot had {had:,}": lines / had
        for where, (lines, had) in counts.items()
        if had >= TELLING_LINES
    }
    observed, least = pd.Series(shares, dtype=float), 1 / settings.volume_factor
    return Check(f"{what} against the last snapshot", observed, "It has {examples}.", minimum=least)


def _open_lines(table: str, rows: pd.DataFrame) -> dict[str, int]:
    """By location, which is empty for orders, and for stock that names none."""
    if table == "orders":
        return {"": int((outstanding(rows) > 0).sum())}
    if table == "customer_orders":
        return {"": len(rows)}
    latest = rows.sort_values("date", kind="stable") if "date" in rows else rows
    latest = latest.drop_duplicates(latest.columns.intersection(["sku", "location"]), keep="last")
    stocked = latest["on_hand"] > 0
    if "location" not in rows or rows.empty:
        return {"": int(stocked.sum())}
    return stocked.groupby(latest["location"].astype(object).fillna("")).sum().to_dict()
