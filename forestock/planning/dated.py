"""Quantities that fall on known days, such as receipts and firm demand."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forestock.core.arrays import Dates, Floats, Ints

NEVER = 1_000_000
"""A day beyond every plan."""


@dataclass(frozen=True)
class Dated:
    """Entries in any order. Day 0 is today, and a quantity counts from the start of its day."""

    series: Ints
    day: Ints
    quantity: Floats

    @classmethod
    def none(cls) -> "Dated":
        return cls(np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64), np.zeros(0))

    def __add__(self, other: "Dated") -> "Dated":
        return Dated(
            np.concatenate([self.series, other.series]),
            np.concatenate([self.day, other.day]),
            np.concatenate([self.quantity, other.quantity]),
        )

    def before(self, days: Ints) -> Floats:
        """The total of the days before `days`, which has series on its last axis."""
        keys, running = self._running_total
        first = np.arange(days.shape[-1]) * NEVER
        total = running[np.searchsorted(keys, first + np.clip(days, 0, NEVER))]
        return np.round(total - running[np.searchsorted(keys, first)], 6)

    def days_before(self, limit: Ints) -> Ints:
        """Each series' distinct days before its limit, ascending down a column, zeros first."""
        series, day = np.divmod(np.unique(self._running_total[0]), NEVER)
        kept = (day > 0) & (day < limit[series])
        series, day = series[kept], day[kept]
        counts = np.bincount(series, minlength=len(limit))
        days = np.zeros((counts.max(initial=0), len(limit)), dtype=np.int64)
        days[np.arange(len(day)) - counts.cumsum()[series], series] = day
        return days

    def first_from(self, days: Ints) -> Ints:
        """The position of each series' first entry on or after its day, or -1."""
        order = np.argsort(-self.day, kind="stable")
        order = order[self.day[order] >= days[self.series[order]]]
        first = np.full(len(days), -1)
        first[self.series[order]] = order
        return first

    def take(self, series: Ints) -> "Dated":
        """The entries of some distinct series, renumbered by their position in `series`."""
        moved = pd.Index(series).get_indexer(self.series)
        kept = moved >= 0
        return Dated(moved[kept], self.day[kept], self.quantity[kept])

    @cached_property
    def _running_total(self) -> tuple[Ints, Floats]:
        keys = self.series.astype(np.int64) * NEVER + np.clip(self.day, 0, NEVER - 1)
        order = np.argsort(keys, kind="stable")
        return keys[order], np.append(0.0, self.quantity[order].cumsum())


def days_from(today: date, dates: ArrayLike) -> Floats:
    """Days from today to each date; NaN where it is missing."""
    elapsed = np.asarray(dates, dtype="datetime64[D]") - np.datetime64(today, "D")
    return np.asarray(elapsed / np.timedelta64(1, "D"))


def dates_at(today: date, days: Ints) -> Dates:
    """The date of each day; missing for `NEVER`."""
    dates = np.datetime64(today, "D") + days
    return np.where(days < NEVER, dates, np.datetime64("NaT")).astype("datetime64[ns]")
