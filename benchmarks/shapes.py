"""Simulated sales in shapes that no default was chosen on, as case folders for the referee."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from forestock.data.export import write_table

HORIZON_DAYS = 28
LAST_DAY = "2024-06-30"


@dataclass(frozen=True)
class Shape:
    series: int
    days: int
    daily_units: float
    """The median series' mean."""
    sales_file: str = "sales.parquet"
    """What Forestock reads. A workbook has a column for each day; the peer gets the long table."""


SHAPES = {
    "20-series": Shape(20, 730, 5),
    "30-years": Shape(50, 10_957, 5),
    "wide-sheet": Shape(150, 4_000, 2, sales_file="sales.xlsx"),
    "mostly-zeros": Shape(3_000, 730, 0.005),
}


def write_case(shape: Shape, folder: Path) -> Path:
    """Only sales are listed, as a till lists them. The truth has its zeros."""
    (folder / "truth").mkdir(parents=True)
    units = demand(shape)
    units = units.loc[:, units[:-HORIZON_DAYS].any()]
    history, truth = units[:-HORIZON_DAYS], units[-HORIZON_DAYS:]
    write_table(_long(history).query("quantity > 0"), folder / "sales.parquet")
    write_table(_long(truth), folder / "truth" / "actuals.parquet")
    (folder / "case.json").write_text(json.dumps({"frequency": "daily", "horizon": HORIZON_DAYS}))
    if shape.sales_file.endswith(".xlsx"):
        across = history.set_axis(history.index.strftime("%Y-%m-%d")).T.reset_index()
        write_table(across, folder / shape.sales_file)
    return folder


def demand(shape: Shape) -> pd.DataFrame:
    """Negative binomial, around a drifting level with a weekly and a yearly season."""
    random = np.random.default_rng(0)
    days = pd.date_range(end=LAST_DAY, periods=shape.days + HORIZON_DAYS, name="date")
    size = len(days), shape.series
    level = shape.daily_units * random.lognormal(0, 1, shape.series)
    drift = random.normal(0, 0.4 / np.sqrt(len(days)), size).cumsum(axis=0)
    week = np.array([0.8, 0.8, 0.9, 1, 1.2, 1.5, 0.8])[days.dayofweek, None]
    year = np.cos(2 * np.pi * (days.dayofyear.to_numpy()[:, None] / 365 + random.random(size[1])))
    mean = level * week * np.exp(drift + 0.3 * year)
    skus = pd.Index([f"SKU{number:06}" for number in range(shape.series)], name="sku")
    return pd.DataFrame(random.poisson(mean * random.gamma(4, 1 / 4, size)), days, skus)


def _long(units: pd.DataFrame) -> pd.DataFrame:
    return units.stack().rename("quantity").reset_index().assign(location="main")
