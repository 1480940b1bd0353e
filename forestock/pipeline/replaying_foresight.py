"""The forecasts and obsolescence that a replay's policies would have had at each review."""

from functools import cached_property
from math import ceil

import pandas as pd

from forestock.core.forecast import Forecast
from forestock.core.settings.root import Settings
from forestock.data.descriptions import describe
from forestock.feature_repo.snapshots import Features, in_memory
from forestock.planning.simulation.stage import Stage, known_on, unannounced
from forestock.planning.situation import days_to_plan
from forestock.training.demand.catalogue import recipe_named
from forestock.training.demand.forecaster import Forecaster, train
from forestock.training.obsolescence.model import learn_outlook

REFIT_DAYS = 91
OUTLOOK_DAYS = 28


class Foresight:
    """Forecasts anew at every origin, with a model that is refitted each quarter."""

    def __init__(self, stage: Stage, settings: Settings, model: str | None = None) -> None:
        self.stage, self.settings = stage, settings.model_copy(update={"planning": stage.settings})
        history, start = stage.history, stage.start
        days = days_to_plan(
            history.series, known_on(stage.tables, start), self.settings, start, start
        )
        model, horizon = model or settings.forecast.model, ceil(days / history.frequency.days)
        parameters = settings.forecast.parameters_of(model) | {"horizon": horizon}
        self._recipe = recipe_named(model, **parameters)
        described = describe(history.series, stage.tables)
        self._launches = described.reindex(columns=["launch"])["launch"]
        self._forecasters: dict[int, Forecaster] = {}
        self._forecasts: dict[int, Forecast] = {}
        self._outlooks: dict[int, pd.DataFrame] = {}

    def forecast(self, origin: int) -> Forecast:
        """Kept only where there are price tiers, as only then does a second policy ask for it."""
        if origin in self._forecasts:
            return self._forecasts[origin]
        history = self.stage.history.until(origin)
        forecaster = self._forecaster(self._latest(origin, REFIT_DAYS))
        forecast = forecaster.forecast(history, self._features, self._recipe.horizon)
        # A series that had neither sold nor a launch date was not yet known to exist.
        known = (~pd.isna(history.demand)).any(axis=0) | self._launches.notna().to_numpy()
        forecast = forecast if known.all() else forecast.scaled(known)
        if self.stage.tables.price_tiers is not None:
            self._forecasts[origin] = forecast
        return forecast

    def outlook(self, origin: int) -> pd.DataFrame | None:
        stage, origin = self.stage, self._latest(origin, OUTLOOK_DAYS)
        if stage.tables.price_tiers is not None and origin not in self._outlooks:
            history = stage.history.until(origin)
            tables = unannounced(stage.tables, history.next_day)
            self._outlooks[origin] = learn_outlook(history, tables, self.settings.bulk)
        return self._outlooks.get(origin)

    @cached_property
    def _features(self) -> Features:
        """One pass through the history serves every review: a snapshot sees no later period."""
        features = in_memory(self.stage.history)
        features([self.stage.origin_of(day) for day in self.stage.review_days.tolist()])
        return features

    def _forecaster(self, origin: int) -> Forecaster:
        if origin not in self._forecasters:
            history = self.stage.history.until(origin)
            self._forecasters[origin] = train(self._recipe, history, self._features)
        return self._forecasters[origin]

    def _latest(self, origin: int, every_days: int) -> int:
        """The last origin on a grid that begins with the replay."""
        step = max(round(every_days / self.stage.history.frequency.days), 1)
        return origin - (origin - self.stage.origin) % step
