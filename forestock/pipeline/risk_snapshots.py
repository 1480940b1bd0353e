"""Labelled backorder snapshots, built from a workspace's own history and kept in Feast."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from forestock.core.forecast import Forecast
from forestock.core.frequency import Frequency
from forestock.core.notices import quiet
from forestock.core.panel import SERIES, Panel
from forestock.core.progress import progress
from forestock.core.settings.planning import Unmet
from forestock.core.versions import digest
from forestock.data.series import located, series_in
from forestock.data.tables import Tables
from forestock.feature_repo.entities import TIMESTAMP
from forestock.feature_repo.risk import risk_snapshot
from forestock.feature_repo.risk_view import backorder_classifier, risk_view
from forestock.feature_repo.snapshots import in_memory
from forestock.pipeline.pinned import Pinned
from forestock.pipeline.runs import Run
from forestock.pipeline.training import demand_entry
from forestock.planning.situation import as_known, survey, usual_unmet
from forestock.records.batches import Batch
from forestock.training.backorder.outcomes import StockHistory
from forestock.training.demand.catalogue import recipe_named
from forestock.training.demand.forecaster import train

STRIDE_DAYS = 8
"""Between the snapshots of a daily business, so that they visit every weekday."""
FEWEST_DAYS, MOST_DAYS, MOST_ROWS = 16, 46, 400_000
MOST_SERIES = 50_000
"""Of more series than this, a sample is learned from."""
SHORTEST_HISTORY_DAYS = 56
QUICK_SECONDS = 30
RECORDED = "recorded"
"""The version of a snapshot that a run wrote on its own day. It is never computed again."""


def grid_days(history: Panel) -> list[date]:
    """The latest snapshot days. They are tied to dates, so that tomorrow's include today's."""
    starts = map(history.calendar.first_day, range(history.periods + 1))
    days = [day for day in starts if (day - history.calendar.start).days >= SHORTEST_HISTORY_DAYS]
    if history.frequency is Frequency.DAILY:
        days = [day for day in days if day.toordinal() % STRIDE_DAYS == 0]
    return days[-int(np.clip(MOST_ROWS // history.width, FEWEST_DAYS, MOST_DAYS)) :]


def todays_snapshot(run: Run) -> pd.DataFrame:
    """Record the snapshot of the run's day, and give it back as Feast serves it.

    A run of an earlier day records nothing: its model may have seen what happened next.
    """
    tables = replace(run.tables, customer_orders=None)
    snapshot = _snapshot(run, run.as_of, tables, run.panel, run.forecast)
    if snapshot.empty or run.record.backfill:
        return snapshot
    run.store.write(risk_view, run.as_of, snapshot, RECORDED)
    run.store.keep_only(risk_view, [*grid_days(run.panel), run.as_of])
    return _read(run, snapshot[SERIES], [run.as_of])


def labelled_snapshots(data: Pinned) -> pd.DataFrame | None:
    """Each series on each past grid day, as it looked then, with what happened next."""
    inventory, panel = data.tables.inventory, data.panel
    if inventory is None or inventory["date"].nunique() < 2:
        return None
    end = min(inventory["date"].max().date() + timedelta(days=1), panel.next_day)
    days = [day for day in grid_days(panel) if inventory["date"].min().date() < day < end]
    if not (days := _backfill(data, days)):
        return None
    series = series_in(inventory)
    if len(series) > MOST_SERIES:
        series = series.sample(MOST_SERIES, random_state=0, ignore_index=True)
    # Counts from before the first snapshot still tell its stock.
    lead_in = int(panel.calendar.periods_of(days[0] - timedelta(days=SHORTEST_HISTORY_DAYS)))
    stock = StockHistory.of(data.tables, series, panel.calendar.starting_at(lead_in), end)
    recorded = "backordered" in inventory and bool(inventory["backordered"].any())
    return stock.label(_read(data, series, days), _unmet(data), recorded)


def _backfill(data: Pinned, days: list[date]) -> list[date]:
    """Write the snapshots that no run recorded, where that can be done. Gives the days held."""
    store, settings = data.store, data.settings.model_dump_json(include={"business", "planning"})
    held = [day for day in days if store.holds(risk_view, day, RECORDED)]
    known = {day: _known_on(data, day) for day in days if day not in held}
    versions = {
        day: digest(settings, [batch.digest for batch in batches])
        for day, batches in known.items()
        if _is_complete(data, day, batches)
    }
    missing = [day for day, each in versions.items() if not store.holds(risk_view, day, each)]
    with quiet("forestock.training", below=logging.ERROR):
        for day, history, forecast in _past_forecasts(data, missing):
            snapshot = _snapshot(data, day, _tables_on(data, day, known[day]), history, forecast)
            store.write(risk_view, day, snapshot, versions[day])
    return sorted([*held, *versions])


def _known_on(data: Pinned, day: date) -> list[Batch]:
    return [batch for batch in data.workspace.loaded(known_by=day) if batch.id in data.pin.batches]


def _is_complete(data: Pinned, day: date, batches: Sequence[Batch]) -> bool:
    """Whether what was known on a day shows its stock, recent sales and open orders.

    A first export of open orders alone says nothing of the orders that were open before it.
    """
    tables = [batch.table for batch in batches]
    sold_until = max(batch.last_day or date.min for batch in batches if batch.table == "sales")
    if "inventory" not in tables or (day - sold_until).days > STRIDE_DAYS:
        return False
    orders = data.tables.orders
    if orders is None or tables.count("orders") > 1:
        return True
    delivered = "received" in orders and (orders["received"] < pd.Timestamp(day)).any()
    return "orders" in tables and bool(delivered)


def _tables_on(data: Pinned, day: date, batches: Sequence[Batch]) -> Tables:
    """Stock and orders come from the batches known then, so that no later correction leaks in."""

    def table(name: str) -> pd.DataFrame | None:
        own = [batch for batch in batches if batch.table == name]
        return data.workspace.warehouse.read(own, day) if own else None

    then = replace(data.tables, inventory=table("inventory"), orders=table("orders"))
    return as_known(located(then), day)


def _past_forecasts(data: Pinned, days: list[date]) -> Iterator[tuple[date, Panel, Forecast]]:
    """By one fit that has seen none of these days. The champion has seen them all."""
    if not days:
        return
    panel, recipe = data.panel, demand_entry(data)[1]
    if recipe.expected_seconds(panel) > QUICK_SECONDS:
        recipe = recipe_named("lightgbm", horizon=recipe.horizon, seed=recipe.seed)
    histories = [panel.until(int(panel.calendar.periods_of(day))) for day in days]
    features = in_memory(panel)
    features([history.periods for history in histories])  # Together, they take one pass.
    forecaster = train(recipe, histories[0], features)
    with progress("Rebuilding past risks", len(days)) as advance:
        for day, history in zip(days, histories, strict=True):
            yield day, history, forecaster.forecast(history, features, recipe.horizon)
            advance()


def _snapshot(
    data: Pinned, day: date, tables: Tables, history: Panel, forecast: Forecast
) -> pd.DataFrame:
    settings = data.settings.planning.model_copy(update={"unmet": _unmet(data)})
    return risk_snapshot(survey(tables, forecast, settings, day), history)


def _unmet(data: Pinned) -> Unmet:
    """Whether customers wait is judged from all the data, and so is the same on every day."""
    return data.settings.planning.unmet or usual_unmet(data.tables)


def _read(data: Pinned, series: pd.DataFrame, days: Sequence[date]) -> pd.DataFrame:
    """Through Feast's point-in-time join. A series that had no snapshot on a day is left out."""
    data.store.apply(risk_view, backorder_classifier)
    rows = pd.DataFrame({"date": pd.to_datetime(days)}).merge(series, how="cross")
    features = data.store.read(risk_view, rows.rename(columns={"date": TIMESTAMP}))
    return rows.join(features).dropna(subset="projected_risk", ignore_index=True)
