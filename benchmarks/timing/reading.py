"""From a file of sales to the panel: real files, and simulated ones at two sizes."""

from pathlib import Path

import numpy as np
import pandas as pd

from forestock.data.export import write_table
from timing.bench import Bench
from timing.report import Ratio

DAYS, STORES, ROWS = 500, 10, 500_000
SAMPLES = ("online_retail.csv.gz", "raf_demand.xls", "vn2_sales_wide.csv")


def files(bench: Bench) -> None:
    for name in SAMPLES:
        _read(bench, "read", name, bench.shared / "samples" / name)
    for name, simulate, extension in (
        ("read daily totals, CSV", daily_totals, "csv"),
        ("read daily totals, Parquet", daily_totals, "parquet"),
        ("read transaction lines, CSV", transaction_lines, "csv"),
    ):
        times, path = [], bench.scratch / f"sales.{extension}"
        for rows in (ROWS, 10 * ROWS):
            bench.seconds_left()
            write_table(simulate(rows), path)
            times.append(_read(bench, name, f"{rows:,} rows", path))
        growth = times[1] / times[0] if all(times) else None
        bench.report.aims.append(Ratio(f"{name}: ten times the rows, over once", growth, 12))


def _read(bench: Bench, feature: str, data: str, path: Path) -> float | None:
    setup = "from forestock.pipeline.inputs import load"
    return bench.call(feature, data, setup, f"load({str(path)!r})")


def daily_totals(rows: int) -> pd.DataFrame:
    series, day = np.divmod(np.arange(rows), DAYS)
    skus = [f"SKU{number:06}" for number in range(rows // DAYS // STORES)]
    return pd.DataFrame(
        {
            "date": pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D"),
            "sku": pd.Categorical.from_codes(series // STORES, skus),
            "location": pd.Categorical.from_codes(
                series % STORES, [f"S{n}" for n in range(STORES)]
            ),
            "quantity": np.random.default_rng(0).poisson(1.5, rows),
        }
    )


def transaction_lines(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    seconds = np.sort(random.integers(0, DAYS * 86_400, rows // 5)).repeat(5)
    return pd.DataFrame(
        {
            "InvoiceDate": np.datetime64("2023-01-01") + seconds.astype("timedelta64[s]"),
            "StockCode": random.integers(0, rows // 200, rows),
            "Quantity": random.geometric(0.2, rows) * random.choice([1, -1], rows, p=[0.98, 0.02]),
            "UnitPrice": random.integers(50, 5000, rows) / 100,
            "CustomerID": random.integers(0, rows // 100, rows // 5).repeat(5),
        }
    )
