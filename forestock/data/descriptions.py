"""Which rows of a table speak of which series, and what the items and locations say of each."""

import numpy as np
import pandas as pd

from forestock.core.arrays import Ints
from forestock.core.panel import SERIES
from forestock.data.tables import Tables

NOT_ATTRIBUTES = {*SERIES, "description", "replaces", "supplied_by"}


def match(table: pd.DataFrame, series: pd.DataFrame) -> tuple[Ints, Ints]:
    """Pairs of a row's position and a series' position, with the most specific rows last.

    A row with no location holds for every location, and one with no sku for every item.
    """
    given = {key: table[key].notna().to_numpy() for key in SERIES if key in table}
    pairs: list[tuple[Ints, Ints]] = [(np.empty(0, dtype=np.int64),) * 2]
    for keys in ([], ["location"], ["sku"], SERIES):
        chosen = np.full(len(table), set(keys) <= set(given))
        for key, present in given.items():
            chosen &= present == (key in keys)
        if chosen.any():
            pairs.append(_join(table, np.flatnonzero(chosen), series, keys))
    rows, columns = zip(*pairs, strict=True)
    return np.concatenate(rows), np.concatenate(columns)


def describe(series: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """The series with every column of `items` and `locations`, in the same order.

    Where an item has a general row and one for the location, the latter's filled cells win.
    """
    described = series[SERIES].reset_index(drop=True)
    for table in (tables.items, tables.locations):
        if table is not None:
            rows, columns = match(table, described)
            values = table.drop(columns=SERIES, errors="ignore").iloc[rows]
            values = values.groupby(columns).last().reindex(described.index)
            described = described.join(values, rsuffix="_of_location")
    return described


def descriptions_of(series: pd.DataFrame, tables: Tables) -> pd.Series:
    """What `items` calls each series, or else what the sales do. Missing where neither says."""
    sold_as = series["sku"].astype(object).map(tables.sold_as).astype(object)
    if tables.items is None or "description" not in tables.items:
        return sold_as
    stated = describe(series, tables)["description"].set_axis(series.index)
    return stated.where(stated.notna(), sold_as)


def with_descriptions(frame: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """Put each item's description, if there are any, after its code and location."""
    if any(table is not None and "description" in table for table in (tables.items, tables.sales)):
        frame.insert(2, "description", descriptions_of(frame, tables).to_numpy())
    return frame


def attributes_of(described: pd.DataFrame) -> pd.DataFrame:
    """The text columns that sort series into kinds, such as category, supplier or region."""
    text = described.select_dtypes(["object", "string", "category"])
    return text[[name for name in text if name not in NOT_ATTRIBUTES]].astype(object).fillna("")


def _join(
    table: pd.DataFrame, rows: Ints, series: pd.DataFrame, keys: list[str]
) -> tuple[Ints, Ints]:
    """Join on integer codes: a table of daily prices has millions of rows."""
    row_code, series_code = np.zeros(len(rows), np.int64), np.zeros(len(series), np.int64)
    for key in keys:
        codes, names = pd.factorize(series[key])
        column = table[key].astype("category").cat
        found = names.get_indexer(column.categories)[column.codes.to_numpy()[rows]]
        row_code = row_code * (len(names) + 1) + found + 1
        series_code = series_code * (len(names) + 1) + codes + 1
    left = pd.DataFrame({"code": row_code, "row": rows}, copy=False)
    pairs = left.merge(pd.DataFrame({"code": series_code, "series": np.arange(len(series))}))
    return pairs["row"].to_numpy(), pairs["series"].to_numpy()
