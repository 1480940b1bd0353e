"""Prophet (Taylor and Letham 2018): a bending trend, seasons, and the effects of plans."""

import logging
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import ClassVar

import numpy as np
import pandas as pd
import prophet
from pydantic import PositiveFloat

from forestock.core.arrays import Floats, Ints
from forestock.core.frequency import Frequency
from forestock.core.panel import Panel
from forestock.training.demand.local import Local
from forestock.training.search import Range

# Both report every fit, and a failed one is already labelled in the forecast.
logging.getLogger("prophet").setLevel(logging.ERROR)
logging.getLogger("cmdstanpy").setLevel(logging.CRITICAL)

YEARLY_HARMONICS = {Frequency.DAILY: 10, Frequency.WEEKLY: 6, Frequency.MONTHLY: 3}


@dataclass(frozen=True, kw_only=True)
class Prophet(Local):
    name = "prophet"
    seconds_per_series = 0.1
    fewest_periods = 8
    tunable: ClassVar = {
        "trend_flexibility": Range(0.001, 0.5, log=True),
        "season_flexibility": Range(0.01, 10.0, log=True),
    }
    trend_flexibility: PositiveFloat = 0.05
    """Prophet's `changepoint_prior_scale`."""
    season_flexibility: PositiveFloat = 10.0
    """Prophet's `seasonality_prior_scale`."""

    def forecast_series(self, history: Panel, series: int, start: int, horizon: int) -> Floats:
        periods, frequency = np.arange(start, history.periods + horizon), history.frequency
        demand = history.demand[start:, series]
        known = np.flatnonzero(~np.isnan(demand))
        model = prophet.Prophet(
            yearly_seasonality=YEARLY_HARMONICS[frequency] * (len(known) >= 2 * frequency.year),
            weekly_seasonality=3 * (frequency is Frequency.DAILY and len(known) >= 14),
            daily_seasonality=False,
            changepoint_prior_scale=self.trend_flexibility,
            seasonality_prior_scale=self.season_flexibility,
            uncertainty_samples=0,
        )
        rows = _planned(history, series, periods, known)
        for name in rows:
            model.add_regressor(name, prior_scale=0.1)
        rows["ds"] = history.calendar.first_days(periods).astype("datetime64[ns]")
        past = rows.iloc[known].assign(y=demand[known].astype(np.float64))
        # Stan's output would otherwise pile up, a folder per series, until the process ends.
        with TemporaryDirectory() as folder:
            model.fit(past, algorithm="LBFGS", seed=self.seed, output_dir=folder)
        return model.predict(rows.tail(horizon))["yhat"].to_numpy()


def _planned(history: Panel, series: int, periods: Ints, known: Ints) -> pd.DataFrame:
    """The series' price, promotions and events, if they varied while its demand was known."""
    plans = history.plans
    schedules = [plans.price, *plans.promotions.values(), *plans.events.values()]
    columns = {
        f"plan_{number}": schedule.at(periods, np.array(series))
        for number, schedule in enumerate(schedules)
        if schedule is not None
    }
    rows = pd.DataFrame(columns, index=periods, dtype=np.float64).ffill().bfill()
    return rows.loc[:, rows.iloc[known].nunique() > 1].copy()
