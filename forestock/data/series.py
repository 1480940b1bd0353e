"""Which series a business has, and which of them each row belongs to."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Ints
from forestock.core.errors import InputError
from forestock.core.panel import SERIES
from forestock.data.tables import Tables

_BLOCK_ROWS = 2**18
_NEW_FOR = pd.Timedelta(days=90)
_PLACED = ("inventory", "orders", "customer_orders")


def blocks(rows: int) -> Iterator[slice]:
    """Slices of a long table, small enough for their temporary arrays to stay in the cache."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS))


def positions(series: pd.DataFrame, rows: pd.DataFrame) -> Ints:
    """The place in `series` of each row's sku and location, or -1."""
    skus, locations = (pd.Categorical(rows[name]) for name in SERIES)
    stride = len(locations.categories) + 1
    sku = skus.categories.get_indexer(series["sku"]).astype(np.int64)
    location = locations.categories.get_indexer(series["location"])
    present = np.flatnonzero((sku >= 0) & (location >= 0))
    pairs, places = (sku * stride + location)[present], np.append(present, -1)
    found = np.empty(len(rows), dtype=np.int32)
    if (size := len(skus.categories) * stride) <= len(rows):
        # A table of every pair is quicker than hashing. Rows without a name meet a spare cell.
        table = np.full(size + stride, -1, dtype=np.int32)
        table[pairs] = present
        for block, wanted in _pairs(skus, locations, stride):
            found[block] = table.take(wanted, mode="wrap")
        return found
    index = pd.Index(pairs)
    for block, wanted in _pairs(skus, locations, stride):
        found[block] = places[index.get_indexer(wanted)]
    return found


def series_in(rows: pd.DataFrame) -> pd.DataFrame:
    """The distinct pairs of sku and location, in the order in which they first appear."""
    skus, locations = (pd.Categorical(rows[name]) for name in SERIES)
    stride = max(len(locations.categories), 1)
    size = len(skus.categories) * stride
    seen = np.zeros(size if size <= len(rows) else 0, dtype=bool)
    pairs = [np.empty(0, np.int64)]
    for _, block in _pairs(skus, locations, stride):
        if not len(seen):
            pairs.append(pd.unique(block))
        elif len(fresh := block[~seen.take(block)]):
            pairs.append(pd.unique(fresh))
            seen[pairs[-1]] = True
    sku, location = np.divmod(pd.unique(np.concatenate(pairs)), stride)
    found = {"sku": skus.categories[sku], "location": locations.categories[location]}
    return pd.DataFrame(found, dtype=object)


def _pairs(
    skus: pd.Categorical, locations: pd.Categorical, stride: int
) -> Iterator[tuple[slice, Ints]]:
    for block in blocks(len(skus)):
        pairs = np.multiply(skus.codes[block], stride, dtype=np.int64)
        pairs += locations.codes[block]
        yield block, pairs


def all_series(tables: Tables, today: date) -> pd.DataFrame:
    """Whatever has been sold or is in stock, and the items that are about to launch. Sorted."""
    known = [series_in(tables.sales)]
    if tables.inventory is not None and "location" in tables.inventory:
        known.append(series_in(tables.inventory))
    if tables.items is not None:
        known.append(_launches(tables.items, known[0], today))
    return pd.concat(known).drop_duplicates().sort_values(SERIES, ignore_index=True)


def _launches(items: pd.DataFrame, sold: pd.DataFrame, today: date) -> pd.DataFrame:
    """A new item sells where its row says, else where its predecessor sold, else everywhere."""
    items = items.reindex(columns=[*SERIES, "launch", "replaces"]).astype(
        {"launch": "M8[ns]", "replaces": object}
    )
    recent = items["launch"] >= pd.Timestamp(today) - _NEW_FOR
    new = items[recent | (items["launch"].isna() & items["replaces"].notna())]
    placed = new[new["location"].notna()]
    new = new[~new["sku"].isin(placed["sku"]) & ~new["sku"].isin(sold["sku"])][["sku", "replaces"]]
    heirs = new.merge(sold.rename(columns={"sku": "replaces"}))
    others = new[~new["sku"].isin(heirs["sku"])].merge(
        sold[["location"]].drop_duplicates(), how="cross"
    )
    return pd.concat([rows[SERIES].astype(object) for rows in (placed, heirs, others)])


def predecessors(series: pd.DataFrame, items: pd.DataFrame | None) -> Ints | None:
    """For each series, the one at its location whose item it replaces, or -1."""
    if items is None or "replaces" not in items or items["replaces"].isna().all():
        return None
    links = items[items["replaces"].notna() & (items["replaces"] != items["sku"])]
    replaced = links.drop_duplicates("sku").set_index("sku")["replaces"]
    return positions(series, series.assign(sku=series["sku"].map(replaced).astype(object)))


def located(tables: Tables) -> Tables:
    """Give stock and orders that name no location the business's only one."""
    placed = {}
    for name in _PLACED:
        table = getattr(tables, name)
        if table is None:
            continue
        if "location" in table and table["location"].notna().all():
            _check_spelling(name, table["location"], tables.sales["location"])
            continue
        locations = tables.sales["location"].unique().tolist()
        if len(locations) > 1 and len(table):
            raise InputError(
                f"The sales are by location, so each row of {name} needs one too. Name its column, "
                f'as in --column "{name}.location=Its Header", or add up all locations with '
                "--column location=."
            )
        given = table["location"] if "location" in table else pd.Series(None, table.index, object)
        only = next(iter(locations), None)
        if isinstance(table["sku"].dtype, pd.CategoricalDtype):
            given = given.astype("category")
            given = given.cat.set_categories(given.cat.categories.union(locations[:1]))
        placed[name] = table.assign(location=given.where(given.notna(), only))
    return replace(tables, **placed)


def _check_spelling(table: str, named: pd.Series, sold: pd.Series) -> None:
    """An order for "NORTH" is no supply for "North", and a plan would buy it again."""
    known = sold.astype("category", copy=False).cat.categories
    spelling = {location.casefold(): location for location in known}
    for location in set(named.unique()) - set(known):
        if alike := spelling.get(location.casefold()):
            raise InputError(
                f'The location "{location}" in {table} is "{alike}" in the sales. Spell it alike.'
            )


def row_keys(frame: pd.DataFrame) -> Ints:
    """A number for each row, the same for equal rows."""
    keys, size = np.zeros(len(frame), dtype=np.int64), 1
    for _, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, count = column.array.codes, len(column.array.categories)
        else:
            codes, values = pd.factorize(column)
            count = len(values)
        if size * (count + 1) >= 2**62:
            keys, size = pd.factorize(keys)[0], len(frame)
        keys *= count + 1
        keys += codes
        size *= count + 1
    return keys


def repeated(frame: pd.DataFrame) -> Flags:
    """Which rows equal an earlier one. Sorting first spares a hash table of millions of rows."""
    keys = row_keys(frame)
    ordered = np.sort(keys)
    shared = pd.Series(keys).isin(ordered[1:][np.diff(ordered) == 0]).to_numpy(copy=True)
    shared[shared] = pd.Series(keys[shared]).duplicated()
    return shared
