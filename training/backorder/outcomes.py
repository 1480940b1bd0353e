"""Labels from inventory history: whether demand went unmet in the window after a snapshot."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from operator import itemgetter
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forestock.core.arrays import Flags, Floats
from forestock.core.calendar import Calendar
from forestock.core.frequency import Frequency
from forestock.core.settings.planning import Unmet
from forestock.data.series import blocks, positions
from forestock.data.tables import Tables
from forestock.planning.dated import days_from
from forestock.planning.receipts import purchase_orders
from forestock.training.backorder.snapshots import LABEL

Units: TypeAlias = Callable[[pd.DataFrame], ArrayLike]

EMPTY = 1e-3
"""Less than this is no stock, whatever rounding has left."""


@dataclass(frozen=True)
class StockHistory:
    """Closing stock, net of backorders, with axes (day, series). NaN before the first count."""

    series: pd.DataFrame
    start: date
    level: Floats
    counted: Flags

    @classmethod
    def of(cls, tables: Tables, series: pd.DataFrame, calendar: Calendar, end: date) -> Self:
        """From `calendar.start` until before `end`. Sales and receipts fill in between counts.

        Without that, weekly counts would miss the days of shortage just before a delivery.
        """
        assert tables.inventory is not None
        start, inventory, orders = calendar.start, tables.inventory, purchase_orders(tables)
        daily = Calendar(Frequency.DAILY, start)

        def grid(rows: pd.DataFrame, dated: str, steps: Calendar, units: Units) -> Floats:
            """A block at a time, as the sales and the counts can be very long."""
            length = int(steps.periods_of(end - timedelta(days=1))) + 1
            column, sums = positions(series, rows), np.zeros((length, len(series)))
            for block in blocks(len(rows)):
                part = rows.iloc[block]
                step = steps.periods_of(part[dated].fillna(pd.Timestamp.max))
                inside = (column[block] >= 0) & (step >= 0) & (step < length)
                cells = step[inside] * len(series) + column[block][inside]
                np.add.at(
                    sums.ravel(), cells, np.nan_to_num(np.asarray(units(part), float)[inside])
                )
            return sums

        period = calendar.periods_of(np.datetime64(start) + np.arange((end - start).days))
        lengths = np.diff(calendar.first_days(np.arange(period[-1] + 2)))
        sold = grid(tables.sales, "date", calendar, lambda rows: rows["quantity"].clip(lower=0))
        came = grid(orders, "received", daily, itemgetter("delivered"))
        flow = (came - (sold / lengths.astype(np.float64)[:, None])[period]).cumsum(axis=0)

        counted = grid(inventory, "date", daily, lambda rows: np.ones(len(rows))) > 0
        stock = grid(inventory, "date", daily, itemgetter("on_hand"))
        debt = np.zeros_like(stock)
        if "backordered" in inventory:
            debt = grid(inventory, "date", daily, itemgetter("backordered"))
        net = np.where(stock < 0, np.minimum(stock, -debt), stock - debt)
        anchors = pd.DataFrame(np.where(counted, net - flow, np.nan))
        forward, backward = anchors.ffill().to_numpy() + flow, anchors.bfill().to_numpy() + flow
        # Selling more than there was, and then counting more, shows a delivery that no order lists.
        level = np.where(forward < -EMPTY, np.fmax(forward, backward), forward)
        return cls(series, start, level, counted)

    def label(self, snapshots: pd.DataFrame, unmet: Unmet, recorded: bool) -> pd.DataFrame:
        """The snapshots whose window has passed, with their outcome and when it was `settled`.

        A debt to a customer is a backorder for certain. Demand that met an empty shelf is not
        seen, unless the counts have `recorded` backorders: its outcome is the chance that someone
        came while the shelf was empty.
        """
        first = days_from(self.start, snapshots["date"]).astype(np.int64)
        end = first + snapshots["window_days"].to_numpy(dtype=np.int64)
        column, passed = positions(self.series, snapshots), end <= len(self.level)

        def in_window(values: Flags | Floats) -> Floats:
            sums = np.pad(values.cumsum(axis=0, dtype=np.float32), ((1, 0), (0, 0)))
            last = len(self.level)
            return np.asarray(sums[end.clip(max=last), column] - sums[first.clip(max=last), column])

        empty = self.level < EMPTY
        # Stock runs out, on average, half way through the day.
        exposure = empty * np.where(np.vstack([empty[:1], empty[:-1]]), 1, 0.5)
        days_empty = in_window(exposure * ~(self.counted & recorded))
        outcome = 1 - (1 - snapshots["daily_chance"].to_numpy(dtype=np.float64)) ** days_empty
        if unmet is Unmet.BACKORDERED:
            outcome[in_window(self.level < -EMPTY) > 0] = 1
        settled = np.datetime64(self.start, "ns") + (end - 1).astype("timedelta64[D]")
        known = passed & (in_window(np.isnan(self.level)) == 0)
        return snapshots.assign(**{LABEL: outcome}, settled=settled)[known].reset_index(drop=True)
