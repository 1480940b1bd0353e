"""A forecast: the distribution of demand for every series, per period and over any span."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.calendar import Calendar
from forestock.core.distribution import TINY, Distribution
from forestock.core.panel import SERIES

QUANTILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Forecast:
    """The parameters of a forecast. Quantiles are derived from them on the way out.

    A series' periods are tied together by an uncertain level: any two of them have the
    covariance `level_variance * mean * other mean`.
    """

    series: pd.DataFrame
    """A row per series: `sku`, `location` and any labels to export; for totals, their keys."""
    calendar: Calendar
    """Its period 0 is the first step."""
    mean: Floats
    """Axes (step, series), like `variance` and `chance`."""
    variance: Floats
    chance: Floats
    """The probability of any demand in the period."""
    level_variance: Floats
    """One per series."""
    whole: Flags
    """Whether each series sells in whole units."""

    @classmethod
    def joined(cls, parts: Sequence["Forecast"]) -> "Forecast":
        """Forecasts of one horizon side by side, on the calendar of the first."""
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in ("mean", "variance", "chance", "level_variance", "whole")
        }
        series = pd.concat([part.series for part in parts], ignore_index=True)
        return cls(series, parts[0].calendar, **arrays)

    @property
    def horizon(self) -> int:
        return len(self.mean)

    @property
    def days(self) -> int:
        """The number of days that the forecast covers."""
        return (self.calendar.first_day(self.horizon) - self.calendar.start).days

    @cached_property
    def per_period(self) -> Distribution:
        whole = np.broadcast_to(self.whole, self.mean.shape)
        return Distribution(self.mean, self.variance, self.chance, whole)

    def total(self, from_day: ArrayLike, to_day: ArrayLike) -> Distribution:
        """Demand between two moments, in days since the forecast's start; `total(0, 7)` is a week.

        The arguments broadcast, with series on the last axis. Part of a period gets its share.
        """
        if np.max(to_day, initial=0) > self.days + TINY:
            raise ValueError(f"the forecast covers {self.days} days, not {np.max(to_day)}")
        start, end = np.broadcast_arrays(from_day, to_day)
        return self._from_parts(*np.maximum(self._until(end) - self._until(start), 0))

    @property
    def overall(self) -> Distribution:
        """Demand over the whole horizon."""
        return self._from_parts(*(part.sum(axis=0, dtype=np.float64) for part in self._parts))

    def paths(self, count: int, rng: np.random.Generator) -> Floats:
        """Possible futures, with axes (path, step, series), joined by a Gaussian copula."""
        shared = self.level_variance * self.mean.astype(np.float64) ** 2
        correlation = np.minimum(shared / np.maximum(self.variance, TINY), 1)
        level = rng.standard_normal((count, 1, len(self.series)))
        noise = rng.standard_normal((count, *self.mean.shape))
        scores = np.sqrt(correlation) * level + np.sqrt(1 - correlation) * noise
        return self.per_period.quantile(special.ndtr(scores))

    def scaled(self, factor: ArrayLike) -> "Forecast":
        """The forecast if orders came `factor` times as often; it broadcasts to (step, series)."""
        times = np.asarray(factor, dtype=np.float64)
        periods = self._from_parts(*(part * times for part in self._parts))
        return replace(self, mean=periods.mean, variance=periods.variance, chance=periods.chance)

    def take(self, series: Ints) -> "Forecast":
        """Some of the series, by position."""
        return Forecast(
            series=self.series.iloc[series].reset_index(drop=True),
            calendar=self.calendar,
            mean=self.mean[:, series],
            variance=self.variance[:, series],
            chance=self.chance[:, series],
            level_variance=self.level_variance[series],
            whole=self.whole[series],
        )

    def head(self, horizon: int) -> "Forecast":
        """The first periods only."""
        return replace(
            self,
            mean=self.mean[:horizon],
            variance=self.variance[:horizon],
            chance=self.chance[:horizon],
        )

    def to_frame(self, quantiles: Sequence[float] = QUANTILES) -> pd.DataFrame:
        """One row per series and period: `sku, location, date, mean`, then `q0.1` and so on."""
        rows = self.series.iloc[np.repeat(np.arange(len(self.series)), self.horizon)]
        dates = self.calendar.first_days(np.arange(self.horizon)).astype("datetime64[ns]")
        keys = SERIES if set(SERIES) <= set(rows) else list(rows)
        columns = {name: rows[name].to_numpy() for name in keys}
        columns["date"] = np.tile(dates, len(self.series))
        columns["mean"] = self.mean.T.ravel().astype(np.float64).round(6)
        for level in quantiles:
            columns[f"q{level:g}"] = self.per_period.quantile(level).T.ravel().round(6)
        columns |= {name: rows[name].to_numpy() for name in rows.columns.drop(keys)}
        return pd.DataFrame(columns, copy=False)

    @property
    def _level_variance(self) -> Floats:
        return np.maximum(self.level_variance.astype(np.float64), 1e-6)

    @property
    def _parts(self) -> tuple[Floats, Floats, Floats]:
        """What adds up over periods: the mean, the variance that is left when the level is known,
        and the Poisson rate of orders that, under a gamma level, gives the chance of a sale."""
        level = self._level_variance
        no_sale = np.maximum(1 - self.chance.astype(np.float64), TINY)
        rate = np.expm1(np.minimum(-level * np.log(no_sale), 500)) / level
        return self.mean, np.maximum(self.variance - level * self.mean**2, 0), rate

    def _from_parts(self, mean: Floats, own_variance: Floats, rate: Floats) -> Distribution:
        level = self._level_variance
        chance = -np.expm1(-np.log1p(level * rate) / level)
        whole = np.broadcast_to(self.whole, mean.shape)
        return Distribution(mean, own_variance + level * mean**2, chance, whole)

    @cached_property
    def _running_sums(self) -> Floats:
        """Axes (part, period boundary, series)."""
        return np.pad(np.cumsum(self._parts, axis=1), ((0, 0), (1, 0), (0, 0)))

    def _until(self, day: ArrayLike) -> Floats:
        position, series = np.broadcast_arrays(
            np.clip(self.calendar.periods_in(day), 0, self.horizon), np.arange(len(self.series))
        )
        period = np.minimum(position.astype(np.int64), self.horizon - 1)
        before = self._running_sums[:, period, series]
        after = self._running_sums[:, period + 1, series]
        return np.asarray(before + (position - period) * (after - before))
