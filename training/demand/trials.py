"""Forecasts of the latest periods by a fit that has not seen them, to learn the errors from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from forestock.core.arrays import Floats
from forestock.core.panel import Panel
from forestock.feature_repo.snapshots import Features, for_series

if TYPE_CHECKING:
    from forestock.training.demand.recipe import Model

TRIAL_SERIES = 4_000


@dataclass(frozen=True)
class Trial:
    """A forecast made at a held-back origin, beside what followed. Axes (step, series)."""

    history: Panel
    features: Features
    mean: Floats
    actual: Floats
    """NaN where unknown, or where the item was on sale for only part of the period."""


@dataclass(frozen=True)
class HeldBack:
    """A sample of the series, and the origins to forecast them from."""

    history: Panel
    features: Features
    origins: list[int]
    steps: int

    @property
    def past(self) -> Panel:
        """All that a fit may see."""
        return self.history.until(self.origins[0])

    def trials(self, model: "Model") -> list[Trial]:
        self.features(self.origins)  # Asked for together, they take one pass over the history.
        trials = []
        for origin in self.origins:
            past, actual = self.history.until(origin), self.history.demand[origin:][: self.steps]
            if (on_sale := past.plans.on_sale) is not None:
                whole_period = on_sale.at(origin + np.arange(self.steps)) == 1
                actual = np.where(whole_period, actual, np.float32("nan"))
            mean = model.means(past, self.features, self.steps)
            trials.append(Trial(past, self.features, mean, actual))
        return trials


def hold_back(
    history: Panel, features: Features, horizon: int, seed: int, width: int = TRIAL_SERIES
) -> HeldBack | None:
    """Up to three origins in the last two horizons, or in the last third of a short history."""
    end, most = history.periods, history.periods // 3
    if most == 0:
        return None
    steps = min(horizon, most)
    first = end - min(max(2 * steps, history.frequency.usual_horizon), most)
    origins = sorted({first, (first + end - steps) // 2, end - steps})
    if history.width > width:
        drawn = np.sort(np.random.default_rng(seed).permutation(history.width)[:width])
        history, features = history.take(drawn), for_series(features, drawn)
    return HeldBack(history, features, origins, steps)
