"""Live forecasts for one series, from Feast's online store and the current champion."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats
from forestock.core.errors import InputError, WorkspaceError
from forestock.core.forecast import Forecast
from forestock.core.panel import Panel
from forestock.core.plans import Plans, Schedule
from forestock.feature_repo.demand import FEATURE_NAMES
from forestock.feature_repo.snapshots import Features
from forestock.pipeline.pinned import open_registry, open_store
from forestock.pipeline.workspace import Workspace
from forestock.planning.dated import NEVER, Dated
from forestock.planning.overrides import with_means
from forestock.planning.quantities import order_quantities
from forestock.planning.risk import project_risks
from forestock.planning.situation import Situation
from forestock.serving.web.view import View
from forestock.training.demand.drivers import drivers
from forestock.training.demand.forecaster import Forecaster
from forestock.training.registry.kind import Kind

if TYPE_CHECKING:
    from forestock.feature_repo.store import Store
    from forestock.training.registry.registry import Registry


@dataclass(frozen=True)
class Scenario:
    """None leaves a thing as it is planned."""

    price: float | None = None
    promotion: str | None = None
    """A numeric column of the prices table, or an event that names items."""
    promotion_value: float = 1
    on_hand: float | None = None
    periods: int | None = None
    """How long the price and the promotion last. By default, the whole horizon."""


@dataclass(frozen=True)
class Outcome:
    forecast: Forecast
    """The model's, over the horizon that is shown."""
    on_hand: float
    risk: float
    """The projected chance of a shortage."""
    units_short: float
    run_out_date: date | None
    quantity: float
    """What to order today, before price tiers."""


@dataclass(frozen=True)
class WhatIf:
    model_version: int
    features_as_of: date
    """The features hold the sales before this day."""
    features_age_days: int
    baseline: Outcome
    scenario: Outcome


class Live:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._champion: tuple[int, Forecaster] | None = None
        self._store: Store | None = None
        self._lock = threading.RLock()
        self._reading = threading.Lock()
        """Feast has one connection to its embedded online store."""

    @property
    def registry(self) -> "Registry":
        with self._lock:
            return self._registry

    def refresh(self) -> None:
        """Load the champion, if it is a new one. The old one answers meanwhile."""
        with self._lock:
            number = self._registry.aliases(Kind.DEMAND).get("champion")
            known = self._champion
            if number is not None and (known is None or known[0] != number):
                version = self._registry.version(Kind.DEMAND, number)
                self._champion = number, self._registry.load(version).model

    @property
    def champion(self) -> tuple[int, Forecaster]:
        if self._champion is None:
            self.refresh()
        if self._champion is None:
            raise WorkspaceError("There is no champion yet. Train one with `forestock run`.")
        return self._champion

    def what_if(self, view: View, position: int, scenario: Scenario) -> WhatIf:
        """Overrides, firm orders and dependent demand stay: the plan moves by the difference."""
        if scenario.promotion is not None and scenario.promotion not in view.promotions:
            known = ", ".join(view.promotions[:20]) or "none, in prices or events"
            raise InputError(f'There is no promotion "{scenario.promotion}". There are: {known}.')
        if scenario.price is not None and view.panel.plans.price is None:
            raise InputError("The model knows no listed prices. Load a prices table, and retrain.")
        number, forecaster = self.champion
        features, day = self._features(view, position)
        stored = view.plan.forecasts_of(np.array([position]))[1]
        pair = forecaster.forecast(_pair(view, position, scenario), features, stored.horizon)
        situation = view.plan.situation_of(position)
        baseline, changed = (pair.take(np.array([which])) for which in range(2))
        return WhatIf(
            model_version=number,
            features_as_of=day,
            features_age_days=(self._workspace.today() - day).days,
            baseline=_outcome(situation, stored, baseline, view.horizon, None),
            scenario=_outcome(situation, stored, changed, view.horizon, scenario.on_hand),
        )

    def drivers(self, view: View, position: int) -> pd.DataFrame:
        """For each period shown, the `usual` demand and the effects that the champion adds."""
        model = self.champion[1].model
        features, _ = self._features(view, position)
        history, horizon = _pair(view, position, Scenario()), view.horizon
        table = drivers(model, history, features, horizon).iloc[:horizon]
        days = history.calendar.first_days(history.periods + np.arange(horizon))
        return pd.DataFrame({"date": days.astype("datetime64[ns]")}).join(table)

    def _features(self, view: View, position: int) -> tuple[Features, date]:
        if position >= view.panel.width:
            raise InputError(
                "This item has no sales of its own, so the model does not forecast it."
            )
        online = self._read_online(view.panel.series.iloc[[position]])
        vector, origin = online["vector"][0], online["origin"][0]
        if vector is None or len(vector) != len(FEATURE_NAMES):
            raise WorkspaceError("The online store lacks this item. `forestock run` fills it.")
        grids = np.tile(np.array(vector, np.float32)[:, None, None], 2)
        snapshot = dict(zip(FEATURE_NAMES, grids, strict=True))
        return lambda _: snapshot, date.fromisoformat(origin)

    def _read_online(self, series: pd.DataFrame) -> dict[str, Sequence[Any]]:
        from forestock.feature_repo.demand_view import demand_vector_view

        with self._reading:
            try:
                self._store = self._store or open_store(self._workspace)
                return self._store.read_online(demand_vector_view, series)
            except Exception as error:  # Each store raises errors of its own, which quote URLs.
                self._store = None  # Feast caches its registry, which may have been incomplete.
                raise WorkspaceError(
                    f"Cannot read the online store ({type(error).__name__}). Check that it is up, "
                    "and that `forestock run` has finished."
                ) from error

    @cached_property
    def _registry(self) -> "Registry":
        return open_registry(self._workspace)


def _pair(view: View, position: int, scenario: Scenario) -> Panel:
    """The series twice: as planned, and in the scenario. One call of the model answers both."""
    panel = view.panel
    twice = panel.take(np.array([position, position]))
    periods = np.arange(panel.periods + view.run.forecast.horizon + 1)
    changing = slice(panel.periods, panel.periods + (scenario.periods or view.horizon))

    def narrow(plan: Schedule, value: float | None = None) -> Schedule:
        values: Floats = plan.at(periods[:, None], np.arange(2))
        if value is not None:
            values[changing, 1] = value
        return Schedule(values, np.arange(2))

    def value_of(name: str) -> float | None:
        return scenario.promotion_value if name == scenario.promotion else None

    plans = twice.plans
    narrowed = Plans(
        price=plans.price and narrow(plans.price, scenario.price),
        promotions={name: narrow(plan, value_of(name)) for name, plan in plans.promotions.items()},
        events={name: narrow(plan, value_of(name)) for name, plan in plans.events.items()},
        on_sale=plans.on_sale and narrow(plans.on_sale),
    )
    return replace(twice, plans=narrowed, predecessors=None)


def _outcome(
    situation: Situation, stored: Forecast, live: Forecast, horizon: int, on_hand: float | None
) -> Outcome:
    planned, stock = situation.demand.forecast, situation.stock
    means = np.maximum(planned.mean + live.mean.astype(float) - stored.mean, 0)
    if on_hand is not None:
        # Of less stock, the lots are smaller in proportion. More stock is taken to be fresh.
        share = min(on_hand / max(float(stock.on_hand[0]), 1e-9), 1)
        lots = Dated(stock.lots.series, stock.lots.day, stock.lots.quantity * share)
        stock = replace(stock, on_hand=np.array([float(on_hand)]), lots=lots)
    demand = replace(situation.demand, forecast=with_means(planned, means))
    situation = replace(situation, demand=demand, stock=stock)
    risks = project_risks(situation)
    order = order_quantities(
        situation.projection, situation.terms, situation.settings, situation.unmet
    )
    day = int(risks.run_out_day[0])
    return Outcome(
        forecast=live.head(horizon),
        on_hand=float(stock.on_hand[0]),
        risk=round(float(risks.probability[0]), 4),
        units_short=round(float(risks.units_short[0]), 2),
        run_out_date=None if day >= NEVER else date.fromordinal(situation.as_of.toordinal() + day),
        quantity=float(order.quantity[0]),
    )
