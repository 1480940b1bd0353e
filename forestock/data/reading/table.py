"""The steps from a source to a clean table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from forestock.core.errors import InputError
from forestock.core.settings.reading import ReadingSettings
from forestock.data.contracts import Contract, contract_for
from forestock.data.merging import combine
from forestock.data.orders import netted
from forestock.data.reading import m5, wide
from forestock.data.reading.columns import ColumnReader
from forestock.data.reading.dates import with_joined_date
from forestock.data.reading.furniture import without_furniture
from forestock.data.reading.header import Wanted
from forestock.data.reading.report import Findings, Reading, rows_text
from forestock.data.reading.rows import RowChecker
from forestock.data.reading.sheet import Sheet, is_text, listed, plain_name, trimmed
from forestock.data.reading.sources import OneSource, Source, each_source, open_sheets
from forestock.data.reading.workbook import check_named
from forestock.data.tables import DEFAULT_LOCATION

_MEASURES = ("measure", "measurename", "measurenames", "metric", "keyfigure", "scenario")


def read_table(
    table: str,
    source: Source,
    settings: ReadingSettings | None = None,
    timezone: str | None = None,
) -> Reading:
    """Read one table from a file, a data frame or a query, or from a list of them.

    Time stamps with a zone fall on their date in `timezone`, or else keep the date they show.
    Raises `InputError` if the source is ambiguous or more than a few of its rows are faulty.
    """
    settings = settings or ReadingSettings()
    wanted = Wanted(contract_for(table), settings.columns)
    tabs: set[tuple[str, bool]] = set()

    def read(one: OneSource, sheet: Sheet) -> Reading:
        tabs.update(sheet.tabs.items())
        sheet = m5.translated(table, sheet, _calendar(one, settings))
        return _read_sheet(sheet, wanted, settings, timezone)

    readings = [
        read(one, sheet)
        for one in each_source(source)
        for sheet in open_sheets(one, wanted, settings)
    ]
    check_named(table, settings.sheets, tabs)
    if not readings:
        raise InputError(f"No file was given for {table}.")
    pa.default_memory_pool().release_unused()
    return readings[0] if len(readings) == 1 else _together(table, readings)


def _calendar(source: OneSource, settings: ReadingSettings) -> Path | None:
    if settings.calendar is None and isinstance(source, str | os.PathLike):
        return Path(source).parent / "calendar.csv"
    return settings.calendar


def _read_sheet(
    sheet: Sheet, wanted: Wanted, settings: ReadingSettings, timezone: str | None
) -> Reading:
    if not sheet.header:
        raise InputError(f"{sheet.name} is empty: it has not even a header. Export it again.")
    contract, findings = wanted.contract, Findings(sheet.name, list(sheet.notes))
    sheet, places, periods = _laid_out(sheet, wanted)
    headers = {name: sheet.header[place].strip() for name, place in places.items()}
    sheet, items = without_furniture(contract, sheet, places, findings), None
    if periods:
        items = wide.attributes(sheet, places, periods, findings)
        sheet, places = wide.stacked(sheet, places, periods)
    frame = ColumnReader(contract, sheet, places, settings, timezone, findings).frame()
    frame = RowChecker(contract, sheet, places, findings).checked(frame)
    findings.refuse_if_many(len(sheet), settings.max_bad_share)
    return replace(findings.reading(_finished(contract, frame), headers), items=items)


def _laid_out(sheet: Sheet, wanted: Wanted) -> tuple[Sheet, dict[str, int], list[int]]:
    """The sheet, the place of each of its columns, and the places of any periods across it."""
    if wanted.contract.name != "sales":
        wanted.require(sheet, places := wanted.places(sheet))
        return sheet, places, []
    _check_one_measure(sheet)
    sheet = with_joined_date(sheet, wanted.places(sheet).get("date"))
    places = wanted.places(sheet)
    if {"date", "quantity"} <= set(places) or not (periods := wide.period_columns(sheet)):
        wanted.require(sheet, places, "" if "date" in places else wide.missing_year_hint(sheet))
        return sheet, places, []
    wanted.require(sheet, [*places, "date", "quantity"])
    labels = {name: place for name, place in places.items() if name not in ("date", "quantity")}
    return sheet, labels, periods


def _check_one_measure(sheet: Sheet) -> None:
    """Planning systems export sales, forecasts and stock in one sheet. They must not add up."""
    for name, column in zip(sheet.header, sheet.columns, strict=True):
        if plain_name(name) in _MEASURES and is_text(column):
            measures = sorted(set(trimmed(column.dictionary).to_pylist()) - {"", name})
            if len(measures) > 1:
                raise InputError(
                    f'{sheet.name}, column "{name}": the rows hold several measures, '
                    f"{listed(measures, 3)}. Keep only the rows of units sold."
                )


def _finished(contract: Contract, frame: pd.DataFrame) -> pd.DataFrame:
    if (
        "location" in frame
        and "location" not in contract.required
        and frame["location"].isna().all()
    ):
        del frame["location"]
    if contract.name == "sales" and "location" not in frame:
        everywhere = np.zeros(len(frame), dtype=np.int8)
        frame["location"] = pd.Categorical.from_codes(everywhere, [DEFAULT_LOCATION])
    if not contract.long:
        frame = frame.astype(
            {name: object for name, kind in frame.dtypes.items() if kind == "category"}
        )
    order = [name for name in contract.columns if name in frame]
    order += [name for name in frame if name not in order]
    frame = pd.DataFrame({name: frame[name] for name in order}, copy=False)
    return netted(frame) if contract.name == "orders" else frame


def _together(table: str, readings: Sequence[Reading]) -> Reading:
    frames = [reading.frame for reading in readings]
    frame = combine(table, frames)
    notes = [note for reading in readings for note in reading.notes]
    if replaced := sum(map(len, frames)) - len(frame):
        notes.append(f"The files overlap: later ones replace {rows_text(replaced)} of earlier ones")
    items = [reading.items for reading in readings if reading.items is not None]
    return Reading(
        frame,
        pd.concat([reading.set_aside for reading in readings], ignore_index=True),
        tuple(notes),
        tuple(fault for reading in readings for fault in reading.faults),
        frozenset().union(*(reading.headers for reading in readings)),
        combine("items", items) if items else None,
    )
