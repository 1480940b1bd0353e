"""Every batch's rows, in Parquet files that are named by their contents and never edited."""

import glob
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from forestock.core.errors import WorkspaceError
from forestock.core.settings.business import BusinessSettings
from forestock.core.versions import code_version, digest
from forestock.data import parquet
from forestock.data.contracts import CONTRACTS
from forestock.data.merging import merge
from forestock.data.periods import timeline
from forestock.data.series import blocks
from forestock.data.snapshots import stock_history, until
from forestock.data.stacking import Part, stacked
from forestock.records.batches import Batch

TOTALS = """
    SELECT date, location::VARCHAR AS location, count(*) AS rows,
           count(*) FILTER (quantity > 0) AS lines,
           sum(greatest(quantity, 0)) AS units, max(greatest(quantity, 0)) AS largest
    FROM sales GROUP BY date, sales.location ORDER BY ALL
"""
STANDING_TOTALS = """
    SELECT *, file_index::INTEGER + 1 AS batch FROM read_parquet($files)
    QUALIFY batch = max(batch) OVER (PARTITION BY date, location)
    ORDER BY date, location
"""
SPANS = """
    SELECT sku::VARCHAR AS sku, min(date) AS first, max(date) AS last
    FROM sales GROUP BY sales.sku ORDER BY ALL
"""
ITEM_SPANS = """
    SELECT sku, min(first) AS first, max(last) AS last
    FROM read_parquet($files) GROUP BY sku ORDER BY sku
"""
MERGED = [
    name
    for name, contract in CONTRACTS.items()
    if contract.key and name not in ("sales", "inventory", "customer_orders")
]
"""The tables in which a row replaces an earlier one with its key."""
MERGE_EVERY = 8
"""Batches of such a table, after which the result so far is kept."""
MERGED_AT_ONCE = 32


def digest_of(rows: pd.DataFrame) -> str:
    """The same for the same rows, in any order and whatever kind of file they came from."""
    columns = sorted(rows.columns)
    hashes = (
        pd.util.hash_pandas_object(rows.iloc[block][columns], index=False).to_numpy()
        for block in blocks(len(rows))
    )
    total = sum(int(block.sum(dtype=np.uint64)) for block in hashes) % 2**64
    return hashlib.sha256(repr((columns, len(rows), total)).encode()).hexdigest()[:24]


def totals_of(sales: pd.DataFrame) -> pd.DataFrame:
    """For each date and location: `rows`, `lines` that sold, `units`, and the `largest` line."""
    return _summary(TOTALS, sales)


@dataclass(frozen=True)
class Warehouse:
    """Methods take batches of one table, in the order that they became known."""

    folder: Path

    def write(self, batch: Batch, rows: pd.DataFrame) -> None:
        """No reader sees the files until the records list their batch as loaded."""
        parquet.write_once(self._path(batch), rows)
        if batch.table == "sales":
            parquet.write_once(self._path(batch, "totals"), totals_of(rows))
            parquet.write_once(self._path(batch, "spans"), _summary(SPANS, rows))

    def keep_merged(self, batches: Sequence[Batch]) -> None:
        """Now and then, keep the table as it stands, so that reading never starts from the top.

        Such a file only saves time. The one before it stays too, for runs that are a little older.
        """
        if batches[0].table not in MERGED:
            return
        path, held = self._merged_paths(batches)[-1], self._merged_so_far(batches)
        if len(batches) - (done := max(held, default=0)) >= MERGE_EVERY:
            parquet.write_once(path, self._merged(batches))
            for old in set(path.parent.glob("*.merged.parquet")) - {path, held.get(done)}:
                old.unlink()

    def rows(self, batch: Batch) -> pd.DataFrame:
        return parquet.read_rows(self._stored(batch))

    def read(self, batches: Sequence[Batch], before: date | None = None) -> pd.DataFrame:
        """The table after these batches, less what happened on or after the day `before`."""
        table = batches[0].table
        if table == "sales":
            return self._sales(batches, before)
        if table == "inventory":
            parts = [Part(self._stored(batch), batch.rows) for batch in batches]
            snapshots = [(batch.rows, batch.last_day) for batch in batches]
            return stock_history(stacked(CONTRACTS[table], parts), snapshots, before)
        rows = self._merged(batches[-1:] if table == "customer_orders" else batches)
        return until(table, rows, before) if before else rows

    def totals(self, sales: Sequence[Batch]) -> pd.DataFrame:
        """The `totals_of` what stands, with the position of the `batch` that each comes from."""
        return _query(STANDING_TOTALS, *(self._stored(batch, "totals") for batch in sales)).copy()

    def item_spans(self, sales: Sequence[Batch]) -> pd.DataFrame:
        """Each sku's `first` and `last` date."""
        return _query(ITEM_SPANS, *(self._stored(batch, "spans") for batch in sales)).copy()

    def _sales(self, batches: Sequence[Batch], before: date | None) -> pd.DataFrame:
        """The totals tell which rows stand."""
        standing = self.totals(batches)
        if before:  # A week's or a month's total is known only when it closes.
            periods = timeline(standing["date"], BusinessSettings()).rows
            closed = periods.first_day(int(periods.periods_of(before)))
            standing = standing[standing["date"] < pd.Timestamp(closed)]
        if standing.empty:
            return self.rows(batches[0])[:0]
        parts = []
        for position, cells in standing.groupby("batch"):
            batch = batches[position - 1]
            rows = cells["rows"].sum()
            parts.append(Part(self._stored(batch), rows, None if rows == batch.rows else cells))
        return stacked(CONTRACTS["sales"], parts)

    def _merged(self, batches: Sequence[Batch]) -> pd.DataFrame:
        """A few batches at a time, since each may repeat all of the one before."""
        so_far, done = list[pd.DataFrame](), 0
        if held := self._merged_so_far(batches):
            with suppress(FileNotFoundError):  # Readers hold no lock, so it may just have gone.
                so_far, done = [parquet.read_rows(held[max(held)])], max(held)
        for start in range(done, len(batches), MERGED_AT_ONCE):
            following = map(self.rows, batches[start : start + MERGED_AT_ONCE])
            so_far = [merge(batches[0].table, [*so_far, *following])]
        return so_far[0]

    def _merged_so_far(self, batches: Sequence[Batch]) -> dict[int, Path]:
        """The files that hold the first so many of these batches, merged."""
        present = set((self.folder / batches[0].table).glob("*.merged.parquet"))
        paths = enumerate(self._merged_paths(batches), start=1) if present else ()
        return {count: path for count, path in paths if path in present}

    def _merged_paths(self, batches: Sequence[Batch]) -> list[Path]:
        """For each batch, a name that stands for it, all before it, and the rules of merging."""
        names = accumulate((b.digest for b in batches), digest, initial=code_version(("data",)))
        return [self.folder / batches[0].table / f"{name}.merged.parquet" for name in names][1:]

    def _path(self, batch: Batch, kind: str = "rows") -> Path:
        return self.folder / batch.table / f"{batch.digest}.{kind}.parquet"

    def _stored(self, batch: Batch, kind: str = "rows") -> Path:
        if not (path := self._path(batch, kind)).exists():
            raise WorkspaceError(
                f"{path} is missing. Restore it, or take its batch back with "
                f"`forestock ingest --undo {batch.id}` and load {batch.source} again."
            )
        return path


def _summary(sql: str, sales: pd.DataFrame) -> pd.DataFrame:
    with _connect() as connection:
        return connection.register("sales", sales).execute(sql).df()


@lru_cache(maxsize=4)
def _query(sql: str, *files: Path) -> pd.DataFrame:
    """Files never change, and one command asks the same of hundreds of them again and again."""
    # DuckDB reads a path as a pattern, and a folder's name may hold brackets.
    patterns = [glob.escape(str(path)) for path in files]
    with _connect() as connection:
        return connection.execute(sql, {"files": patterns}).df()


def _connect() -> duckdb.DuckDBPyConnection:
    """In memory, so that it locks nobody out; and it never downloads an extension."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    return connection.execute("SET enable_progress_bar = false")
