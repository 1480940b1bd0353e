"""Sheets of sales with one row for each series, and periods across."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from forestock.core.arrays import Flags
from forestock.core.errors import InputError
from forestock.core.panel import SERIES
from forestock.data.contracts import CONTRACTS
from forestock.data.reading.cells import EMPTY
from forestock.data.reading.columns import parse_text
from forestock.data.reading.header import other_columns
from forestock.data.reading.numbers import parse_numbers
from forestock.data.reading.report import Findings
from forestock.data.reading.sheet import Sheet, as_text, is_numeric, listed, matching, trimmed
from forestock.data.reading.spellings import MONTH, is_period

_YEARLESS = rf"(?i)\s*((week|wk|w|month|period|p)\W*\d\d?|(\d\d?\W)?{MONTH})\s*"


def period_columns(sheet: Sheet) -> list[int]:
    """The places of the columns that are named after periods."""
    names = [name.strip() for name in sheet.header]
    shapes = [re.sub(rf"(?i){MONTH}", "M", re.sub(r"\d", "9", name)) for name in names]
    # A mistyped period has the shape of the others. It goes with them, to be reported.
    known = {shape for name, shape in zip(names, shapes, strict=True) if is_period(name)}
    periods = [place for place, shape in enumerate(shapes) if shape in known]
    for name, count in Counter(names[place] for place in periods).most_common(1):
        if count > 1:
            raise InputError(f'{sheet.name}: {count} columns are headed "{name}". Keep one.')
    return periods


def missing_year_hint(sheet: Sheet) -> str:
    """What to change in a sheet whose periods are named "week 1" or "Jan"."""
    for cells in [sheet.header, *sheet.lines(np.arange(min(len(sheet), 5)))]:
        periods = [cell for cell in cells if re.fullmatch(_YEARLESS, cell)]
        if len(periods) >= 3:
            return (
                f"Its periods ({listed(periods, 2)}) have no year in their names. Keep one header "
                'row, with each period as a date or as in "2024-W01" or "Jan 2024".'
            )
    return ""


def attributes(
    sheet: Sheet, places: Mapping[str, int], periods: list[int], findings: Findings
) -> pd.DataFrame | None:
    """The text beside each series, such as its category, as a table of items."""
    first, last = (sheet.header[place] for place in (periods[0], periods[-1]))
    findings.notes.append(f"{len(periods):,} periods across, from {first} to {last}")
    others = other_columns(CONTRACTS["sales"], sheet, places)
    # These would be read as terms. A column `id` tells series apart, and describes none.
    reserved = {"id", *CONTRACTS["items"].columns} - {"supplier"}
    words = {
        name: place
        for name, place in others.items()
        if name not in reserved
        and len(parse_numbers(sheet.columns[place], ".").unreadable) > len(sheet) / 2
    }
    findings.columns("attributes", list(words))
    findings.columns(
        "not used", [sheet.header[at] for at in others.values() if at not in words.values()]
    )
    if not words:
        return None
    key = {name: places[name] for name in SERIES if name in places}
    items = {
        name: parse_text(sheet.columns[at], False).values for name, at in (key | words).items()
    }
    table = pd.DataFrame(items).astype(object).dropna(subset="sku")
    return table.drop_duplicates(list(key), ignore_index=True)


def stacked(
    sheet: Sheet, places: Mapping[str, int], periods: list[int]
) -> tuple[Sheet, dict[str, int]]:
    """One row for each filled cell. An empty cell is a missing row, which need not be zero."""
    quantity, filled = _end_to_end([sheet.columns[place] for place in periods])
    filled = filled.reshape(len(periods), len(sheet))
    if filled.any():  # A series with no filled cell keeps an empty one, so that it is not lost.
        filled[np.flatnonzero(filled.any(axis=1))[-1]] |= ~filled.any(axis=0)
    row = np.broadcast_to(np.arange(len(sheet), dtype=np.int32), filled.shape)[filled]
    period = np.repeat(np.arange(len(periods), dtype=np.int32), filled.sum(axis=1))
    dates = pa.DictionaryArray.from_arrays(period, [sheet.header[place] for place in periods])
    labels = [sheet.columns[place].take(row) for place in places.values()]
    long = replace(
        sheet,
        header=["period", "quantity", *(sheet.header[place] for place in places.values())],
        columns=[dates, quantity.filter(filled.ravel()), *labels],
        rows=pd.Index(sheet.rows.to_numpy(np.int32)[row], copy=False),
    )
    return long, {name: place for place, name in enumerate(["date", "quantity", *places])}


def _end_to_end(columns: list[pa.Array]) -> tuple[pa.Array, Flags]:
    """The cells of all the columns as one, and which are filled."""
    if all(map(is_numeric, columns)):
        cells = pa.concat_arrays([column.cast(pa.float64(), safe=False) for column in columns])
        return cells, ~np.isnan(cells.to_numpy(zero_copy_only=False))
    cells = pa.concat_arrays([as_text(column) for column in columns])
    return cells, ~matching(trimmed(cells.dictionary), EMPTY)[cells.indices.to_numpy()]
