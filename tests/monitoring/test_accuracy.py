from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from support.panels import simulated_rates
from support.shops import chain, poisson_forecast, scaled

from forestock.core.frequency import Frequency
from forestock.feature_repo.snapshots import in_memory
from forestock.monitoring.accuracy import Check, checks, decay, score, summary
from forestock.training.demand.baselines import SeasonalNaive

SHOPS = chain()
RATES = simulated_rates(200, 240)
LAST_DAY = SHOPS.next_day - timedelta(1)


def scores_of(panel, days, rates=lambda origin: RATES, override=None, longest=1):
    run_days = [panel.next_day - timedelta(ago) for ago in range(1, days + 1)]
    rows = []
    for check in checks(panel, run_days, longest):
        origin = int(panel.calendar.periods_of(check.made_on))
        forecast = poisson_forecast(panel, origin, rates(origin))
        final = None if override is None else forecast.scaled(override)
        rows.append(score(panel, check, forecast, final, panel.attributes))
    return pd.concat(rows)


def test_each_horizon_is_scored_from_the_run_that_far_back():
    daily = [LAST_DAY - timedelta(ago) for ago in range(40)]
    latest = [check for check in checks(SHOPS, daily, 28) if check.period == 139]
    leads = [(check.horizon, (LAST_DAY - check.made_on).days + 1) for check in latest]
    assert leads == [(1, 1), (7, 7), (14, 14), (28, 28)]


def test_one_run_is_scored_on_every_day_that_it_forecast_and_no_other():
    found = list(checks(SHOPS, [SHOPS.calendar.first_day(120)], 10))
    assert [check.period for check in found] == list(range(120, 130))
    assert [check.horizon for check in found] == [1, *[7] * 6, *[10] * 3]


def test_a_monthly_forecast_is_scored_from_the_last_run_of_its_month():
    panel = chain(14, Frequency.MONTHLY)
    (check,) = checks(panel, [date(2025, 2, 1), date(2025, 2, 20)], 12)
    assert (check.period, check.horizon, check.made_on) == (13, 1, date(2025, 2, 20))


def test_only_a_corrected_period_gets_another_checksum():
    run_days = [LAST_DAY - timedelta(1), LAST_DAY]
    corrected = scaled(SHOPS, 2, 1, sku="59")
    pairs = zip(checks(SHOPS, run_days, 1), checks(corrected, run_days, 1), strict=True)
    assert [before == after for before, after in pairs] == [True, False]


def test_figures_match_a_direct_calculation_and_skip_unknown_sales():
    panel = scaled(SHOPS, np.nan, 1, location="N")
    override = np.where(panel.attributes["department"] == "a", 2, 1)
    scores = scores_of(panel, 1, override=override)
    actual, mean = panel.demand[139], RATES[139]

    def wape(forecast):
        return np.nansum(np.abs(forecast - actual)) / np.nansum(actual)

    expected = {
        "horizon": 1,
        "forecasts": 180,
        "wape": wape(mean),
        "bias": np.nansum(mean - actual) / np.nansum(actual),
        "model_value_added": wape(panel.demand[132]) - wape(mean),
        "override_value_added": wape(mean) - wape(mean * override),
    }
    assert dict(summary(scores).iloc[0][list(expected)]) == pytest.approx(expected, abs=1e-4)
    harm = summary(scores, "department").set_index("department")["override_value_added"]
    assert harm["a"] < -0.3
    assert (harm.drop("a") == 0).all()
    assert list(summary(scores, "overridden")["forecasts"]) == [150, 30]


def test_a_stored_forecast_is_matched_by_name_after_the_assortment_changes():
    (check,) = checks(SHOPS, [LAST_DAY], 1)
    forecast = poisson_forecast(SHOPS, 139, RATES)
    fewer = SHOPS.take(np.arange(40, 240))
    matched = score(fewer, check, forecast.take(np.arange(200)[::-1]), None, fewer.attributes)
    common = SHOPS.take(np.arange(40, 200))
    direct = score(common, check, forecast.take(np.arange(40, 200)), None, common.attributes)
    pd.testing.assert_frame_equal(matched, direct)


def test_a_true_forecast_keeps_its_promise_and_does_not_decay():
    scores = scores_of(SHOPS, 14)
    (row,) = summary(scores).itertuples()
    assert row.coverage == pytest.approx(row.promised_coverage, abs=0.02)
    assert list(decay(scores, SHOPS, 0.2)) == []


@pytest.mark.parametrize(
    ("wrong", "days", "expected"),
    [(0.75, 7, "bias"), (np.resize([0.4, 1.6], 240), 7, "error"), (0.3, 3, None)],
)
def test_decay_must_last_a_whole_week(wrong, days, expected):
    scores = scores_of(SHOPS, 14, lambda origin: RATES * (wrong if origin >= 140 - days else 1))
    assert next((symptom.where for symptom in decay(scores, SHOPS, 0.2)), None) == expected


def test_a_forecast_of_another_frequency_is_not_scored():
    (check,) = checks(SHOPS, [LAST_DAY], 1)
    forecast = poisson_forecast(SHOPS, 139, RATES)
    weekly = replace(forecast, calendar=replace(forecast.calendar, frequency=Frequency.WEEKLY))
    assert score(SHOPS, check, weekly, None, SHOPS.attributes).empty


@pytest.mark.parametrize("step", [0, 3, 9])
def test_the_naive_error_is_the_naive_models_whatever_the_gaps(step):
    origin, demand = 125, SHOPS.demand.copy()
    demand[np.random.default_rng(0).random(demand.shape) < 0.3] = np.nan
    demand[:origin, :20] = np.nan
    panel = replace(SHOPS, demand=demand)
    check = Check(origin + step, step + 1, panel.calendar.first_day(origin), 0)
    rows = score(panel, check, poisson_forecast(panel, origin, RATES), None, panel.attributes)
    past = panel.until(origin)
    naive = SeasonalNaive(horizon=step + 1).predict(past, in_memory(past), step + 1).mean[step]
    expected = np.nansum(np.abs(naive - demand[origin + step]))
    assert rows.query("dimension == 'all'")["naive_absolute_error"].item() == pytest.approx(
        expected
    )
