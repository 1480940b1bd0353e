"""Turn any model's means into distributions, from its errors at held-back origins.

Three small log-linear models, each fitted by maximum likelihood, give the chance of a sale, the
spread of its size, and the uncertainty of the series' level. Each starts from what the series'
own history suggests, and moves from there as far as the held-back errors justify.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from forestock.core.arrays import Flags, Floats
from forestock.core.distribution import TINY, Distribution
from forestock.core.forecast import Forecast
from forestock.core.panel import Panel
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.evidence import Evidence, Terms
from forestock.training.demand.trials import Trial

MOST_CELLS = 8_000
"""Of each trial, for the sizes; three times as many for the chance."""
PRIOR_STRENGTH = 10.0
"""Observations' worth of belief that a starting guess needs no correction."""
SCORE_BOUNDS = (-15, 3)
FREAK_SIZES = 0.001
FREAK_TOTALS = 0.05
"""The shares of outcomes that are put down to surprise, and so do not widen every forecast."""


@dataclass(frozen=True)
class Calibrator:
    """Coefficients for the terms of `Evidence`. None leaves a starting guess as it is."""

    rate: Floats | None = None
    spread: Floats | None = None
    level: Floats | None = None

    @classmethod
    def fit(cls, trials: Sequence[Trial], seed: int) -> "Calibrator":
        calibrator, rng = cls(), np.random.default_rng(seed)
        if not trials:
            return calibrator
        cases = [(Evidence(t.history, t.features, t.mean), t.actual) for t in trials]
        calibrator = replace(calibrator, rate=_fit_rate(cases, rng))
        calibrator = replace(calibrator, spread=calibrator._fit_spread(cases, rng))
        return replace(calibrator, level=calibrator._fit_level(cases))

    def forecast(self, history: Panel, features: Features, mean: Floats) -> Forecast:
        return self._forecast(Evidence(history, features, mean))

    def _forecast(self, evidence: Evidence) -> Forecast:
        history, mean = evidence.history, evidence.mean
        chance = self._chance(evidence)
        spread = _apply(self.spread, evidence.of_spread(chance))
        variance = _variance(mean, chance, spread, evidence.whole)
        level = _capped(_apply(self.level, evidence.of_level()), _most_level(mean, variance))
        return Forecast(
            series=history.series,
            calendar=history.calendar.starting_at(history.periods),
            mean=mean,
            variance=variance.astype(np.float32),
            chance=chance.astype(np.float32),
            level_variance=level.astype(np.float32),
            whole=evidence.whole,
        )

    def _chance(self, evidence: Evidence) -> Floats:
        mean = evidence.mean
        chance = -np.expm1(-_apply(self.rate, evidence.of_rate()))
        # A sale of whole units is at least one, so it cannot be likelier than the mean is large.
        return np.where(evidence.whole, np.minimum(chance, 0.98 * mean), chance * (mean > 0))

    def _fit_spread(
        self, cases: Sequence[tuple[Evidence, Floats]], rng: np.random.Generator
    ) -> Floats:
        tables = []
        for evidence, actual in cases:
            chance = self._chance(evidence)
            columns = [actual, evidence.mean, chance, evidence.whole, *evidence.of_spread(chance)]
            tables.append(_draw(columns, (actual > 0) & (evidence.mean > 0), MOST_CELLS, rng))
        table = np.vstack(tables)
        actual, mean, chance, whole = table[:, 0], table[:, 1], table[:, 2], table[:, 3] > 0

        def sizes(spread: Floats) -> Distribution:
            return Distribution(mean, _variance(mean, chance, spread, whole), chance, whole)

        surprise = sizes(np.full(len(table), 4.0)).log_likelihood(actual) + np.log(FREAK_SIZES)
        return _maximise(
            lambda spread: np.logaddexp(sizes(spread).log_likelihood(actual), surprise),
            table[:, 4:],
        )

    def _fit_level(self, cases: Sequence[tuple[Evidence, Floats]]) -> Floats:
        """From each series' total over each trial, without the periods that are unknown."""
        forecasts = [self._forecast(seen).scaled(~np.isnan(actual)) for seen, actual in cases]
        joined = Forecast.joined(forecasts)
        actual = np.concatenate([np.nansum(actual, axis=0) for _, actual in cases])
        most = _most_level(joined.mean, joined.variance)

        def totals(level: Floats) -> Distribution:
            return replace(joined, level_variance=_capped(level, most)).overall

        usual = totals(most)
        wild = replace(usual, variance=usual.variance + usual.mean**2, chance=0.8 * usual.chance)
        surprise = wild.log_likelihood(actual) + np.log(FREAK_TOTALS)
        terms = [np.column_stack(np.broadcast_arrays(*seen.of_level())) for seen, _ in cases]
        return _maximise(
            lambda level: np.logaddexp(totals(level).log_likelihood(actual), surprise),
            np.vstack(terms),
            rounds=8,
        )


def _fit_rate(cases: Sequence[tuple[Evidence, Floats]], rng: np.random.Generator) -> Floats:
    table = np.vstack(
        [
            _draw([actual, *seen.of_rate()], (actual >= 0) & (seen.mean > 0), 3 * MOST_CELLS, rng)
            for seen, actual in cases
        ]
    )
    sold = table[:, 0] > 0
    return _maximise(
        lambda rate: np.log(np.where(sold, -np.expm1(-rate), np.exp(-rate)) + 1e-5), table[:, 1:]
    )


def _draw(
    columns: Sequence[Floats | Flags | float], usable: Flags, most: int, rng: np.random.Generator
) -> Floats:
    """A row of the columns' values for each of some usable (step, series) cells."""
    cells = np.unravel_index(rng.permutation(np.flatnonzero(usable))[:most], usable.shape)
    values = [np.broadcast_to(column, usable.shape)[cells] for column in columns]
    return np.column_stack(values).astype(np.float64)


def _variance(mean: Floats, chance: Floats, spread: Floats, whole: Flags) -> Floats:
    size = mean.astype(np.float64) / np.maximum(chance, TINY)
    of_size = whole * np.maximum(size - 1, 0) + spread * size**2
    return np.asarray(chance * (of_size + (1 - chance) * size**2))


def _most_level(mean: Floats, variance: Floats) -> Floats:
    """The level cannot be more uncertain than the periods that it is part of."""
    squares = np.square(mean, dtype=np.float64).sum(axis=0)
    return np.asarray(variance.sum(axis=0) / np.maximum(squares, TINY))


def _capped(level: Floats, most: Floats) -> Floats:
    """The smaller of the two, smoothly."""
    return np.asarray(level * most / np.sqrt(level**2 + most**2 + TINY))


def _apply(coefficients: Floats | None, terms: Terms) -> Floats:
    score = np.asarray(terms[0])
    if coefficients is not None:
        for coefficient, term in zip(coefficients.tolist(), terms[1:], strict=True):
            score = score + coefficient * term
    return np.asarray(np.exp(score.clip(*SCORE_BOUNDS)))


def _maximise(
    log_likelihood: Callable[[Floats], Floats], terms: Floats, rounds: int = 20
) -> Floats:
    """The coefficients that best explain each row's outcome, given its rate or variance."""
    guess, columns = terms[:, 0].astype(np.float64), terms[:, 1:].astype(np.float64)
    # In whitened coordinates the search needs only a few rounds.
    ridge = PRIOR_STRENGTH * np.eye(columns.shape[1])
    whiten = np.linalg.inv(np.linalg.cholesky(0.3 * columns.T @ columns + ridge)).T

    def loss(position: Floats) -> tuple[float, Floats]:
        coefficients = whiten @ position
        value = np.exp(np.clip(guess + columns @ coefficients, *SCORE_BOUNDS))
        here = log_likelihood(value)
        slope = (log_likelihood(value * 1.001) - here) / np.log(1.001)
        penalty = ridge @ coefficients
        return coefficients @ penalty / 2 - here.sum(), whiten.T @ (penalty - columns.T @ slope)

    start, options = np.zeros(columns.shape[1]), {"maxfun": rounds, "ftol": 1e-5}
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(whiten @ best.x)
