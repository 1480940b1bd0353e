"""Evidently's reports on a sample of the series, and the drift that they find."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from evidently import DataDefinition, Dataset, Regression, Report
from evidently.core.metric_types import Metric
from evidently.core.report import Snapshot
from evidently.metrics import (
    MAE,
    RMSE,
    MeanError,
    MeanValue,
    RowCount,
    ValueDrift,
)
from sklearn.exceptions import UndefinedMetricWarning

from forestock.core.arrays import Ints
from forestock.core.forecast import Forecast
from forestock.core.panel import Panel
from forestock.core.settings.monitoring import MonitoringSettings
from forestock.data.series import positions
from forestock.monitoring.symptoms import WINDOWS, Cause, Symptom

SHARES = ["known", "priced", "sold"]
MEANINGS = {
    "sold": "How often items sell",
    "log_size": "The size of sales",
    "log_price": "The spread of prices",
}
FEWEST_VALUES = 30


@dataclass(frozen=True)
class Inspection:
    """A report, and what it found."""

    name: str
    snapshot: Snapshot
    symptoms: Sequence[Symptom] = ()


def inspect_data(panel: Panel, settings: MonitoringSettings) -> Iterator[Inspection]:
    """The quality and the drift of the latest periods, against those just before them.

    A drift counts only if the latest periods differ from the same ones last year too.
    """
    windows, end = WINDOWS[panel.frequency], panel.periods
    series = _sample(np.arange(panel.width), settings)
    current = _cells(panel, series, end, windows.recent)
    reference = _cells(panel, series, end - windows.recent, 4 * windows.recent)
    quality = [RowCount(), *(MeanValue(column=name) for name in SHARES if current[name].count())]
    yield Inspection("data-quality", Report(quality).run(_dataset(current)))

    snapshot, drifted = _drift(current, reference, list(MEANINGS), settings)
    if snapshot is None:
        return
    if drifted and end > panel.frequency.year + windows.recent:
        last_year = _cells(panel, series, end - panel.frequency.year, windows.recent)
        comparable = _comparable(current, last_year, list(drifted))
        _, unseasonal = _drift(current, last_year, comparable, settings)
        drifted = {c: drifted[c] for c in drifted if c in unseasonal or c not in comparable}
    symptoms = [
        Symptom(
            Cause.DATA_DRIFT,
            column,
            f"Data drift: {MEANINGS[column].lower()} has changed in the last {windows.recent} "
            f"{panel.frequency.unit}s, by a distance of {distance:.2f}.",
            "See the data-drift report in `forestock reports`.",
            np.arange(panel.width),
            severity=distance,
            share_at_risk=min(distance, 1),
        )
        for column, distance in drifted.items()
    ]
    yield Inspection("data-drift", snapshot, symptoms)


def inspect_forecast(
    forecast: Forecast, earlier: Forecast, settings: MonitoringSettings
) -> Iterator[Inspection]:
    """Today's forecast against an earlier one for the very same dates, so season cancels out."""
    frequency = forecast.calendar.frequency
    elapsed = int(earlier.calendar.periods_of(forecast.calendar.start))
    shared = min(WINDOWS[frequency].recent, forecast.horizon, earlier.horizon - elapsed)
    if earlier.calendar.frequency is not frequency or elapsed < 0 or shared < 1:
        return
    place = positions(earlier.series, forecast.series)
    series = _sample(np.flatnonzero(place >= 0), settings)
    now = forecast.mean[:shared, series].sum(axis=0)
    before = earlier.mean[elapsed : elapsed + shared, place[series]].sum(axis=0)
    current, reference = (pd.DataFrame({"log_forecast": np.log1p(mean)}) for mean in (now, before))
    snapshot, drifted = _drift(current, reference, ["log_forecast"], settings)
    if snapshot is None:
        return
    change = float(now.sum() / max(before.sum(), 1) - 1)
    symptoms = [
        Symptom(
            Cause.PREDICTION_DRIFT,
            "forecast",
            f"Prediction drift: forecasts for the same dates have moved by a distance of "
            f"{distance:.2f} since the previous run, and by {change:+.0%} in total.",
            "Check the latest batches and the champion before ordering.",
            np.arange(len(forecast.series)),
            severity=distance,
            share_at_risk=abs(change),
        )
        for distance in drifted.values()
    ]
    yield Inspection("prediction-drift", snapshot, symptoms)


def inspect_accuracy(
    panel: Panel, earlier: Forecast, settings: MonitoringSettings
) -> Iterator[Inspection]:
    """The sales that have arrived since an earlier forecast, against that forecast."""
    origin = int(panel.calendar.periods_of(earlier.calendar.start))
    if earlier.calendar.frequency is not panel.frequency or origin < 0:
        return
    place = positions(panel.series, earlier.series)
    series = _sample(np.flatnonzero(place >= 0), settings)
    actual = panel.demand[origin : origin + earlier.horizon, place[series]]
    mean = earlier.mean[: len(actual), series]
    pairs = pd.DataFrame({"target": actual.ravel(), "prediction": mean.ravel()}, dtype=float)
    pairs = pairs.dropna(ignore_index=True)
    # Evidently always works out a percentage error too, and fails on a day without a sale.
    if len(pairs) < 2 or not pairs["target"].any():
        return
    definition = DataDefinition(numerical_columns=list(pairs), regression=[Regression()])
    report = Report([RMSE(), MAE(error_plot=False), MeanError(error_plot=False)])
    # It also takes an R² that we never show, of bins that may hold a single sale.
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        snapshot = report.run(Dataset.from_pandas(pairs, definition))
    yield Inspection("live-accuracy", snapshot)


def _sample(series: Ints, settings: MonitoringSettings) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(series)[: settings.report_series])


def _cells(panel: Panel, series: Ints, end: int, length: int) -> pd.DataFrame:
    """One row per period and series. Whether it sold is kept apart from how much."""
    periods = np.arange(max(end - length, 0), max(end, 0))
    demand = panel.demand[np.ix_(periods, series)].ravel().astype(np.float64)
    prices = panel.plans.price or panel.price_paid
    price = prices.at(periods[:, None], series).ravel() if prices else np.full_like(demand, np.nan)
    known = ~np.isnan(demand)
    return pd.DataFrame(
        {
            "known": known.astype(float),
            "priced": np.where(known, price > 0, np.nan),
            "sold": np.where(known, demand > 0, np.nan),
            "log_size": np.log(np.where(demand > 0, demand, np.nan)),
            "log_price": np.log(np.where(known & (price > 0), price, np.nan)),
        }
    )


def _dataset(frame: pd.DataFrame) -> Dataset:
    frame = frame.dropna(axis="columns", how="all")
    return Dataset.from_pandas(frame, DataDefinition(numerical_columns=list(frame)))


def _comparable(current: pd.DataFrame, reference: pd.DataFrame, columns: list[str]) -> list[str]:
    return [c for c in columns if min(current[c].count(), reference[c].count()) >= FEWEST_VALUES]


def _drift(
    current: pd.DataFrame, reference: pd.DataFrame, columns: list[str], settings: MonitoringSettings
) -> tuple[Snapshot | None, dict[str, float]]:
    """Evidently's report, and the distance of each column that it finds to have drifted.

    Distances are effect sizes, not p-values: Jensen-Shannon for the share of sales, and for the
    rest Wasserstein in standard deviations. A small sample must move further.
    """
    metrics: list[Metric] = []
    for column in _comparable(current, reference, columns):
        chance = 3 * np.sqrt(1 / current[column].count() + 1 / reference[column].count())
        threshold = float(max(settings.drift_distance, round(chance, 2)))
        if column == "sold":
            # This distance is about a third of the same change in standard deviations.
            metrics.append(
                ValueDrift(column=column, method="jensenshannon", threshold=threshold / 3)
            )
        elif reference[column].std() > 0.1:
            metrics.append(ValueDrift(column=column, method="wasserstein", threshold=threshold))
    if not metrics:
        return None, {}
    snapshot = Report(metrics).run(_dataset(current), _dataset(reference))
    distances = [result["value"] for result in snapshot.dict()["metrics"]]
    pairs = zip(metrics, distances, strict=True)
    return snapshot, {m.column: float(value) for m, value in pairs if value >= m.threshold}
