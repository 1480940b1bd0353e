"""Steady growth or decline in a single series, which any average lags behind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestock.core.arrays import Floats, Ints
from forestock.core.panel import Panel
from forestock.core.plans import Schedule
from forestock.feature_repo.demand import LONGER, decay

ERROR_RATIOS = (0.35, 0.7)
"""The line's squared error over the level's, between which it gives way to the level."""
FEWEST_SALES = 9
LEAST_SHARE = 0.1
"""A decline is followed down to this share of the level."""


@dataclass(frozen=True)
class Trends:
    """A line through recent demand, freed of the calendar. Axes (latest period seen, series)."""

    height: Floats
    slope: Floats
    reach: Floats
    """The periods' worth of slope that it adds in all: as many as have sold, at most a year."""
    belief: Floats
    """From 0 to 1, by how much better than the level the line has foreseen each next period."""

    @classmethod
    def follow(cls, history: Panel, factors: Schedule, weights: Sequence[float]) -> "Trends":
        """`weights` are those of the running means in the level. No row sees a later period."""
        periods, decays = np.arange(history.periods), decay(history.frequency).tolist()
        time, units = periods[:, None], np.fmax(history.demand, 0).astype(np.float64)
        exposure = factors.at(periods).astype(np.float64) * ~np.isnan(history.demand)
        if history.plans.on_sale is not None:
            exposure *= history.plans.on_sale.at(periods)

        def mean(values: Floats, kept: float = decays[LONGER]) -> Floats:
            return _running(values, kept) / (_running(exposure, kept) + 1e-12)

        def error(forecast: Floats) -> Floats:
            before = np.pad(forecast[:-1], ((1, 0), (0, 0)))
            return _running((units - exposure * before) ** 2 * (sales > 3), decays[LONGER]) + 1e-6

        sales = (units > 0).cumsum(axis=0)
        centre, middle = mean(exposure * time), mean(units)
        spread = np.maximum(mean(exposure * time**2) - centre**2, 0.1)
        slope = (mean(units * time) - centre * middle) / spread
        height = middle + slope * (time - centre)
        level = np.average([mean(units, kept) for kept in decays], axis=0, weights=weights)
        belief = np.interp(error(height + slope) / error(level), ERROR_RATIOS, (1, 0))
        # A line says nothing of a series that has not been seen for longer than it was followed.
        belief *= (sales >= FEWEST_SALES) * (_running(np.sign(exposure), decays[LONGER]) > 0.5)
        return cls(height, slope, np.clip(sales, 1, history.frequency.year), belief)

    def ahead(self, level: Floats, origin: Ints, step: Ints, series: Ints) -> Floats:
        """Each level, moved towards its damped line as far as that is believed."""
        at = origin - 1, series
        line = self.height[at] - self.slope[at] * self.reach[at] * np.expm1(
            -(step + 1) / self.reach[at]
        )
        return np.asarray(level + self.belief[at] * (np.maximum(line, LEAST_SHARE * level) - level))


def _running(values: Floats, kept: float) -> Floats:
    """The exponentially weighted mean up to each period."""
    from scipy.signal import lfilter  # Only a business with few series needs it.

    weight = (1 - kept ** np.arange(1, len(values) + 1)[:, None]) / (1 - kept)
    return np.asarray(lfilter([1], [1, -kept], values, axis=0) / weight)
