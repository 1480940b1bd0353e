"""A forecast does not depend on how the series are partitioned."""

from dataclasses import replace

import numpy as np
import pytest
from support.shops import cells, tangled_chain

from forestock.core import panel
from forestock.feature_repo.demand import compute_features
from forestock.feature_repo.snapshots import in_memory
from forestock.training.demand import local
from forestock.training.demand.catalogue import recipe_named
from forestock.training.demand.forecaster import train

HISTORY = tangled_chain()


def test_features_pool_and_inherit_across_partitions(monkeypatch):
    at_once = compute_features(HISTORY, [30, 100, 140])
    monkeypatch.setattr(panel, "PARTITION_SERIES", 7)
    np.testing.assert_array_equal(compute_features(HISTORY, [30, 100, 140]), at_once)


@pytest.mark.parametrize("name", ["auto", "moving-average", "timing"])
def test_promotions_newcomers_and_labels_come_out_the_same(name, monkeypatch):
    features = in_memory(HISTORY)
    forecaster = train(recipe_named(name, horizon=14, effort=0.2), HISTORY, features)
    at_once = forecaster.forecast(HISTORY, features, 14).to_frame()
    monkeypatch.setattr(panel, "PARTITION_SERIES", 4)  # One item, which a promotion reaches whole.
    assert forecaster.forecast(HISTORY, features, 14).to_frame().equals(at_once)


def test_a_slow_model_gets_the_same_from_several_processes(monkeypatch):
    recipe, features = recipe_named("tsb", horizon=7), in_memory(HISTORY)
    at_once = recipe.means(HISTORY, features, 7)
    monkeypatch.setattr(local, "PARTITION_SECONDS", 50 * recipe.seconds_per_series)
    np.testing.assert_array_equal(recipe.means(HISTORY, features, 7), at_once)


def test_a_series_with_no_history_falls_back_on_its_own_peers():
    unseen = cells(HISTORY, sku="30", location="N")
    demand = np.where(cells(HISTORY, department="a"), 50, 1).astype(np.float32)
    history = replace(
        HISTORY, demand=np.where(unseen, np.float32("nan"), demand), predecessors=None
    )
    history = replace(history, plans=replace(history.plans, on_sale=None))
    mean = recipe_named("moving-average", horizon=1).means(history, in_memory(history), 1)
    assert mean[0, unseen[0]] == pytest.approx([50], rel=1e-4)
