"""How later rows of a table replace earlier ones, so that nothing is counted twice."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Ints
from forestock.core.errors import InputError
from forestock.data.contracts import Contract, Kind, contract_for
from forestock.data.orders import CLOSED, outstanding
from forestock.data.series import row_keys

_COVERED = {"sales": ("location", "date"), "inventory": ("location",)}
"""A later batch speaks for all rows with these values, whether it lists them or not."""


def combine(table: str, files: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One batch from several files. Where they share a key, the later file holds."""
    contract = contract_for(table)
    rows, source = _stack(contract, files)
    if not contract.key:
        return rows
    superseded = _superseded(rows, source, contract.key)
    if table == "sales" and superseded.any():
        _check_overlap(rows, source, superseded)
    return _without(rows, superseded)


def merge(table: str, batches: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A table as it stands after these batches, oldest first.

    Sales replace each day of a location that they cover, stock each location, and customer
    orders all earlier ones. A purchase order that the last batch lacks has closed.
    """
    if len(batches) == 1:
        return batches[0]
    if table == "customer_orders":
        return batches[-1]
    if table not in (*_COVERED, "orders"):
        return combine(table, batches)
    contract = contract_for(table)
    rows, source = _stack(contract, batches)
    if table == "orders":
        absent = (source < len(batches) - 1) & (outstanding(rows) > 0)
        status = rows["status"] if "status" in rows else pd.Series(None, rows.index, object)
        rows["status"] = status.mask(absent, CLOSED)
    return _without(rows, _superseded(rows, source, _COVERED.get(table, contract.key)))


def _check_overlap(sales: pd.DataFrame, source: Ints, superseded: Flags) -> None:
    """Files that disagree throughout are not corrections, but shops or channels without a name."""
    keys = pd.Index(row_keys(sales[["date", "sku", "location", "quantity"]]))
    lost = superseded & (sales["quantity"] > 0).to_numpy()
    changed = lost & ~keys.isin(keys[~superseded])
    dates = sales["date"][np.isin(source, source[changed])].nunique()
    if changed.sum() > lost.sum() / 4 and sales["date"][changed].nunique() > max(dates * 0.6, 4):
        row = sales.iloc[changed.argmax()]
        raise InputError(
            "The sales files give different quantities for the same series on most dates, such as "
            f"{row['sku']} at {row['location']} on {row['date']:%Y-%m-%d}. Add a location column "
            "to tell them apart, join them into one file to add them up, or give only the newest."
        )


def _superseded(rows: pd.DataFrame, source: Ints, key: Sequence[str]) -> Flags:
    groups = row_keys(rows.filter(key))
    groups -= groups.min(initial=0)
    # Keys that lie close together, as those of daily sales do, need no hash table.
    if groups.max(initial=0) > 4 * len(groups):
        groups = pd.factorize(groups)[0]
    latest = np.zeros(groups.max(initial=0) + 1, dtype=source.dtype)
    np.maximum.at(latest, groups, source)
    return source < latest[groups]


def _without(rows: pd.DataFrame, dropped: Flags) -> pd.DataFrame:
    return rows[~dropped].reset_index(drop=True) if dropped.any() else rows


def _stack(contract: Contract, frames: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, Ints]:
    """All rows, and the number of the frame that each came from. Columns may differ."""
    columns = {}
    for name in dict.fromkeys(name for frame in frames for name in frame):
        given = [frame[name] for frame in frames if name in frame]
        kind, fill = given[0].dtype, None
        column = contract.columns.get(name)
        if contract.long and column and column.kind is Kind.TEXT:
            names = (pd.Categorical(values).categories.astype(object) for values in given)
            kind = pd.CategoricalDtype(reduce(pd.Index.union, names))
        elif column and column.default is not None:
            fill = column.default
        parts = [
            frame[name].astype(kind) if name in frame else pd.Series(fill, frame.index, kind)
            for frame in frames
        ]
        columns[name] = pd.concat(
            [part for part in parts if len(part)] or parts[:1], ignore_index=True
        )
    source = np.repeat(np.arange(len(frames), dtype=np.int32), [len(frame) for frame in frames])
    return pd.DataFrame(columns, copy=False), source
