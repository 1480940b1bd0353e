"""Global models that learn from the design's rows how demand will differ from its baseline."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, Protocol, TypeVar

import numpy as np
from pydantic import PositiveInt

from forestock.core.arrays import Floats
from forestock.core.panel import Panel
from forestock.core.plans import Schedule
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.baselines import with_fallback
from forestock.training.demand.design import Design, Examples
from forestock.training.demand.recipe import Model, Prediction, Recipe
from forestock.training.demand.trust import Trust

FEWEST_ROWS = 100
"""With fewer training rows than this, every series gets the fallback."""


def can_learn_from(examples: Examples) -> bool:
    return len(examples.target) >= FEWEST_ROWS and bool(examples.target.any())


class Regressor(Protocol):
    def predict(self, inputs: Floats, /) -> Floats: ...


R = TypeVar("R", bound=Regressor | None)


@dataclass(frozen=True, kw_only=True)
class Tabular(Recipe):
    seconds_per_row: ClassVar[float]
    rows: PositiveInt = 300_000
    """The most training rows to draw."""

    @abstractmethod
    def learn(self, examples: Examples) -> Regressor:
        """A picklable regressor of the target's mean."""

    def fit(self, history: Panel, features: Features) -> Model:
        design = Design.fit(history, self.horizon)
        examples = design.examples(history, features, round(self.rows * self.effort), self.seed)
        if not can_learn_from(examples):
            return TabularModel(design, None, Trust())
        return TabularModel(design, self.learn(examples), Trust.earned(history, examples))

    def expected_seconds(self, history: Panel) -> float:
        most_rows = history.demand.size * min(self.horizon, 8)
        return self.seconds_per_row * min(self.rows * self.effort, most_rows)


@dataclass(frozen=True)
class TabularModel(Model, Generic[R]):
    design: Design
    regressor: R
    trust: Trust

    def predict(self, history: Panel, features: Features, horizon: int) -> Prediction:
        if self.regressor is None:
            return with_fallback(np.full((horizon, history.width), np.nan), history, features)
        rows = self.design.future_rows(history, features, horizon)
        ratio = self.trust.temper(self.regressor.predict(rows.inputs), rows.inputs)
        return with_fallback(rows.spread(ratio), history, features)

    def season(self, history: Panel, periods: int) -> Schedule | None:
        return self.design.seasons.parts(history, periods)["season"]
