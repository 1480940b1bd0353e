"""A fitted model and its calibrator: what is trained, registered and scored."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from forestock.core.forecast import Forecast
from forestock.core.panel import Panel
from forestock.core.progress import progress
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.calibration import Calibrator
from forestock.training.demand.dependence import Dependence
from forestock.training.demand.leakage import refuse_leaks
from forestock.training.demand.partitions import by_partition
from forestock.training.demand.recipe import Model, Recipe, announce_if_slow

log = logging.getLogger(__name__)

FALLBACK = "fallback"


@dataclass(frozen=True)
class Forecaster:
    recipe: Recipe
    model: Model
    calibrator: Calibrator
    dependence: Dependence

    def forecast(self, history: Panel, features: Features, horizon: int) -> Forecast:
        """The distribution of demand after `history`; zero while closed or not on sale."""
        work = partial(self._forecast, horizon=horizon)
        parts = by_partition(work, history, features, self.model.partition_series)
        forecast = Forecast.joined(parts)
        if "model" in forecast.series:  # The partitions with no fallback have no such label.
            forecast = replace(forecast, series=forecast.series.fillna({"model": self.recipe.name}))
        return forecast

    def _forecast(self, history: Panel, features: Features, horizon: int) -> Forecast:
        prediction = self.model.predict(history, features, horizon)
        forecast = self.calibrator.forecast(history, features, prediction.mean)
        if history.plans.on_sale is not None:
            periods = history.periods + np.arange(horizon)
            forecast = forecast.scaled(history.plans.on_sale.at(periods))
        if prediction.labels is not None:
            forecast = replace(forecast, series=forecast.series.join(prediction.labels))
        if prediction.fallback is not None and prediction.fallback.any():
            labels = np.where(prediction.fallback, FALLBACK, self.recipe.name)
            forecast = replace(forecast, series=forecast.series.assign(model=labels))
        return forecast


def report_fallbacks(forecast: Forecast) -> None:
    """Say how many series the model could not fit. Trial forecasts need no such notice."""
    if "model" in forecast.series:
        log.warning(
            "The model could not be fitted to %d series. They get a plain average, "
            'marked in the forecast\'s column "model".',
            (forecast.series["model"] == FALLBACK).sum(),
        )


def train(recipe: Recipe, history: Panel, features: Features) -> Forecaster:
    """Fit the recipe to the whole history, and its calibrator to held-back origins."""
    refuse_leaks(history)
    announce_if_slow(recipe.name, recipe.expected_seconds(history))
    with progress(f"Training {recipe.name}"):
        model, uncertainty = recipe.fit_calibrated(history, features)
    return Forecaster(recipe, model, *uncertainty)
