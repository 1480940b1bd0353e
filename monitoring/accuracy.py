"""Live accuracy: stored forecasts against the sales that have arrived since."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats, Ints
from forestock.core.forecast import Forecast
from forestock.core.frequency import Frequency
from forestock.core.panel import Panel
from forestock.data.series import positions
from forestock.feature_repo.snapshots import for_series, in_memory
from forestock.monitoring.symptoms import WINDOWS, Cause, Symptom
from forestock.records.accuracy import SUMS
from forestock.training.demand.baselines import SeasonalNaive
from forestock.training.evaluation.metrics import summarise, tally

HORIZONS = {
    Frequency.DAILY: (1, 7, 14, 28),
    Frequency.WEEKLY: (1, 4, 8, 13),
    Frequency.MONTHLY: (1, 3, 6, 12),
}
ALL = "all"
"""The dimension, and its one segment, that holds every series."""
STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Check:
    """One period's sales, to be set against the forecast that one day's run made for it."""

    period: int
    horizon: int
    made_on: date
    checksum: int
    """Of the sales, so that a correction is noticed and scored again."""


def checks(panel: Panel, run_days: Iterable[date], longest: int) -> Iterator[Check]:
    """For each recent period and each horizon, the oldest forecast made within that horizon.

    With a run every day, that is the one made exactly so far ahead. A forecast counts only at
    the shortest horizon that holds it.
    """
    horizons = sorted({min(horizon, longest) for horizon in HORIZONS[panel.frequency]} | {longest})
    last_runs = {int(panel.calendar.periods_of(day)): day for day in sorted(run_days)}
    for period in range(max(panel.periods - WINDOWS[panel.frequency].reference, 0), panel.periods):
        # Not the whole row, which changes whenever a new item is listed.
        sales = panel.demand[period]
        checksum = zlib.crc32(sales[sales >= 0].tobytes())
        for shorter, horizon in zip([0, *horizons], horizons, strict=False):
            origins = range(period + 1 - horizon, period + 1 - shorter)
            if made_on := next((last_runs[at] for at in origins if at in last_runs), None):
                yield Check(period, horizon, made_on, checksum)


def score(
    panel: Panel, check: Check, forecast: Forecast, final: Forecast | None, segments: pd.DataFrame
) -> pd.DataFrame:
    """The rows to store for a check: each segment's sums. `final` has the planners' overrides."""
    outcomes = _outcomes(panel, check.period, forecast, final)
    if outcomes.empty:
        return outcomes
    labels = segments.loc[outcomes.index].assign(overridden=outcomes["overridden"], **{ALL: ALL})
    sums = {name: outcomes[SUMS].groupby(label).sum() for name, label in labels.items()}
    rows = pd.concat(sums, names=["dimension", "segment"]).reset_index()
    day = panel.calendar.first_day(check.period)
    return rows.assign(period=day, horizon=check.horizon, checksum=check.checksum)


def _outcomes(
    panel: Panel, period: int, forecast: Forecast, final: Forecast | None
) -> pd.DataFrame:
    """One row of sums for each series whose sales in the period are known, indexed by position.

    The naive forecast knows what the model knew.
    """
    origin = int(panel.calendar.periods_of(forecast.calendar.start))
    step, place = period - origin, positions(panel.series, forecast.series)
    if forecast.calendar.frequency is not panel.frequency or not 0 <= step < forecast.horizon:
        return pd.DataFrame(columns=SUMS)
    actual = np.where(place >= 0, panel.demand[period, place], np.nan)[None]
    only = slice(step, step + 1)
    model = replace(
        forecast,
        mean=forecast.mean[only],
        variance=forecast.variance[only],
        chance=forecast.chance[only],
    )
    naive = _naive(panel.until(origin), step, place[~np.isnan(actual[0])])
    chosen = (final or forecast).mean[step]
    sums = tally(actual, model).assign(
        naive_absolute_error=np.abs(naive[place] - actual[0]),
        final_absolute_error=np.abs(chosen - actual[0]),
    )
    overridden = ~np.isclose(chosen, forecast.mean[step])
    sums = sums[SUMS].assign(overridden=np.where(overridden, "yes", "no")).set_axis(place)
    return sums[sums["periods"] > 0]


def _naive(past: Panel, step: int, judged: Ints) -> Floats:
    """The seasonal naive forecast. Only a judged series with a gap needs the whole history read."""
    season, naive = past.frequency.season, np.full(past.width, np.nan, dtype=np.float32)
    if (alike := past.periods + step % season - season) >= 0:
        naive[:] = past.demand[alike]
    if len(gaps := judged[np.isnan(naive[judged])]):
        model, features = SeasonalNaive(horizon=step + 1), for_series(in_memory(past), gaps)
        naive[gaps] = model.predict(past.take(gaps), features, step + 1).mean[step]
    return naive


def summary(scores: pd.DataFrame, dimension: str = ALL) -> pd.DataFrame:
    """Accuracy and forecast value added, by horizon and by the segments of one dimension.

    Value added is the fall in WAPE from one stage to the next: naive, model, planner's override.
    """
    scores = scores[scores["dimension"] == dimension]
    keys = ["segment", "horizon"]
    metrics, sums = summarise(scores, keys), scores.groupby(keys)[SUMS].sum()
    sold = sums["actual"].where(sums["actual"] > 0)
    naive, final = (sums[f"{stage}_absolute_error"] / sold for stage in ("naive", "final"))
    table = metrics[["wape", "bias", "wql", "coverage", "promised_coverage"]].assign(
        naive_wape=naive,
        model_value_added=naive - metrics["wape"],
        override_value_added=metrics["wape"] - final,
    )
    table = table.round(4) + 0.0  # No negative zeros.
    table.insert(0, "forecasts", sums["periods"].astype(int))
    table = table.reset_index().rename(columns={"segment": dimension})
    return table.drop(columns=ALL, errors="ignore")


def decay(scores: pd.DataFrame, panel: Panel, tolerance: float) -> Iterator[Symptom]:
    """Whether the newest forecasts have been biased, or worse than usual, in every recent period.

    Error is measured against the naive forecast's, so that a hard week is not held against the
    model.
    """
    recent, unit = WINDOWS[panel.frequency].recent, panel.frequency.unit
    whole = scores[scores["dimension"] == ALL]
    freshest = whole.sort_values(["period", "horizon"]).drop_duplicates("period")
    freshest = freshest[(freshest["actual"] > 0) & (freshest["naive_absolute_error"] > 0)]
    if len(freshest) < recent:
        return
    latest, everything = freshest[-recent:], np.arange(panel.width)
    action = "Retraining is requested. If this stays, backtest other models."

    error = latest["error"].sum()
    bias = error / latest["actual"].sum()
    noise = STANDARD_ERRORS * np.sqrt(latest["squared_error"].sum())
    if abs(bias) > tolerance and abs(error) > noise and (latest["error"] * error > 0).all():
        way = "high" if bias > 0 else "low"
        title = f"Forecasts were {abs(bias):.0%} too {way} over the last {recent} {unit}s."
        yield Symptom(Cause.DECAY, "bias", title, action, everything, abs(bias), abs(bias))

    relative = freshest["absolute_error"] / freshest["naive_absolute_error"]
    now, before = relative[-recent:], relative[:-recent]
    if len(before) >= recent and now.min() > before.quantile(0.75) > 0:
        rise = now.median() / max(before.median(), 0.01) - 1
        if rise > tolerance:
            title = (
                f"Forecast error was {now.median():.2f} times the naive forecast's over the last "
                f"{recent} {unit}s, against a usual {before.median():.2f}."
            )
            yield Symptom(Cause.DECAY, "error", title, action, everything, rise, min(rise, 1))
