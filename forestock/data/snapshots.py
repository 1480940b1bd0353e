"""Stock and orders as they stood on some day."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from forestock.core.arrays import Dates, Flags, Ints
from forestock.core.panel import SERIES
from forestock.data.orders import CLOSED, OPEN
from forestock.data.periods import day_numbers
from forestock.data.series import blocks, positions, series_in


def stock_history(
    rows: pd.DataFrame, snapshots: Sequence[tuple[int, date | None]], before: date | None = None
) -> pd.DataFrame:
    """Every count so far, from the rows of all snapshots, with each one's length and day.

    A row without a date was counted on its snapshot's day. A later snapshot replaces a location's
    count of the same date. An item that the location's newest snapshot leaves out gets a count of
    zero.
    """
    lengths, days = zip(*snapshots, strict=True)
    snapshot = np.repeat(np.arange(len(days), dtype=np.min_scalar_type(len(days))), lengths)
    if (dates := _dates(rows)).hasnans or "date" not in rows:
        rows["date"] = np.where(dates.isna(), np.array(days, "datetime64[ns]")[snapshot], dates)
    kept = (rows["date"] < pd.Timestamp(before or pd.Timestamp.max)).to_numpy()
    if len(days) == 1 or not kept.any():
        return rows[kept].reset_index(drop=True)
    # No location is one place like any other.
    nowhere = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), [""])
    place = rows["location"].array.add_categories("").fillna("") if "location" in rows else nowhere
    keys = pd.DataFrame({"sku": rows["sku"], "location": place, "date": rows["date"]}, copy=False)
    kept &= _from_last_snapshot(keys, snapshot)
    if not (kept.all() and rows["date"].is_monotonic_increasing):
        order = np.flatnonzero(kept)
        order = order[np.argsort(rows["date"].to_numpy()[order], kind="stable")]
        rows, keys, snapshot = rows.iloc[order], keys.iloc[order], snapshot[order]
    absent, noticed = _absentees(keys, snapshot)
    zeros = rows.iloc[absent].filter(SERIES).assign(date=noticed, on_hand=0.0)
    return pd.concat([rows, zeros] if len(zeros) else [rows], ignore_index=True, copy=False)


def _from_last_snapshot(keys: pd.DataFrame, snapshot: Ints) -> Flags:
    """Whether each row is of the last snapshot that has its location and date."""
    dates, places = keys["date"].to_numpy(), keys["location"].array
    first, last = day_numbers(np.array([dates.min(), dates.max()]))

    def cells(block: slice) -> Ints:
        return (day_numbers(dates[block]) - first) * len(places.categories) + places.codes[block]

    latest = np.zeros((last - first + 1) * len(places.categories), snapshot.dtype)
    for block in blocks(len(keys)):
        np.maximum.at(latest, cells(block), snapshot[block])
    return np.concatenate([latest[cells(block)] == snapshot[block] for block in blocks(len(keys))])


def _absentees(keys: pd.DataFrame, snapshot: Ints) -> tuple[Ints, Dates]:
    """The last row of each series that its location's newest count lacks, and that count's date.

    The rows are in order of date.
    """
    series = series_in(keys)
    place, last = positions(series, keys), np.zeros(len(series), dtype=np.int64)
    for block in blocks(len(keys)):
        np.maximum.at(last, place[block], np.arange(*block.indices(len(keys))))
    last.sort()
    newest = pd.Series(last).groupby(keys["location"].array.codes[last]).transform("max").to_numpy()
    absent = snapshot[last] != snapshot[newest]
    return last[absent], keys["date"].to_numpy()[newest[absent]]


def until(table: str, rows: pd.DataFrame, day: date) -> pd.DataFrame:
    """A table without what happened on or after a day. Plans stay: they are known ahead."""
    moment = pd.Timestamp(day)
    if table == "risk_snapshots":
        return rows[~(_dates(rows) >= moment)].reset_index(drop=True)
    if table != "orders":
        return rows
    rows = rows[~(_dates(rows, "ordered") >= moment)].reset_index(drop=True)
    on_the_way = _dates(rows, "received") >= moment
    for name in rows.columns.intersection(["received", "received_quantity"]):
        rows[name] = rows[name].mask(on_the_way)
    if "status" in rows:
        rows["status"] = rows["status"].mask(on_the_way & rows["status"].eq(CLOSED), OPEN)
    return rows


def _dates(rows: pd.DataFrame, name: str = "date") -> pd.Series:
    return rows[name] if name in rows else pd.Series(pd.NaT, rows.index, "datetime64[ns]")
