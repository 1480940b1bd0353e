import numpy as np
import pytest
from scipy import stats

from forestock.core.settings.promotion import PromotionSettings
from forestock.training.registry.checks import Gain, beats_champion, matches_champion
from forestock.training.registry.contest import Trial

RULES = PromotionSettings()
LOSS = np.random.default_rng(0).gamma(2, size=200)


def failures(trial, champion):
    return [check.reason for check in beats_champion(trial, champion, RULES) if not check.passed]


def test_noise_is_the_margin_of_a_paired_t_test():
    loss = LOSS * np.random.default_rng(1).normal(0.97, 0.3, 200)
    gain = Gain.of(loss, LOSS, 0.95)
    lowest = stats.ttest_rel(LOSS, loss, alternative="greater").confidence_interval(0.95).low
    assert gain.share - gain.noise == pytest.approx(lowest / LOSS.mean())


def test_equally_good_recipes_seldom_displace_each_other():
    rng = np.random.default_rng(2)
    pairs = ([Trial(rng.gamma(2, size=50), 0, 0) for _ in range(2)] for _ in range(400))
    assert np.mean([not failures(*pair) for pair in pairs]) < 0.08


def test_a_win_overall_does_not_excuse_an_important_segment():
    fresh = np.arange(200) < 40
    trial = Trial(LOSS * np.where(fresh, 1.2, 0.7), 0, 0, {"category fresh": fresh})
    [reason] = failures(trial, Trial(LOSS, 0, 0))
    assert "category fresh (20.0% higher)" in reason


def test_a_win_overall_does_not_excuse_worse_calibration():
    [reason] = failures(Trial(LOSS * 0.8, 0, 0.15), Trial(LOSS, 0, 0.02))
    assert "off by 15.0%" in reason


def test_a_loss_that_is_not_a_number_never_wins():
    assert failures(Trial(LOSS * np.nan, 0, 0), Trial(LOSS, 0, 0))


@pytest.mark.parametrize("series", [1, 200])
def test_a_refit_that_blows_up_on_one_series_is_not_excused_as_noise(series):
    champion, refit = LOSS[:series], LOSS[:series].copy()
    refit[0] *= 10_000
    assert not matches_champion(Trial(refit, 0, 0), Trial(champion, 0, 0), RULES).passed
