"""Small businesses with a known forecast, to plan for."""

from datetime import date

import numpy as np
import pandas as pd

from forestock.core.calendar import Calendar
from forestock.core.forecast import Forecast
from forestock.core.frequency import Frequency
from forestock.core.settings.planning import PlanningSettings
from forestock.data.tables import Tables
from forestock.planning.lines import plan_lines
from forestock.planning.plan import make_plan
from forestock.planning.risk import project_risks
from forestock.planning.risk_report import explained_risks
from forestock.planning.situation import survey

TODAY = date(2026, 3, 2)
DATES = ("date", "due", "ordered", "received", "expires", "launch", "discontinued")


def on(day):
    return pd.Timestamp(TODAY) + pd.Timedelta(days=day)


def table(*rows, **shared):
    """Rows as dictionaries, with dates as days from today."""
    frame = pd.DataFrame([shared | row for row in rows or [{}]])
    for name in frame.columns.intersection(DATES):
        frame[name] = on(0) + pd.to_timedelta(frame[name], unit="D")
    numbers = frame.select_dtypes("number").columns
    return frame.astype(dict.fromkeys(numbers, float))


def at_main(*rows, **shared):
    """The same, of item A at the main location unless a row says otherwise."""
    return table(*rows, **{"sku": "A", "location": "main"} | shared)


def forecast_of(rates, noise=0.0, level=0.0, periods=70, frequency=Frequency.DAILY):
    """Rates are by sku, or by (sku, location). Noise is variance over mean: 1 is Poisson."""
    keys = [key if isinstance(key, tuple) else (key, "main") for key in rates]
    mean = np.column_stack([np.broadcast_to(rate, periods) for rate in rates.values()]) * 1.0
    return Forecast(
        series=pd.DataFrame(keys, columns=["sku", "location"]),
        calendar=Calendar(frequency, TODAY),
        mean=mean,
        variance=noise * mean + level * mean**2,
        chance=-np.expm1(-mean) if noise else 1.0 * (mean > 0),
        level_variance=np.full(len(keys), level),
        whole=np.ones(len(keys), dtype=bool),
    )


def situation_of(forecast, settings=None, as_of=None, approved=None, **tables):
    """A forecast may be given as steady daily rates. From 16 a day, those are certain."""
    forecast = forecast if isinstance(forecast, Forecast) else forecast_of(forecast)
    tables.setdefault("sales", at_main(*({"date": day} for day in (-3, -2, -1)), quantity=1))
    settings = PlanningSettings(**{"lead_time_days": 7} | (settings or {}))
    return survey(Tables(**tables), forecast, settings, as_of, approved=approved)


def lines_of(forecast, settings=None, **tables):
    plan = make_plan(situation_of(forecast, settings, **tables), tables.get("price_tiers"))
    return plan_lines(plan).set_index(["sku", "location"], drop=False)


def line_of(forecast, settings=None, **tables):
    return lines_of(forecast, settings, **tables).loc["A", "main"]


def risk_of(forecast, settings=None, **tables):
    situation = situation_of(forecast, settings, **tables)
    return explained_risks(situation, project_risks(situation)).iloc[0]
