"""Excel workbooks."""

import io
import zipfile
from collections.abc import Collection
from dataclasses import replace

import pandas as pd
import python_calamine as calamine

from forestock.core.errors import InputError
from forestock.data.reading import limits
from forestock.data.reading.header import TOP_ROWS, Wanted
from forestock.data.reading.sheet import Sheet, cell_text, from_cells, listed, plain_name

ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_workbook(name: str, data: bytes, wanted: Wanted, named: tuple[str, ...]) -> list[Sheet]:
    """The sheets that the user named, else the one named after the table, else one that fits."""
    table = wanted.contract.name
    try:
        if data.startswith(ZIP):
            _check_size(name, data)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        asked = [title for title in book.sheet_names if _is_named(title, table, named)]
        chosen = asked or [title for title in visible if plain_name(title) == plain_name(table)]
        label = "{} [{}]" if len(book.sheet_names) > 1 else "{}"
        sheets = {
            title: _sheet(label.format(name, title), book, title, wanted)
            for title in chosen or visible
        }
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}). "
            "Copy its table into a new one, with no password, or save it as CSV."
        ) from None
    if chosen:
        tabs = {title: title in asked for title in visible + asked} if asked else {}
        return [replace(sheet, tabs=tabs) for sheet in sheets.values()]
    fits = {title: wanted.fit(sheet.header) for title, sheet in sheets.items()}
    fitting = [title for title, (complete, _, _) in fits.items() if complete]
    if len(fitting) > 1:
        example = fitting[0] if table == "sales" else f"{table}={fitting[0]}"
        raise InputError(
            f"{name}: the sheets {listed(fitting)} could each be {table}. "
            f'Name those to read, as in --sheet "{example}".'
        )
    return [sheets[max(fits, key=fits.__getitem__)] if fits else Sheet.empty(name)]


def check_named(table: str, named: tuple[str, ...], tabs: Collection[tuple[str, bool]]) -> None:
    """A name that no workbook has, beside a sheet that is left unread, is mistyped."""
    if not (unread := sorted({title for title, is_read in tabs if not is_read})):
        return
    for name in named:
        owner, _, title = name.partition("=") if "=" in name else ("sales", "", name)
        if owner == table and (title, True) not in tabs:
            raise InputError(
                f'There is no sheet "{title}" to read as {table}. '
                f"Correct --sheet: the others are {listed(unread)}."
            )


def _is_named(title: str, table: str, named: tuple[str, ...]) -> bool:
    """A sheet is named for a table as `items=Master`, or for the sales by itself."""
    return f"{table}={title}" in named or (table == "sales" and title in named)


def _sheet(name: str, book: calamine.CalamineWorkbook, title: str, wanted: Wanted) -> Sheet:
    cells = book.get_sheet_by_name(title, load_merged_cells=False)
    grid = [
        [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
        for row in cells.to_python(preserve_errors=True)
    ]
    if not grid:
        return Sheet.empty(name)
    rows = [[cell_text(cell) for cell in row] for row in grid[:TOP_ROWS]]
    top = wanted.header_row(rows)
    body = grid[top + 1 :]
    columns = [from_cells(row[place] for row in body) for place in range(len(rows[top]))]
    above = cells.start[0] if cells.start else 0
    return Sheet(name, rows[top], columns, pd.RangeIndex(top + 2, len(grid) + 1) + above)


def _check_size(name: str, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
    limits.check_bytes(name, unpacked, limits.unpacked_limit(len(data)), "unpacks to")
