"""The comparisons that the gate makes between trials."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from forestock.core.arrays import Floats
from forestock.core.settings.promotion import PromotionSettings
from forestock.training.registry.contest import Trial

LARGEST_CHANCE_RISE = 0.5
"""A rise in one unit alone has a t of 1 whatever its size, so noise cannot excuse every rise."""


@dataclass(frozen=True)
class Check:
    passed: bool
    reason: str


@dataclass(frozen=True)
class Gain:
    """The share of a rival's loss that is saved, and how much of that could be noise."""

    share: float
    noise: float

    @classmethod
    def of(cls, loss: Floats, rival: Floats, confidence: float) -> "Gain":
        """A one-sided paired t-test over the units."""
        saved = (np.asarray(rival, dtype=np.float64) - loss) / max(np.abs(rival).mean(), 1e-12)
        if len(saved) < 2:
            return cls(float(saved.mean()), np.inf)
        error = saved.std(ddof=1) / np.sqrt(len(saved))
        return cls(float(saved.mean()), float(special.stdtrit(len(saved) - 1, confidence) * error))

    def within(self, tolerance: float) -> bool:
        """Whether any rise in loss is small, or could be noise."""
        return -self.share <= max(tolerance, min(self.noise, LARGEST_CHANCE_RISE))

    def __str__(self) -> str:
        return f"{abs(self.share):.1%} {'lower' if self.share >= 0 else 'higher'}"


def beats_baseline(trial: Trial, baseline: Trial, rules: PromotionSettings) -> Check:
    gain = Gain.of(trial.loss, baseline.loss, rules.confidence)
    return Check(gain.share >= 0, f"Its loss is {gain} than the naive baseline's.")


def beats_champion(trial: Trial, champion: Trial, rules: PromotionSettings) -> list[Check]:
    """A new recipe must win by more than noise, and give up nothing else."""
    gain = Gain.of(trial.loss, champion.loss, rules.confidence)
    needed = max(gain.noise, rules.minimum_gain)
    wins = Check(
        gain.share > needed,
        f"Its loss is {gain} than the champion's; a win takes more than {needed:.1%}.",
    )
    unbiased = Check(
        abs(trial.bias) <= abs(champion.bias) + rules.bias_tolerance,
        f"Its bias is {trial.bias:+.1%}, and the champion's {champion.bias:+.1%}.",
    )
    calibrated = Check(
        trial.miscalibration <= champion.miscalibration + rules.calibration_tolerance,
        f"Its stated chances are off by {trial.miscalibration:.1%}, "
        f"and the champion's by {champion.miscalibration:.1%}.",
    )
    return [wins, unbiased, calibrated, _no_segment_suffers(trial, champion, rules)]


def matches_champion(refit: Trial, champion: Trial, rules: PromotionSettings) -> Check:
    """A refit need only be no worse."""
    gain = Gain.of(refit.loss, champion.loss, rules.confidence)
    return Check(
        gain.within(rules.loss_tolerance),
        f"On the newest periods, a refit's loss is {gain} than the stored champion's.",
    )


def _no_segment_suffers(trial: Trial, champion: Trial, rules: PromotionSettings) -> Check:
    gains = {
        name: Gain.of(trial.loss[units], champion.loss[units], rules.confidence)
        for name, units in trial.segments.items()
        if units.any()
    }
    worse = [
        f"{name} ({gain})" for name, gain in gains.items() if not gain.within(rules.loss_tolerance)
    ]
    if worse:
        return Check(False, f"Its loss is worse than the champion's on {', '.join(worse)}.")
    return Check(True, f"None of {len(gains)} important segments gets worse.")
