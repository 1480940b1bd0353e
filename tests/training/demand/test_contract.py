"""What every demand model promises, whatever its method."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from support.panels import panel_of

from forestock.core import panel
from forestock.core.forecast import QUANTILES
from forestock.core.frequency import Frequency
from forestock.feature_repo.snapshots import in_memory
from forestock.training.demand.catalogue import (
    MODEL_NAMES,
    recipe_from_dict,
    recipe_named,
    recipe_to_dict,
)
from forestock.training.demand.forecaster import train
from forestock.training.registry.demand import DemandContest
from forestock.training.registry.registry import Registry
from forestock.training.registry.versions import Lineage

HORIZON = 7
KINDS = ["steady", "sparse", "fractional", "gappy", "short", "single", "all zero", "unknown"]
LEVEL = 20


def awkward_demand(seed, periods=42):
    rng = np.random.default_rng(seed)
    age = np.arange(periods, 0, -1)
    steady, gappy, short = rng.poisson(LEVEL, (3, periods)).astype(float)
    gappy[(rng.random(periods) < 0.3) | (age <= 5)] = np.nan
    columns = {
        "steady": steady,
        "sparse": rng.poisson(4, periods) * (rng.random(periods) < 0.2),
        "fractional": rng.gamma(2, 0.2, periods) * (rng.random(periods) < 0.5),
        "gappy": gappy,
        "short": np.where(age <= 3, short, np.nan),
        "single": np.where(age == 9, 50, 0),
        "all zero": np.zeros(periods),
        "unknown": np.full(periods, np.nan),
    }
    return np.column_stack([columns[kind] for kind in KINDS])


HISTORY = panel_of(awkward_demand(seed=0))


def forecast_of(forecaster, history, horizon=HORIZON):
    return forecaster.forecast(history, in_memory(history), horizon)


def assert_usable(forecast, history, horizon=HORIZON):
    table = forecast.to_frame()
    quantiles = table[[f"q{level:g}" for level in QUANTILES]].to_numpy()
    values = np.column_stack([table["mean"], quantiles])
    assert len(table) == history.width * horizon
    assert np.isfinite(values).all()
    assert (values >= 0).all()
    assert (np.diff(quantiles) >= 0).all()


@pytest.fixture(scope="module", params=MODEL_NAMES)
def recipe(request):
    return recipe_named(request.param, horizon=HORIZON, seed=1)


@pytest.fixture(scope="module")
def forecaster(recipe):
    return train(recipe, HISTORY, in_memory(HISTORY))


@pytest.fixture(scope="module")
def forecast(forecaster):
    return forecast_of(forecaster, HISTORY)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    return Registry(f"sqlite:///{folder}/mlflow.sqlite", folder)


def test_short_empty_and_gappy_series_get_finite_ordered_quantiles(forecast):
    assert_usable(forecast, HISTORY)


def test_unknown_periods_are_not_taken_for_zero_demand(forecast):
    mean = dict(zip(KINDS, forecast.mean.mean(axis=0), strict=True))
    for kind in ("steady", "gappy"):
        assert mean[kind] == pytest.approx(LEVEL, rel=0.25), kind
    assert mean["short"] == pytest.approx(LEVEL, rel=0.5)
    assert mean["all zero"] < 0.5


def test_unseen_series_a_later_origin_and_a_longer_horizon_are_forecast(forecaster):
    later = panel_of(awkward_demand(seed=1, periods=50)[:, :0:-1])
    later = replace(later, series=later.series.assign(sku="new " + later.series["sku"]))
    assert_usable(forecast_of(forecaster, later, 3 * HORIZON), later, 3 * HORIZON)


@pytest.mark.parametrize(
    "history",
    [
        panel_of([[3.0]], Frequency.MONTHLY),
        panel_of([[0, 4], [np.nan, 0], [2, 1], [0, 0]], Frequency.WEEKLY),
        panel_of(np.zeros((30, 3))),
    ],
    ids=["one month", "four weeks", "no sales"],
)
def test_a_history_too_thin_to_learn_from_still_gets_a_forecast(recipe, history):
    assert_usable(forecast_of(train(recipe, history, in_memory(history)), history), history)


def test_the_same_seed_gives_the_same_forecast(recipe, forecast):
    again = forecast_of(train(recipe, HISTORY, in_memory(HISTORY)), HISTORY)
    assert again.to_frame().equals(forecast.to_frame())


def test_partitions_give_the_same_forecast(forecaster, forecast, monkeypatch):
    monkeypatch.setattr(panel, "PARTITION_SERIES", 3)
    by_partition = forecast_of(forecaster, HISTORY).to_frame()
    pd.testing.assert_frame_equal(by_partition, forecast.to_frame(), rtol=1e-4, atol=1e-5)


def test_a_model_loaded_from_mlflow_forecasts_as_before(registry, recipe, forecaster, forecast):
    contest = DemandContest(HISTORY, in_memory(HISTORY), HORIZON)
    version = registry.log(contest, recipe, forecaster, Lineage("test", date(2024, 3, 1)))
    loaded = registry.load(version).model
    assert loaded.recipe == recipe
    assert forecast_of(loaded, HISTORY).to_frame().equals(forecast.to_frame())


def test_a_recipe_survives_json(recipe):
    assert recipe_from_dict(json.loads(json.dumps(recipe_to_dict(recipe)))) == recipe
