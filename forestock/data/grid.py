"""Lays rows of sales out by period and series, without ever grouping or sorting them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.calendar import Calendar
from forestock.core.frequency import Frequency
from forestock.data.periods import Timeline, day_numbers
from forestock.data.series import blocks, positions

_TOLERATED_SHARE = 0.25
"""A week or month is unknown if more than this share of its days is."""


class Mark(IntEnum):
    """What the rows say of a cell. The highest that any of them says holds."""

    NO_ROW = 0
    BLANK = 1
    QUANTITY = 2
    ZERO = 3


@dataclass(frozen=True)
class Grid:
    """The rows of the sales, each with its cell. Results leave out the unfinished period."""

    sales: pd.DataFrame
    cell: Ints
    """Each row's period times the width, plus its series."""
    time: Timeline
    width: int

    @classmethod
    def of(cls, sales: pd.DataFrame, series: pd.DataFrame, time: Timeline) -> Self:
        grid = cls(sales, positions(series, sales), time, len(series))
        for block in blocks(len(sales)):
            grid.cell[block] += grid.periods(time.calendar, block) * grid.width
        return grid

    @property
    def tolerated(self) -> float:
        """How many of a period's rows may be unknown, with the period still known."""
        return _TOLERATED_SHARE * self.time.calendar.frequency.days / self.time.rows.frequency.days

    def periods(self, calendar: Calendar, rows: slice | Ints) -> Ints:
        first, last = self.time.days[[0, -1]]
        days = day_numbers(self.sales["date"].to_numpy()[rows])
        if calendar.frequency is Frequency.DAILY:
            return days - np.datetime64(calendar.start, "D").astype(np.int64)
        return calendar.periods_of(np.arange(first, last + 1))[days - first.astype(np.int64)]

    def columns(self, rows: slice | Ints) -> Ints:
        """The series of some rows."""
        cells = self.cell[rows]
        return cells - cells // self.width * self.width  # Several times quicker than `%`.

    def marks(self) -> NDArray[np.uint8]:
        """The `Mark` of each cell, with one more period: the unfinished one."""
        grid = np.zeros((self.time.periods + 1, self.width), dtype=np.uint8)
        quantity = self.sales["quantity"].to_numpy()
        for block in blocks(len(quantity)):
            marks = np.uint8(Mark.QUANTITY) - np.isnan(quantity[block]) + (quantity[block] == 0)
            np.maximum.at(grid.ravel(), self.cell[block], marks)
        return grid

    def total(self, values: Floats | Flags) -> Floats:
        """The sum in each cell, with NaN as nothing."""
        grid = np.zeros((self.time.periods + 1, self.width), dtype=np.float32)
        for block in blocks(len(self.cell)):
            part = values[block].astype(np.float32)
            part[np.isnan(part)] = 0
            np.add.at(grid.ravel(), self.cell[block], part)
        return grid[:-1]

    def much_of(self, chosen: Flags) -> Flags:
        """The cells in which the chosen rows cover more days than are tolerated."""
        if self.time.rows == self.time.calendar:
            return self.total(chosen) > 0
        rows = np.flatnonzero(chosen)
        days = self.periods(self.time.rows, rows) * self.width + self.columns(rows)
        once = np.zeros(len(chosen), dtype=bool)
        once[rows[~pd.Index(days).duplicated()]] = True
        return self.total(once) > self.tolerated

    def rows_by(self, group: Ints) -> Ints:
        """For each group of series, its number of rows on each date, week or month as written."""
        steps = int(self.time.rows.periods_of(self.time.days[-1])) + 1
        counts = np.zeros((group.max() + 1, steps), dtype=np.int64)
        starts = group * steps
        for block in blocks(len(self.cell)):
            cells = starts.take(self.columns(block)) + self.periods(self.time.rows, block)
            np.add.at(counts.ravel(), cells, 1)
        return counts
