"""Local models: one small fit per series, made anew from the history at every forecast."""

import logging
import math
import warnings
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from forestock.core.arrays import Floats
from forestock.core.panel import Panel
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.baselines import Untrained, with_fallback
from forestock.training.demand.recipe import SLOW_TRIAL_SERIES, Prediction

log = logging.getLogger(__name__)

PARTITION_SECONDS = 3
RUNAWAY = 10
"""A forecast this many times the largest demand ever seen comes from a failed fit."""


class Local(Untrained):
    seconds_per_series: ClassVar[float]
    fewest_periods: ClassVar[int] = 1
    """A series with fewer known periods gets the fallback."""

    @abstractmethod
    def forecast_series(self, history: Panel, series: int, start: int, horizon: int) -> Floats:
        """Means for one series, from its demand since `start`, which is a known period."""

    def predict(self, history: Panel, features: Features, horizon: int) -> Prediction:
        mean = np.empty((horizon, history.width))
        with warnings.catch_warnings(action="ignore"):
            for series in range(history.width):
                mean[:, series] = self._attempt(history, series, horizon)
        return with_fallback(mean, history, features)

    @property
    def partition_series(self) -> int:
        return math.ceil(PARTITION_SECONDS / self.seconds_per_series)

    def expected_seconds(self, history: Panel) -> float:
        # The calibrator's trials forecast a sample of the series three times more.
        fits = history.width + 3 * min(history.width, SLOW_TRIAL_SERIES)
        return self.seconds_per_series * fits

    def _attempt(self, history: Panel, series: int, horizon: int) -> Floats | float:
        """The series' forecast, or NaN where the model cannot give one."""
        known = np.flatnonzero(~np.isnan(history.demand[:, series]))[-self._memory(history) :]
        if len(known) < self.fewest_periods:
            return math.nan
        demand = history.demand[known, series]
        if demand.min() == demand.max():
            return float(demand[0])
        try:
            forecast = self.forecast_series(history, series, int(known[0]), horizon)
        except Exception:  # The libraries raise bare `Exception`, among others, for a failed fit.
            log.debug("%s failed on %s", self.name, history.series.iloc[series], exc_info=True)
            return math.nan
        return forecast if np.abs(forecast).max() <= RUNAWAY * demand.max() else math.nan

    def _memory(self, history: Panel) -> int:
        """The most periods to fit. At full effort, three years of days or six of the others."""
        frequency = history.frequency
        years = 3 if frequency.season < frequency.year else 6
        return max(round(self.effort * years * frequency.year), 3 * frequency.season)


def filled(demand: Floats, season: int) -> Floats:
    """One series, with each unknown period set to its neighbours' level times its season."""
    known = ~np.isnan(demand)
    values = np.where(known, demand, 0).astype(np.float64)
    if known.all() or not values.any():
        return values
    phase = np.arange(len(demand)) % season
    # One imagined average period per phase steadies an index that rests on few cycles.
    index = (np.bincount(phase, values / values[known].mean()) + 1) / (
        np.bincount(phase, known) + 1
    )
    reach = min(season, 7)
    level, weight = (
        np.convolve(part, np.ones(2 * reach + 1))[reach:-reach][known]
        for part in (values, known * index[phase])
    )
    around = np.interp(np.arange(len(demand)), np.flatnonzero(known), level / weight)
    return np.where(known, values, around * index[phase])
