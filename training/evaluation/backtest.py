"""Rolling-origin backtests: forecast from past dates, knowing only what was known then."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import TypeVar

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats
from forestock.core.cluster import spread
from forestock.core.errors import InputError
from forestock.core.forecast import Forecast
from forestock.core.panel import Panel
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.forecaster import Forecaster, train
from forestock.training.demand.recipe import Recipe
from forestock.training.evaluation.metrics import tally

T = TypeVar("T")


@dataclass(frozen=True)
class Trial:
    """How one recipe did."""

    tallies: pd.DataFrame
    """One row per origin and series, as `evaluate` gives them."""
    means: Floats
    """Axes (origin, step, series)."""
    seconds: float
    """To train and forecast once."""


def rolling_origins(history: Panel, horizon: int, count: int = 3) -> list[int]:
    """Up to `count` origins, oldest first, whose horizons tile the end of the history.

    Each has at least a horizon of history before it.
    """
    origins = range(history.periods - horizon, horizon - 1, -horizon)[:count]
    if not origins:
        unit = history.frequency.unit
        raise InputError(
            f"A backtest {horizon} {unit}s ahead needs {2 * horizon} {unit}s of sales, and there "
            f"are {history.periods}. Choose a shorter horizon, or add earlier sales."
        )
    return list(reversed(origins))


def evaluate(
    forecaster: Forecaster, history: Panel, features: Features, origin: int, horizon: int
) -> pd.DataFrame:
    """The tally of a forecast from `origin`, with columns `series`, `origin` and `fallback`."""
    return _tally_at(origin, forecaster.forecast(history.until(origin), features, horizon), history)


def backtest(recipe: Recipe, history: Panel, features: Features, origins: Sequence[int]) -> Trial:
    """Train anew at each origin, and score the forecast against what then sold."""
    tallies, means, seconds = [], [], 0.0
    for past, forecaster, spent in _fits(partial(train, recipe), history, features, origins):
        started = perf_counter()
        forecast = forecaster.forecast(past, features, recipe.horizon)
        seconds += spent + perf_counter() - started
        tallies.append(_tally_at(past.periods, forecast, history))
        means.append(forecast.mean)
    return Trial(pd.concat(tallies, ignore_index=True), np.stack(means), seconds / len(origins))


def backtest_means(
    recipe: Recipe, history: Panel, features: Features, origins: Sequence[int]
) -> pd.DataFrame:
    """The tallies of a quicker backtest, which fits no calibrator and so scores no quantiles."""
    tallies = []
    for past, model, _ in _fits(recipe.fit, history, features, origins):
        origin, mean = past.periods, model.means(past, features, recipe.horizon)
        if history.plans.on_sale is not None:
            mean = mean * history.plans.on_sale.at(origin + np.arange(recipe.horizon))
        sums = tally(actuals_after(origin, recipe.horizon, history), mean, past.demand)
        tallies.append(sums.assign(series=np.arange(history.width), origin=origin))
    return pd.concat(tallies, ignore_index=True)


def actuals_after(origin: int, horizon: int, history: Panel) -> Floats:
    """What a forecast from `origin` is scored on: nothing for a series yet to appear."""
    unseen = np.isnan(history.demand[:origin]).all(axis=0)
    return np.where(unseen, np.nan, history.demand[origin : origin + horizon])


def _fits(
    fit: Callable[[Panel, Features], T], history: Panel, features: Features, origins: Sequence[int]
) -> Iterator[tuple[Panel, T, float]]:
    """For each origin, the history until then, a fit to it, and the seconds that the fit took.

    A global model needs all series at once, so here a task is an origin and not a partition.
    """
    fits = spread(partial(_timed_fit, fit, history, features, origin) for origin in origins)
    for origin, (fitted, seconds) in zip(origins, fits, strict=True):
        yield history.until(origin), fitted, seconds


def _timed_fit(
    fit: Callable[[Panel, Features], T], history: Panel, features: Features, origin: int
) -> tuple[T, float]:
    started = perf_counter()
    return fit(history.until(origin), features), perf_counter() - started


def _tally_at(origin: int, forecast: Forecast, history: Panel) -> pd.DataFrame:
    past = history.demand[:origin]
    sums = tally(actuals_after(origin, forecast.horizon, history), forecast, past)
    return sums.assign(
        series=np.arange(history.width),
        origin=origin,
        fallback=forecast.series.get("model") == "fallback",
    )
