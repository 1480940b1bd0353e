"""A daily case as a business's exports: tiled to a size, with simulated stock, orders and terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

SUPPLIERS = 40
DELIVERY_EVERY_DAYS, ON_ORDER_DAYS = 21, 7
DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Exports:
    case: Path
    history: int = 1
    """How many times as long the history is. The case's whole weeks repeat, back in time."""
    copies: int = 1
    """How many times as many series there are. Each item repeats under other codes."""

    @cached_property
    def last_day(self) -> pd.Timestamp:
        return self._sales["date"].max()

    def write_history(self, inbox: Path, before: pd.Timestamp) -> None:
        """Every table, as it stood on the morning of a day."""
        first = self.last_day + DAY - self.history * self._span
        sales = (rows[rows["date"].between(first, before - DAY)] for rows in self._years("sales"))
        _write(inbox, "sales", (copy for rows in sales for copy in self._copied(rows)))
        for name in {"prices", "events", "locations"} & set(self._files):
            rows = self._read(name) if name == "locations" else pd.concat(self._years(name))
            _write(inbox, name, self._copied(rows))
        _write(inbox, "items", self._copied(self._items()))
        for name in ("inventory", "orders"):
            _write(inbox, name, [self.day(before - DAY)[name]])

    def write_day(self, inbox: Path, day: pd.Timestamp) -> None:
        for name, rows in self.day(day).items():
            _write(inbox, name, [rows])

    def day(self, day: pd.Timestamp) -> dict[str, pd.DataFrame]:
        """A day's sales, and the stock and the orders at its close.

        Each series gets a delivery every three weeks, which for some does not last so long.
        """
        supply = self._supply
        deliveries, age = np.divmod(day.toordinal() + supply["phase"], DELIVERY_EVERY_DAYS)
        left = np.ceil(supply["daily"] * (supply["cover_days"] - age)).clip(lower=0)
        series, arrived = supply[["sku", "location"]], age == 0
        due = day + pd.to_timedelta(-age % DELIVERY_EVERY_DAYS, unit="D")
        orders = series.assign(
            order_id=[f"PO-{n}-{row}" for row, n in (deliveries - arrived).items()],
            quantity=np.ceil(DELIVERY_EVERY_DAYS * supply["daily"]),
            ordered=due - ON_ORDER_DAYS * DAY,
            due=due,
            received=due.where(arrived),
        )
        tables = {
            "sales": self._sales[self._sales["date"] == day],
            "inventory": series.assign(date=day, on_hand=left),
            "orders": orders[orders["ordered"] <= day],
        }
        return {name: pd.concat(self._copied(rows)) for name, rows in tables.items()}

    @cached_property
    def _files(self) -> dict[str, Path]:
        return {path.stem: path for path in self.case.iterdir()}

    def _read(self, name: str) -> pd.DataFrame:
        path = self._files[name]
        if path.suffix == ".parquet":
            rows = pq.read_table(path, read_dictionary=["sku", "location"])
            rows = rows.to_pandas(date_as_object=False)
        else:
            rows = pd.read_csv(path, dtype={"sku": str, "location": str})
        return rows.astype(dict.fromkeys(rows.columns.intersection(["date", "end"]), "M8[ns]"))

    @cached_property
    def _sales(self) -> pd.DataFrame:
        rows = self._read("sales")
        return rows if "location" in rows else rows.assign(location="main")

    @cached_property
    def _span(self) -> pd.Timedelta:
        return self.last_day + DAY - self._sales["date"].min()

    def _years(self, name: str) -> Iterator[pd.DataFrame]:
        """A dated table's earlier repeats, oldest first, and then the table."""
        rows = self._sales if name == "sales" else self._read(name)
        weeks = self._span.floor("7D")
        opening = rows[rows["date"] < rows["date"].min() + weeks]
        dates = rows.columns.intersection(["date", "end"])
        for back in range(int(np.ceil((self.history - 1) * self._span / weeks)), 0, -1):
            yield opening.assign(**{column: opening[column] - back * weeks for column in dates})
        yield rows

    def _copied(self, rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
        yield rows
        for copy in range(1, self.copies if "sku" in rows else 1):
            yield rows.assign(sku=rows["sku"].map(f"{{}}-{copy}".format, na_action="ignore"))

    def _items(self) -> pd.DataFrame:
        rng = np.random.default_rng(0)
        sold = self._supply[["sku"]].drop_duplicates()
        items = self._read("items") if "items" in self._files else sold
        supplier = rng.integers(SUPPLIERS, size=len(items))
        return items.assign(
            supplier=[f"Simulated supplier {number:02}" for number in supplier],
            lead_time_days=3 + supplier % 12,
            unit_cost=rng.lognormal(0.7, 0.6, len(items)).round(2),
            pack_size=rng.choice([1, 6, 12], len(items)),
        )

    @cached_property
    def _supply(self) -> pd.DataFrame:
        rng = np.random.default_rng(0)
        recent = self._sales[self._sales["date"] > self.last_day - 28 * DAY]
        sold = recent.groupby(["sku", "location"], observed=True)["quantity"].sum()
        supply = ((sold.clip(lower=0) + 1) / 28).reset_index(name="daily")
        return supply.assign(
            phase=rng.integers(DELIVERY_EVERY_DAYS, size=len(supply)),
            cover_days=rng.uniform(18, 45, len(supply)),
        )


def _write(inbox: Path, name: str, parts: Iterator[pd.DataFrame] | list[pd.DataFrame]) -> None:
    """A part at a time, as the whole may not fit in memory."""
    (inbox / name).mkdir(parents=True, exist_ok=True)
    tables = (pa.Table.from_pandas(rows, preserve_index=False) for rows in parts)
    first = next(tables)
    schema = pa.schema(
        (field.name, pa.string() if pa.types.is_dictionary(field.type) else field.type)
        for field in first.schema
    )
    with pq.ParquetWriter(inbox / name / f"{name}.parquet", schema) as writer:
        writer.write_table(first.cast(schema))
        for table in tables:
            writer.write_table(table.cast(schema))
