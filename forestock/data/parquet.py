"""The warehouse's files: written whole, and never changed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from forestock.core.files import replacing


def write_once(path: Path, rows: pd.DataFrame) -> None:
    """A file is named by its contents, so one that exists is right."""
    if not path.exists():
        table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
        with replacing(path) as draft:
            pyarrow.parquet.write_table(table, draft, compression="zstd")


def read_rows(path: Path) -> pd.DataFrame:
    """A column at a time, so that a long table is never in memory twice."""
    with pyarrow.parquet.ParquetFile(path) as file:
        names = file.schema_arrow.names
        columns = {name: _owned(file.read([name])[0].to_pandas()) for name in names}
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def _owned(column: pd.Series) -> pd.Series:
    if column.dtype == object:
        return column.where(column.notna(), np.nan)  # As the reader marks missing text.
    # Arrow lends its own memory where it can, which is read-only.
    borrowed = isinstance(column.values, np.ndarray) and not column.values.flags.writeable
    return column.copy() if borrowed else column
