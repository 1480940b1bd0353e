"""The one interface of demand models: a recipe is fitted, and the result predicts means."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from forestock.core.arrays import Flags, Floats
from forestock.core.panel import Panel
from forestock.core.plans import Schedule
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.partitions import by_partition
from forestock.training.demand.trials import TRIAL_SERIES, hold_back
from forestock.training.demand.uncertainty import Uncertainty
from forestock.training.search import Range

log = logging.getLogger(__name__)

TRIAL_EFFORT = 0.2
SLOW_SECONDS = 60
"""Work that is expected to take longer says so first."""
SLOW_TRIAL_SERIES = 300


@dataclass(frozen=True)
class Prediction:
    mean: Floats
    """Expected units if the item is on sale, finite and not negative. Axes (step, series)."""
    fallback: Flags | None = None
    """The series that the model could not fit, and forecast with a plain average instead."""
    labels: pd.DataFrame | None = None
    """Further columns for the export, with one row per series."""


class Model(ABC):
    """A fitted model. It is immutable and can be pickled."""

    @abstractmethod
    def predict(self, history: Panel, features: Features, horizon: int) -> Prediction:
        """Forecast from the end of `history`.

        That history may be longer than the one fitted, and hold other series. The horizon may
        be longer than the recipe's. A series' forecast may depend on other series only through
        its features, since it must come out the same in any partition.
        """

    @property
    def partition_series(self) -> int | None:
        """The most series in a partition, for a model that takes long over each."""
        return None

    def means(self, history: Panel, features: Features, horizon: int) -> Floats:
        """Those of `predict`, worked out by partition."""
        work = partial(self.predict, horizon=horizon)
        parts = by_partition(work, history, features, self.partition_series)
        return np.hstack([part.mean for part in parts])

    def season(self, history: Panel, periods: int) -> Schedule | None:
        """The factor for weekday and time of year in each period, if the model keeps it apart."""
        return None


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """How to fit a model. Its fields are plain values, so that the registry can record them."""

    name: ClassVar[str]
    tunable: ClassVar[Mapping[str, Range]] = {}
    """The fields that tuning may set."""
    horizon: PositiveInt
    seed: NonNegativeInt = 0
    effort: Annotated[float, Field(gt=0, le=10)] = 1.0
    """The share of its usual budget of rows and rounds to spend. Trial fits get less."""

    @abstractmethod
    def fit(self, history: Panel, features: Features) -> Model:
        """Learn from `history`, asking `features` for no origin after its end."""

    def fit_calibrated(self, history: Panel, features: Features) -> tuple[Model, Uncertainty]:
        """The fitted model, and the errors of a quick fit that has not seen the latest periods."""
        model = self.fit(history, features)
        slow = self.expected_seconds(history) > SLOW_SECONDS
        width = SLOW_TRIAL_SERIES if slow else TRIAL_SERIES
        held = hold_back(history, features, self.horizon, self.seed, width)
        quick = replace(self, effort=self.effort * TRIAL_EFFORT)
        trials = held.trials(quick.fit(held.past, held.features)) if held else []
        return model, Uncertainty.fit(history, trials, self.seed)

    def expected_seconds(self, history: Panel) -> float:
        """A rough time to fit and predict on two cores, so that a slow choice can say so."""
        return 0.0


def announce_if_slow(work: str, seconds: float) -> None:
    if seconds > SLOW_SECONDS:
        log.info("%s will take about %d minutes.", work, round(seconds / 60))
