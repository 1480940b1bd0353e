"""Reads many of the warehouse's files into one long table, which is never in memory twice.

Each column is laid out once, at its full length, and filled a row group at a time. Text is never
spelled out row by row, so a file costs little more than its numbers.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from forestock.core.arrays import Flags, Ints
from forestock.data.contracts import Column, Contract, Kind
from forestock.data.periods import day_numbers


@dataclass(frozen=True)
class Part:
    """The rows of one file that stand."""

    path: Path
    rows: int
    cells: pd.DataFrame | None = None
    """If only some do: their dates and locations."""


def stacked(contract: Contract, parts: Sequence[Part]) -> pd.DataFrame:
    """The parts' rows in order, with text as categories. What a file lacks is empty there."""
    text = [name for name, column in contract.columns.items() if column.kind is Kind.TEXT]
    length, start = sum(part.rows for part in parts), 0
    columns: dict[str, _Text | _Values] = {}
    pieces = (piece for part in parts for piece in _pieces(part, text))
    with ThreadPoolExecutor() as pool:  # The next piece is unpacked while this one is copied.
        following = pool.submit(next, pieces, None)
        while (piece := following.result()) is not None:
            following = pool.submit(next, pieces, None)
            for name in piece.column_names:
                if name not in columns:
                    kind = _Text if name in text else _Values
                    columns[name] = kind(contract.columns[name], length)
            copies = [pool.submit(columns[n].put, start, piece[n]) for n in piece.column_names]
            for copy in copies:
                copy.result()
            start += len(piece)
    pa.default_memory_pool().release_unused()
    return pd.DataFrame({name: column.whole() for name, column in columns.items()}, copy=False)


def _pieces(part: Part, text: Sequence[str]) -> Iterator[pa.RecordBatch]:
    metadata = pyarrow.parquet.read_metadata(part.path)
    coded = [name for name in text if name in metadata.schema.names]
    with pyarrow.parquet.ParquetFile(part.path, metadata=metadata, read_dictionary=coded) as file:
        if not metadata.num_rows:
            yield pa.RecordBatch.from_pylist([], file.schema_arrow)
        for group in range(metadata.num_row_groups):
            for piece in file.read_row_group(group).to_batches():
                yield piece if part.cells is None else piece.filter(_within(piece, part.cells))


def _within(piece: pa.RecordBatch, cells: pd.DataFrame) -> Flags:
    days, locations = day_numbers(piece["date"].to_numpy()), piece["location"]
    names = pd.Index(locations.dictionary.to_pylist())
    day = day_numbers(cells["date"].to_numpy())
    first = min(days.min(), day.min())
    # The spare column takes the locations that this piece does not have.
    wanted = np.zeros((max(days.max(), day.max()) - first + 1, len(names) + 1), dtype=bool)
    wanted[day - first, names.get_indexer(cells["location"])] = True
    return wanted[days - first, locations.indices.to_numpy()]


class _Values:
    def __init__(self, column: Column, length: int) -> None:
        empty = np.datetime64("NaT", "ns") if column.kind is Kind.DATE else np.nan
        self.empty = np.array(empty if column.default is None else column.default)
        self.values, self.filled = np.empty(length, self.empty.dtype), 0

    def put(self, start: int, piece: pa.Array) -> None:
        self.values[self.filled : start] = self.empty
        self.filled = start + len(piece)
        self.values[start : self.filled] = piece.to_numpy(zero_copy_only=False)

    def whole(self) -> np.ndarray:
        self.values[self.filled :] = self.empty
        return self.values


class _Text:
    """Each piece numbers its words in its own way, until all the words are known."""

    def __init__(self, column: Column, length: int) -> None:
        self.length = length
        self.dictionaries: list[pa.Array] = []
        self.pieces: list[tuple[int, int, Ints]] = []

    def put(self, start: int, piece: pa.Array) -> None:
        if piece.null_count == len(piece):
            return
        if not (self.dictionaries and piece.dictionary.equals(self.dictionaries[-1])):
            self.dictionaries.append(piece.dictionary)
        codes = piece.indices.fill_null(-1).to_numpy().astype(_smallest(len(piece.dictionary)))
        self.pieces.append((start, len(self.dictionaries) - 1, codes))

    def whole(self) -> pd.Categorical:
        words = pa.chunked_array(self.dictionaries, pa.string())
        names = words.unique().sort()
        places = pc.index_in(words, names).to_numpy().astype(_smallest(len(names)))
        ends = np.cumsum([len(dictionary) for dictionary in self.dictionaries], dtype=np.int64)
        renumbered = [np.append(each, each.dtype.type(-1)) for each in np.split(places, ends)]
        codes = np.full(self.length, -1, places.dtype)
        while self.pieces:
            start, dictionary, own = self.pieces.pop()
            codes[start : start + len(own)] = renumbered[dictionary].take(own)
        categories = pd.Index(names.to_numpy(zero_copy_only=False), dtype=object)
        return pd.Categorical.from_codes(codes, categories, validate=False)


def _smallest(words: int) -> np.dtype:
    """The type in which pandas keeps the codes of so many categories."""
    return np.min_scalar_type(-words - 2)
