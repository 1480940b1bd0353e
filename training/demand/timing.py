"""When a sparse item's next order will come, and how large it will be.

Orders are a renewal process. The interval `T` between two of them is a discrete Weibull variable,
`P(T > x) = exp(-(x / scale) ** shape)`: shape 1 is pure chance, and a large shape is a customer
who orders like clockwork. After any order, the item may also never be ordered again. Each series
gets a posterior over a grid of such rhythms, under a prior learned from all series.

The clock counts only periods in which an order could have been seen.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse, special

from forestock.core.arrays import Floats, Ints
from forestock.core.panel import Panel
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.baselines import with_fallback
from forestock.training.demand.recipe import Model, Prediction, Recipe
from forestock.training.search import Range

SCALE, SHAPE, DROPOUT = (
    axis.ravel()
    for axis in np.meshgrid(np.geomspace(0.3, 1000, 160), [0.7, 1, 1.5, 3, 8, 30], [1e-4, 0.1])
)
SURPRISE = 1e-6
"""The least probability of any interval, so that one odd interval rules no rhythm out."""
PRIOR_SERIES = 3000
PRIOR_ROUNDS = 30
FLAT_SERIES = 5
"""The flat prior weighs as much as this many series."""


@dataclass(frozen=True, kw_only=True)
class Timing(Recipe):
    name = "timing"
    tunable: ClassVar = {"memory": Range(3.0, 100.0, log=True)}
    memory: Annotated[float, Field(gt=1)] = 20.0
    """Each order weighs `1 - 1 / memory` times as much as the one after it."""

    def fit(self, history: Panel, features: Features) -> Model:
        """Learn how common each rhythm is, by expectation-maximisation."""
        ordered = np.flatnonzero((history.demand > 0).any(axis=0))
        count = max(round(self.effort * PRIOR_SERIES), 1)
        sample = np.random.default_rng(self.seed).permutation(ordered)[:count]
        orders = Orders.of(history.demand[:, sample], self.memory)
        evidence = orders.log_likelihood(np.arange(len(sample))) + _log_waiting(orders.waited)
        likelihood = special.softmax(evidence, axis=1)
        prior = flat = np.full(len(SCALE), 1 / len(SCALE))
        for _ in range(PRIOR_ROUNDS):
            members = prior * (likelihood.T @ (1 / (likelihood @ prior)))
            prior = (members + FLAT_SERIES * flat) / (len(sample) + FLAT_SERIES)
        return Rhythms(prior, self.memory)

    def expected_seconds(self, history: Panel) -> float:
        return 3e-4 * history.width


@dataclass(frozen=True)
class Orders:
    """What each series' past orders say. Counts are weighted by how recent they are."""

    intervals: sparse.csr_array
    """How often each length lay between two orders. Axes (series, length)."""
    first_waits: sparse.csr_array
    """The same for the known periods before the first order, where there were any."""
    waited: Ints
    """Periods since the last order."""
    size: Floats
    """The mean size of an order; NaN if there has been none."""

    @staticmethod
    def of(demand: Floats, memory: float) -> "Orders":
        width = demand.shape[1]
        clock = np.cumsum(~np.isnan(demand), axis=0, dtype=np.int32)
        series, periods = np.nonzero(demand.T > 0)
        times = clock[periods, series]
        first = np.diff(series, prepend=-1) > 0
        lengths = np.where(first, times - 1, np.diff(times, prepend=0))
        later_orders = np.searchsorted(series, series, side="right") - 1 - np.arange(len(series))
        weights = (1 - 1 / memory) ** later_orders
        intervals, first_waits = (
            sparse.csr_array(
                (weights[kept], (series[kept], lengths[kept])), shape=(width, len(demand) + 1)
            )
            for kept in (~first, first & (lengths > 0))
        )
        waited = clock.max(axis=0, initial=0)
        waited[series[later_orders == 0]] -= times[later_orders == 0]
        units = np.bincount(series, weights * demand[periods, series], width)
        with np.errstate(invalid="ignore"):
            return Orders(
                intervals, first_waits, waited, units / np.bincount(series, weights, width)
            )

    def log_likelihood(self, series: Ints) -> Floats:
        """Of everything up to the last order. Axes (series, rhythm)."""
        total = np.zeros((len(series), len(SCALE)))
        for counts, chance in (
            (self.intervals[series], _interval_chance),
            (self.first_waits[series], _first_wait_chance),
        ):
            lengths = np.unique(counts.indices)
            total += counts[:, lengths] @ np.log(chance(lengths) + SURPRISE)
        return total


@dataclass(frozen=True)
class Rhythms(Model):
    prior: Floats
    memory: float

    def predict(self, history: Panel, features: Features, horizon: int) -> Prediction:
        """Expected units, and labels that say when the next order is likely and how large."""
        orders = Orders.of(history.demand, self.memory)
        reach = max(horizon, history.frequency.year)
        next_order, any_order = self._chances(orders, reach, horizon)
        on_sale = np.ones((reach, history.width), dtype=bool)
        if history.plans.on_sale is not None:
            on_sale = history.plans.on_sale.at(history.periods + np.arange(reach)) > 0
        ticks = np.cumsum(on_sale, axis=0) - on_sale
        mean = np.take_along_axis(any_order, ticks[:horizon], axis=0) * orders.size
        arrived = np.cumsum(np.take_along_axis(next_order, ticks, axis=0) * on_sale, axis=0)
        arrived[:, np.isnan(orders.size)] = np.nan
        likely = arrived >= 0.5
        dates = history.calendar.first_days(history.periods + likely.argmax(axis=0))
        labels = {
            "next_order_date": pd.Series(dates, dtype="datetime64[ns]").where(likely[-1]),
            "next_order_size": orders.size.round(2),
            "next_order_chance": arrived[horizon - 1].astype(np.float64).round(4),
        }
        return replace(with_fallback(mean, history, features), labels=pd.DataFrame(labels))

    def _chances(self, orders: Orders, reach: int, horizon: int) -> tuple[Floats, Floats]:
        """That the next order, and that any order, falls on each tick. Axes (tick, series)."""
        next_order = np.empty((reach, len(orders.waited)), dtype=np.float32)
        any_order = np.empty((horizon, len(orders.waited)), dtype=np.float32)
        interval = _interval_chance(np.arange(1, orders.waited.max() + reach + 1))
        for waited in np.unique(orders.waited):
            series = np.flatnonzero(orders.waited == waited)
            log_waiting = _log_waiting(waited)
            evidence = np.log(self.prior) + orders.log_likelihood(series) + log_waiting
            posterior = special.softmax(evidence, axis=1).T
            first = interval[waited : waited + reach] / np.exp(log_waiting)
            next_order[:, series] = first @ posterior
            any_order[:, series] = _with_repeats(first[:horizon], interval) @ posterior
        return next_order, any_order


def _longer_than(lengths: Ints) -> Floats:
    """P(T > length) for an item that is still in demand. Axes (length, rhythm)."""
    return np.exp(-((np.asarray(lengths)[..., None] / SCALE) ** SHAPE))


def _interval_chance(lengths: Ints) -> Floats:
    return (1 - DROPOUT) * (_longer_than(lengths - 1) - _longer_than(lengths))


def _first_wait_chance(lengths: Ints) -> Floats:
    """A history opens inside an interval, so a wait is as likely as one that outlasts it."""
    return _longer_than(lengths) / _all_waits()


@cache
def _all_waits() -> Floats:
    """The sum of `_longer_than` over every length from 1: the first 50, then an integral."""
    beyond = special.gammaincc(1 / SHAPE, (50.5 / SCALE) ** SHAPE)
    tail = SCALE * special.gamma(1 + 1 / SHAPE) * beyond
    return _longer_than(np.arange(1, 51)).sum(axis=0) + tail + SURPRISE


def _log_waiting(waited: Ints) -> Floats:
    """Of having waited so long since an order: the next is late, or will never come."""
    return np.log(DROPOUT + (1 - DROPOUT) * _longer_than(waited))


def _with_repeats(first: Floats, interval: Floats) -> Floats:
    """The renewal equation: an order is the first to come, or follows an earlier one."""
    chance = first.copy()
    for tick in range(1, len(chance)):
        chance[tick] += np.einsum("tr,tr->r", chance[:tick], interval[tick - 1 :: -1])
    return chance
