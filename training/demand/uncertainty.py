"""What a recipe's trials teach about its errors."""

from collections.abc import Sequence
from typing import NamedTuple

from forestock.core.panel import Panel
from forestock.training.demand.calibration import Calibrator
from forestock.training.demand.dependence import Dependence
from forestock.training.demand.trials import Trial


class Uncertainty(NamedTuple):
    calibrator: Calibrator
    dependence: Dependence

    @classmethod
    def fit(cls, history: Panel, trials: Sequence[Trial], seed: int) -> "Uncertainty":
        return cls(Calibrator.fit(trials, seed), Dependence.fit(history, trials))
