"""The default: a blend of learners, weighted for each segment by a rolling backtest.

The candidates learn from one table, so a further one costs only its own fit.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import optimize

from forestock.core.arrays import Floats, Ints
from forestock.core.panel import Panel
from forestock.core.threads import side_by_side
from forestock.feature_repo.snapshots import Features, training_origins
from forestock.training.demand.columns import COLUMNS, column
from forestock.training.demand.design import Design, Examples
from forestock.training.demand.lightgbm import LightGBM
from forestock.training.demand.recipe import Model
from forestock.training.demand.smoothing import SELLING_BOUNDS, Smoothing, selling_class
from forestock.training.demand.tabular import FEWEST_ROWS, Regressor, TabularModel, can_learn_from
from forestock.training.demand.trials import HeldBack, hold_back
from forestock.training.demand.trust import Trust
from forestock.training.demand.uncertainty import Uncertainty

PROMOTED = len(SELLING_BOUNDS) + 1
"""The segment of rows with a price move or a promotion, now or lately. Smoothing sees neither."""
MANY_SERIES = 10_000
"""From here on, one LightGBM has data enough, and a second is not worth its time."""
EVEN_SERIES = 400
"""With so many series, smoothing and the trees start with equal weights."""
PULL = 0.05
"""Towards the starting weights, for each row: rows overlap, so one backtest is a noisy judge."""


@dataclass(frozen=True)
class Blend:
    candidates: tuple[Regressor, ...]
    """With none, the baseline stands as it is."""
    weights: Floats
    """Axes (segment, candidate)."""

    def predict(self, inputs: Floats, /) -> Floats:
        if not self.candidates:
            return np.ones(len(inputs))
        return np.asarray((self._ratios(inputs) * self.weights[_segments(inputs)]).sum(axis=1))

    def reweighed(self, held_back: Examples) -> "Blend":
        """The weights with the least squared error on rows that no candidate has seen."""
        if not self.candidates or len(held_back.target) < FEWEST_ROWS:
            return self
        ratios, segments = self._ratios(held_back.inputs), _segments(held_back.inputs)
        scale = np.sqrt(held_back.weight / np.maximum(ratios.mean(axis=1), 0.2))
        errors = (ratios - held_back.target[:, None]) * scale[:, None]
        weights = [
            _least_error_mix(errors[segments == segment], prior)
            for segment, prior in enumerate(self.weights)
        ]
        return replace(self, weights=np.array(weights))

    def _ratios(self, inputs: Floats) -> Floats:
        return np.column_stack([candidate.predict(inputs) for candidate in self.candidates])


@dataclass(frozen=True, kw_only=True)
class Auto(LightGBM):
    """Its parameters are those of the LightGBM among its candidates."""

    name: ClassVar[str] = "auto"

    def fit(self, history: Panel, features: Features) -> Model:
        return self.fit_calibrated(history, features)[0]

    def fit_calibrated(self, history: Panel, features: Features) -> tuple[Model, Uncertainty]:
        large = history.width >= MANY_SERIES
        held = hold_back(history, features, self.horizon, self.seed)
        if held is None:
            return self._blend(history, features, large), Uncertainty.fit(history, [], self.seed)
        # Asked for together, they take one pass over the history, and no thread has to ask again.
        origins = training_origins(history) + training_origins(held.past) + held.origins
        features(sorted({*origins, history.periods}))
        final, tried = side_by_side(
            partial(self._blend, history, features, large),
            partial(self._tried, history, held, large),
            uneven=large,
        )
        weights, uncertainty = tried
        return replace(final, regressor=replace(final.regressor, weights=weights)), uncertainty

    def _tried(self, history: Panel, held: HeldBack, large: bool) -> tuple[Floats, Uncertainty]:
        """The weights that a quick fit earns on the held-back periods, and its errors there."""
        quick = replace(self, effort=self.effort * (0.2 if large else 0.4))
        early = quick._blend(held.past, held.features, large)
        unseen = early.design.examples(
            held.history, held.features, 60_000, self.seed, held.origins[0]
        )
        blend = early.regressor.reweighed(unseen)
        trials = held.trials(replace(early, regressor=blend))
        return blend.weights, Uncertainty.fit(history, trials, self.seed)

    def _blend(self, history: Panel, features: Features, large: bool) -> TabularModel[Blend]:
        design = Design.fit(history, self.horizon)
        count = round(self.rows * self.effort * (1 if large else 0.3))
        examples = design.examples(history, features, count, self.seed)
        boosters = [self] if large else self._small_pair()
        candidates: tuple[Regressor, ...] = ()
        if can_learn_from(examples):
            learned = (recipe.learn(examples) for recipe in boosters)
            candidates = (Smoothing.learn(examples, self.horizon), *learned)
        # Trees need many series to tell a rule from one series' story.
        share = EVEN_SERIES / (EVEN_SERIES + history.width)
        smoothing = np.append(np.full(PROMOTED, share), 0)
        weights = np.column_stack([smoothing, *[(1 - smoothing) / len(boosters)] * len(boosters)])
        return TabularModel(design, Blend(candidates, weights), Trust.earned(history, examples))

    def _small_pair(self) -> list["Auto"]:
        """Two unlike boosters of about half the size: on few series, more teaches nothing."""
        half = replace(
            self,
            trees=max(round(0.6 * self.trees), 1),
            leaves=max(self.leaves // 2, 2),
            learning_rate=1.875 * self.learning_rate,
        )
        return [half, replace(half, random_splits=True, seed=self.seed + 1)]


def _segments(inputs: Floats) -> Ints:
    moves = np.column_stack([column(inputs, name) for name in ("price_to_usual", "price_was")])
    promoted = (np.abs(moves - 1) > 0.05).any(axis=1)
    promotions = inputs[:, len(COLUMNS) :]
    promoted |= (promotions[:, ::2] != 0).any(axis=1)
    return np.where(promoted, PROMOTED, selling_class(inputs))


def _least_error_mix(errors: Floats, prior: Floats) -> Floats:
    """Weights that are not negative and sum to one, pulled towards `prior`."""
    if len(errors) < FEWEST_ROWS:
        return prior
    size = np.sqrt((errors**2).mean()) + 1e-9
    pull = np.sqrt(3 + PULL * len(errors)) * np.eye(len(prior))
    sum_to_one = np.full(len(prior), 100 * np.sqrt(len(errors)))
    system = np.vstack([errors / size, pull, sum_to_one])
    wanted = np.concatenate([np.zeros(len(errors)), pull @ prior, sum_to_one[:1]])
    weights = optimize.nnls(system, wanted)[0]
    return np.asarray(weights / weights.sum())
