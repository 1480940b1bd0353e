"""Cells as they came, under a header, whatever the format that held them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forestock.core.arrays import Flags, Ints

STORED = "\0"
"""Marks a fraction that was stored as a number, so that its point is surely a decimal point."""
_PADDING = " \t\r\n\0\x1a\xa0\u200b\u3000\ufeff"


@dataclass(frozen=True)
class Sheet:
    """A column holds numbers, dates or flags, or else text as a dictionary without nulls.

    Millions of cells have few distinct values, so all work on text is done on the dictionary.
    """

    name: str
    header: list[str]
    columns: list[pa.Array]
    rows: pd.Index
    """The number by which a user finds each row."""
    decimal: str | None = None
    """The decimal mark that the format suggests."""
    overlong: dict[int, str] = field(default_factory=dict)
    """Lines with more values than the header has names, by row number. Their rows are empty."""
    notes: tuple[str, ...] = ()
    tabs: dict[str, bool] = field(default_factory=dict)
    """If the user named this sheet: those of its workbook, and whether each is read."""

    @classmethod
    def empty(cls, name: str) -> Self:
        return cls(name, [], [], pd.RangeIndex(0))

    def __len__(self) -> int:
        return len(self.rows)

    def without(self, positions: Ints) -> Self:
        if not len(positions):
            return self
        kept = np.ones(len(self), dtype=bool)
        kept[positions] = False
        columns = [column.filter(pa.array(kept)) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[kept])

    def with_column(self, name: str, column: pa.Array) -> Self:
        return replace(self, header=[name, *self.header], columns=[column, *self.columns])

    def lines(self, positions: Ints) -> list[tuple[str, ...]]:
        """The text of some rows."""
        return list(zip(*(texts(column.take(positions)) for column in self.columns), strict=True))


def from_frame(name: str, frame: pd.DataFrame) -> Sheet:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [_from_series(values) for _, values in frame.items()]
    header = [cell_text(label) for label in frame.columns]
    return Sheet(name, header, columns, pd.RangeIndex(1, len(frame) + 1), decimal=".")


def _from_series(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    try:
        return from_arrow(pa.array(values))
    except (pa.ArrowException, OverflowError):  # The column mixes types, as a sheet may.
        return from_cells(values.tolist())


def from_arrow(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type) and not _is_string(column.type.value_type):
        column = column.dictionary_decode()
    if is_numeric(column) or is_temporal(column):
        return column
    if _is_string(column.type):
        column = column.cast(pa.large_string()).dictionary_encode()
    if not is_text(column):
        return from_cells([None] * len(column) if column.type.num_fields else column.to_pylist())
    words = column.dictionary.cast(pa.string()).fill_null("")
    codes = column.indices.cast(pa.int32())
    if codes.null_count:
        words, codes = pa.concat_arrays([words, pa.array([""])]), codes.fill_null(len(words))
    return pa.DictionaryArray.from_arrays(codes, words, safe=False)


def from_cells(cells: Iterable[object]) -> pa.Array:
    codes, values = pd.factorize(np.fromiter(cells, dtype=object), use_na_sentinel=False)
    words = pa.array([cell_text(value) for value in values], pa.string())
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), words)


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | Decimal):
        whole = math.isfinite(value) and value == int(value)
        return str(int(value)) if whole else f"{STORED}{value}"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).removesuffix(" 00:00:00")


def _is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_text(column: pa.Array) -> bool:
    return pa.types.is_dictionary(column.type)


def is_numeric(column: pa.Array) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(is_kind(column.type) for is_kind in kinds)


def is_temporal(column: pa.Array) -> bool:
    return pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)


def as_text(column: pa.Array) -> pa.Array:
    if is_text(column):
        return column
    coded = column.dictionary_encode(null_encoding="encode")
    words = pa.array(map(cell_text, coded.dictionary.to_pylist()), pa.string())
    return pa.DictionaryArray.from_arrays(coded.indices, words, safe=False)


def distinct(column: pa.Array) -> tuple[pa.Array, Ints]:
    """A column's words as written, and each row's place among them. Unused words are emptied."""
    column = as_text(column)
    codes = column.indices.to_numpy()
    used = np.zeros(len(column.dictionary), dtype=bool)
    used[codes] = True
    return pc.if_else(used, column.dictionary, ""), codes


def trimmed(words: pa.Array) -> pa.Array:
    """Words without padding, and with one spelling of each accent."""
    words = pc.utf8_trim(words, _PADDING)
    foreign = pc.invert(pc.string_is_ascii(words))
    composed = [unicodedata.normalize("NFC", word) for word in words.filter(foreign).to_pylist()]
    plain = pc.replace_substring(pa.array(composed, pa.string()), "\xa0", " ")
    return pc.replace_with_mask(words, foreign, plain)


def texts(column: pa.Array) -> list[str]:
    return trimmed(as_text(column).dictionary_decode()).to_pylist()


def matching(words: pa.Array, pattern: str) -> Flags:
    """Which words match as a whole, in any letter case."""
    found = pc.match_substring_regex(words, f"^(?:{pattern})$", ignore_case=True)
    return found.to_numpy(zero_copy_only=False)


@lru_cache(maxsize=4096)
def plain_name(header: str) -> str:
    """A column's name without case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


def quoted(text: str) -> str:
    """A user's text, fit to be shown in a one-line message."""
    shown = (letter if letter.isprintable() else " " for letter in text.strip(_PADDING)[:60])
    return f'"{"".join(shown)}"'


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
