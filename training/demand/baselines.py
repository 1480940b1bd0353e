"""Forecasts that a planner could make by hand: the yardsticks, and every other model's fallback."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from forestock.core.arrays import Floats
from forestock.core.panel import Panel
from forestock.feature_repo.snapshots import Features, latest_snapshot
from forestock.training.demand.recipe import Model, Prediction, Recipe
from forestock.training.search import Range


def plain_average(history: Panel, window: int | None = None) -> Floats:
    """The mean of each series' last known periods; NaN for a series that has none."""
    newest_first = history.demand[::-1]
    known = ~np.isnan(newest_first)
    counted = known & (
        known.cumsum(axis=0, dtype=np.int32) <= (window or history.frequency.usual_horizon)
    )
    with np.errstate(invalid="ignore"):
        return newest_first.sum(axis=0, where=counted, dtype=np.float64) / counted.sum(axis=0)


def with_fallback(mean: Floats, history: Panel, features: Features) -> Prediction:
    """Make a model's means usable: what is not finite becomes the series' plain average.

    A series with no known period gets the typical demand of its peers.
    """
    usable = np.isfinite(mean)
    if not usable.all():
        average = plain_average(history)
        if (unseen := np.isnan(average)).any():
            average[unseen] = np.nan_to_num(latest_snapshot(history, features)["peer_mean"])[unseen]
        mean = np.where(usable, mean, average)
    return Prediction(np.maximum(mean, 0).astype(np.float32), np.asarray(~usable.all(axis=0)))


class Untrained(Recipe, Model):
    """A recipe that learns nothing ahead of time, and so is its own fitted model."""

    def fit(self, history: Panel, features: Features) -> Model:
        return self


@dataclass(frozen=True, kw_only=True)
class SeasonalNaive(Untrained):
    """The last known demand on the same weekday, or in the same week or month of the year."""

    name = "seasonal-naive"
    season_length: PositiveInt | None = None
    """Periods in a cycle. By default 7 days, 52 weeks or 12 months."""

    def predict(self, history: Panel, features: Features, horizon: int) -> Prediction:
        season = self.season_length or history.frequency.season
        cycle = np.full((min(season, horizon), history.width), np.nan, dtype=np.float32)
        for step, latest in enumerate(cycle):
            for period in range(history.periods + step - season, -1, -season):
                missing = np.isnan(latest)
                latest[missing] = history.demand[period, missing]
        return with_fallback(cycle[np.arange(horizon) % season], history, features)


@dataclass(frozen=True, kw_only=True)
class MovingAverage(Untrained):
    """The mean of the last known periods."""

    name = "moving-average"
    tunable: ClassVar = {"window": Range(2, 120, log=True)}
    window: PositiveInt | None = None
    """By default 28 days, 13 weeks or 12 months."""

    def predict(self, history: Panel, features: Features, horizon: int) -> Prediction:
        return with_fallback(
            np.tile(plain_average(history, self.window), (horizon, 1)), history, features
        )
