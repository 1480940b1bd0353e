"""`forestock.plan`: from a business's tables to what it should order today."""

from datetime import date, timedelta
from typing import Any, Unpack

import pandas as pd

from forestock.core.errors import InputError
from forestock.core.panel import Panel
from forestock.core.settings.planning import PlanningSettings
from forestock.core.settings.root import Settings, load_settings
from forestock.data.descriptions import with_descriptions
from forestock.data.history import last_day
from forestock.data.reading import Source
from forestock.data.tables import Tables
from forestock.feature_repo.snapshots import in_memory
from forestock.pipeline.inputs import InputOptions, load
from forestock.planning.announcement import announce
from forestock.planning.lines import plan_lines
from forestock.planning.plan import make_plan
from forestock.planning.situation import days_to_plan, planning_day, survey
from forestock.serving.batch.scoring import periods_to_plan
from forestock.training.demand.catalogue import recipe_named
from forestock.training.demand.forecaster import report_fallbacks, train


def plan(
    sales: Source,
    *,
    review_days: int | None = None,
    unmet: str | None = None,
    lead_time_days: int | None = None,
    service_level: float | None = None,
    as_of: date | str | None = None,
    model: str | None = None,
    **options: Unpack[InputOptions],
) -> pd.DataFrame:
    """One line per item and location, with the `quantity` to order today and the `reason`.

    `unmet` is "lost" or "backordered". `lead_time_days` and `service_level` hold for items that
    have none of their own. Each further table is an option of its name, such as `inventory`.
    """
    settings = planning_settings(
        review_days=review_days,
        unmet=unmet,
        lead_time_days=lead_time_days,
        service_level=service_level,
    )
    inputs = load(sales, **options)
    tables, panel = inputs.tables, inputs.panel
    day = _as_of(as_of, tables)
    days = days_to_plan(panel.series, tables, settings, panel.next_day, day)
    horizon = periods_to_plan(panel, days)

    features = in_memory(panel)
    model = model or settings.forecast.model
    recipe = recipe_named(model, **settings.forecast.parameters_of(model) | {"horizon": horizon})
    forecaster = train(recipe, panel, features)
    forecast = forecaster.forecast(panel, features, horizon)
    report_fallbacks(forecast)

    situation = survey(tables, forecast, settings.planning, day, panel.latest_price())
    planned = make_plan(
        situation, tables.price_tiers, settings.bulk, _outlook(panel, tables, settings)
    )
    lines = with_descriptions(plan_lines(planned), tables)
    announce(situation, lines)
    return lines


def planning_settings(**given: Any) -> Settings:
    """The settings of the environment, with the planning options that are not None."""
    settings = load_settings()
    chosen = {name: value for name, value in given.items() if value is not None}
    stated = settings.planning.model_dump(exclude_unset=True)
    planning = PlanningSettings.from_options(**stated | chosen)
    return settings.model_copy(update={"planning": planning})


def _as_of(given: date | str | None, tables: Tables) -> date:
    sales_end = last_day(tables.sales) + timedelta(days=1)
    if given is None:
        return planning_day(tables, sales_end)
    try:
        day = date.fromisoformat(str(given)[:10])
    except ValueError:
        raise InputError(f'The as-of date must be written as 2026-03-14, not "{given}".') from None
    if day < sales_end:
        raise InputError(f"The sales cover {day}. Plan as of {sales_end} or later.")
    return day


def _outlook(panel: Panel, tables: Tables, settings: Settings) -> pd.DataFrame | None:
    if tables.price_tiers is None:
        return None
    from forestock.training.obsolescence.model import learn_outlook

    return learn_outlook(panel, tables, settings.bulk)
