"""The multivariate LSTM of Aqil and Fauzi, as one global model with a count likelihood.

An LSTM reads the window before the origin. A dense head joins its last state with each future
period's plans, and gives the mean and dispersion of a negative binomial count.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Annotated, ClassVar

import keras
import numpy as np
import tensorflow as tf
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from forestock.core.arrays import Floats
from forestock.core.errors import InputError
from forestock.core.panel import Panel
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.baselines import with_fallback
from forestock.training.demand.neural.network import (
    Course,
    Tensor,
    Weights,
    dense,
    log_ratios,
    outputs,
    trained,
)
from forestock.training.demand.neural.selection import Channel, select_channels, standardised
from forestock.training.demand.neural.windows import Windows
from forestock.training.demand.recipe import Model, Prediction, Recipe
from forestock.training.demand.seasons import Seasons
from forestock.training.demand.uncertainty import Uncertainty
from forestock.training.search import Range

log = logging.getLogger(__name__)

FEWEST_WINDOWS = 20
FINE_TUNING_PACE = 0.3
"""Of the learning rate: an item adjusts what all series taught, and must not forget it."""
SOME = Field(min_length=1)


@dataclass(frozen=True)
class FittedLSTM(Model):
    seasons: Seasons
    past: tuple[Channel, ...]
    future: tuple[Channel, ...]
    units: int
    weights: Weights = ()
    """Empty when there was too little to learn from."""
    fine_tuned: Mapping[str, Weights] = field(default_factory=dict)
    """The items that have weights of their own."""

    def predict(self, history: Panel, features: Features, horizon: int) -> Prediction:
        if not self.weights:
            return with_fallback(np.full((horizon, history.width), np.nan), history, features)
        series = np.arange(history.width)
        origin = np.full(history.width, history.periods)
        windows = Windows(history, self.seasons, series, origin, horizon)
        inputs, network = self._inputs(windows), self._network(seed=0)
        log_ratio = outputs(network, self.weights, inputs)[..., 0]
        for sku, weights in self.fine_tuned.items():
            if (own := (history.series["sku"] == sku).to_numpy()).any():
                log_ratio[own] = outputs(network, weights, [part[own] for part in inputs])[..., 0]
        return with_fallback((windows.baseline * np.exp(log_ratio)).T, history, features)

    def trained_on(self, windows: Windows, course: Course) -> Weights:
        """New weights, which start from this model's if it has any."""
        network = self._network(course.seed)
        if self.weights:
            network.set_weights(self.weights)
        known = (~np.isnan(windows.actual)).astype(np.float32)
        target = np.stack([np.nan_to_num(windows.actual), windows.baseline], axis=-1, dtype="f4")
        return trained(network, _count_loss, self._inputs(windows), target, known, course)

    def _inputs(self, windows: Windows) -> list[Floats]:
        return [
            standardised(windows.past_inputs(), self.past),
            standardised(windows.future_inputs(), self.future),
        ]

    def _network(self, seed: int) -> keras.Model:
        past, future = (keras.Input((None, len(part))) for part in (self.past, self.future))
        state = keras.layers.LSTM(
            self.units,
            kernel_initializer=keras.initializers.GlorotUniform(seed),
            recurrent_initializer=keras.initializers.Orthogonal(seed=seed + 1),
        )(past)
        joined = dense(self.units, seed + 2)(state)[:, None] + dense(self.units, seed + 3)(future)
        return keras.Model([past, future], log_ratios(2, keras.ops.relu(joined)))


@dataclass(frozen=True, kw_only=True)
class LSTM(Recipe):
    """Several values for the rate, units, batch size or epochs start a grid search."""

    name = "lstm"
    tunable: ClassVar = {
        "learning_rate": Range(0.001, 0.1, log=True),
        "units": Range(16, 200, log=True),
    }
    learning_rate: Annotated[tuple[PositiveFloat, ...], SOME] = (0.005,)
    units: Annotated[tuple[PositiveInt, ...], SOME] = (50,)
    batch_size: Annotated[tuple[PositiveInt, ...], SOME] = (64,)
    epochs: Annotated[tuple[PositiveInt, ...], SOME] = (3,)
    windows: PositiveInt = 30_000
    """The most training windows to draw."""
    inputs: NonNegativeInt = 8
    """The most inputs to select for the past, and again for the future."""
    fine_tune: tuple[str, ...] = ()
    """Items that each get a copy of the network, trained further on their own series."""

    def fit(self, history: Panel, features: Features) -> FittedLSTM:
        if len(grid := self._grid()) > 1:
            return self._best_of(grid, history, features).fit(history, features)
        rng, count = np.random.default_rng(self.seed), round(self.windows * self.effort)
        seasons = Seasons.fit(history)
        windows = Windows.sample(history, seasons, self.horizon, count, rng)
        if len(windows.series) < FEWEST_WINDOWS:
            return FittedLSTM(seasons, (), (), self.units[0])
        model = FittedLSTM(seasons, *self._channels(windows), self.units[0])
        course = Course(self.epochs[0], self.batch_size[0], self.learning_rate[0], self.seed)
        model = replace(model, weights=model.trained_on(windows, course))
        gentle = replace(course, learning_rate=course.learning_rate * FINE_TUNING_PACE)
        fine_tuned = {}
        for sku in self.fine_tune:
            if len(series := np.flatnonzero(history.series["sku"] == sku)):
                own = Windows.sample(history.take(series), seasons, self.horizon, count, rng)
                if len(own.series) >= FEWEST_WINDOWS:
                    fine_tuned[sku] = model.trained_on(own, gentle)
        return replace(model, fine_tuned=fine_tuned)

    def fit_calibrated(self, history: Panel, features: Features) -> tuple[Model, Uncertainty]:
        """Only here is `history` sure to be whole, so that a missing item is a mistake."""
        if missing := sorted(set(self.fine_tune) - set(history.series["sku"])):
            raise InputError(f'fine_tune names the item "{missing[0]}", which is not in the sales.')
        return super().fit_calibrated(history, features)

    def expected_seconds(self, history: Panel) -> float:
        windows = min(self.windows * self.effort, history.demand.size)
        fits = [
            3 + windows * point.epochs[0] * (point.units[0] / 50) / (80 * point.batch_size[0])
            for point in self._grid()
        ]
        search = sum(fits) if len(fits) > 1 else 0
        return 1.2 * (search + max(fits)) + 6 * len(self.fine_tune)

    def _grid(self) -> list["LSTM"]:
        points = product(self.learning_rate, self.units, self.batch_size, self.epochs)
        return [
            replace(self, learning_rate=(rate,), units=(units,), batch_size=(size,), epochs=(laps,))
            for rate, units, size, laps in points
        ]

    def _best_of(self, grid: list["LSTM"], history: Panel, features: Features) -> "LSTM":
        """The point with the least squared error over the last horizon, which its fit never saw."""
        span = min(self.horizon, history.periods // 3)
        past, actual = history.until(history.periods - span), history.demand[-span:]
        if span == 0:
            return grid[0]

        def error(point: LSTM) -> float:
            model = replace(point, fine_tune=()).fit(past, features)
            return float(np.nansum((model.predict(past, features, span).mean - actual) ** 2))

        best = min(grid, key=error)
        log.info(
            "Best of the grid on %d periods: learning_rate=%g units=%d batch_size=%d epochs=%d.",
            history.periods,
            *(best.learning_rate + best.units + best.batch_size + best.epochs),
        )
        return best

    def _channels(self, windows: Windows) -> tuple[tuple[Channel, ...], tuple[Channel, ...]]:
        """Inputs are judged against demand in the first period ahead, relative to its level."""
        target = np.log1p(windows.actual / windows.level)[:, 0]
        past = select_channels(
            windows.past_inputs(),
            lambda grid: grid[:, -grid.shape[1] // 6 :].mean(axis=1),
            target,
            always=("demand", "known"),
            most=self.inputs,
            seed=self.seed,
        )
        future = select_channels(
            windows.future_inputs(),
            lambda grid: grid[:, 0],
            target,
            always=("step",),
            most=self.inputs,
            seed=self.seed,
        )
        return past, future


def _count_loss(target: Tensor, output: Tensor) -> Tensor:
    """The negative log-likelihood of a count with variance `mean + mean**2 / shape`."""
    count, baseline = target[..., 0], target[..., 1]
    mean, shape = baseline * tf.exp(output[..., 0]) + 1e-9, tf.exp(output[..., 1])
    ways = tf.math.lgamma(count + shape) - tf.math.lgamma(shape)
    return shape * tf.math.log1p(mean / shape) + count * tf.math.log1p(shape / mean) - ways
