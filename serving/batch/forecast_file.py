"""The stored forecast: a Parquet file of parameters, with one row for each series."""

import json
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forestock.core.calendar import Calendar
from forestock.core.files import replacing
from forestock.core.forecast import Forecast
from forestock.core.frequency import Frequency

PER_PERIOD = ["mean", "variance", "chance"]
PER_SERIES = ["level_variance", "whole"]
METADATA_KEY = b"forestock"
SERIES_PER_GROUP = 1024
"""Row groups are small, so that one series can be read without the others."""


def write_forecast(forecast: Forecast, path: Path, provenance: Mapping[str, Any]) -> None:
    """`provenance`, plain JSON, is kept in the file, so that a copy still says what made it."""
    table = pa.Table.from_pandas(forecast.series, preserve_index=False)
    for name in PER_PERIOD:
        values = getattr(forecast, name).T.astype(np.float32).ravel()
        table = table.append_column(
            name, pa.FixedSizeListArray.from_arrays(values, forecast.horizon)
        )
    for name in PER_SERIES:
        table = table.append_column(name, pa.array(getattr(forecast, name)))
    calendar = {"frequency": forecast.calendar.frequency, "start": str(forecast.calendar.start)}
    table = table.replace_schema_metadata({METADATA_KEY: json.dumps(calendar | dict(provenance))})
    with replacing(path) as draft:
        pq.write_table(table, draft, SERIES_PER_GROUP, use_dictionary=False, compression="zstd")


def read_forecast(path: Path, sku: str | None = None) -> Forecast:
    """Of every series, or only of an item's, which may be none."""
    table = pq.read_table(path, filters=None if sku is None else [("sku", "==", sku)])
    shape = len(table), table["mean"].type.list_size
    about = json.loads(table.schema.metadata[METADATA_KEY])
    grids = {
        name: table[name].combine_chunks().flatten().to_numpy().reshape(shape).T.copy()
        for name in PER_PERIOD
    }
    return Forecast(
        series=table.drop_columns(PER_PERIOD + PER_SERIES).to_pandas(),
        calendar=Calendar(Frequency(about["frequency"]), date.fromisoformat(about["start"])),
        **grids,
        **{name: table[name].to_numpy() for name in PER_SERIES},
    )


def read_provenance(path: Path) -> dict[str, Any]:
    return json.loads(pq.read_schema(path).metadata[METADATA_KEY])
