"""False alarms on real days of `cases/m5-long`, and how soon injected faults are named.

The thresholds were chosen on the two years that end a year before the data does. This reports on
that last year. Every alarm on untouched data counts as false.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from measure import parser_for

from forestock.core.forecast import Forecast
from forestock.core.panel import Panel
from forestock.core.plans import Schedule
from forestock.core.settings.monitoring import MonitoringSettings
from forestock.feature_repo.snapshots import in_memory
from forestock.monitoring import accuracy
from forestock.monitoring.diagnosis import diagnose, without_echoes
from forestock.monitoring.inspections import inspect_data, inspect_forecast
from forestock.monitoring.symptoms import Cause, Symptom
from forestock.pipeline.inputs import load
from forestock.training.demand.auto import Auto
from forestock.training.demand.forecaster import train

SETTINGS = MonitoringSettings()
PATIENCE = 3


@dataclass(frozen=True)
class Fault:
    label: str
    cause: Cause
    where: str
    inject: Callable[[Panel, int], Panel]
    """Spoils a history from a period on."""


def replay(panel: Panel, origins: range) -> Iterator[list[Symptom]]:
    """Each day's symptoms, from all the checks of a run, with one model trained at the start."""
    start = panel.until(origins[0] - 1)
    forecaster = train(Auto(horizon=28), start, in_memory(start))
    earlier: Forecast = forecaster.forecast(start, in_memory(start), 8)
    no_segments, scores = pd.DataFrame(index=panel.series.index), []
    for origin in origins:
        history = panel.until(origin)
        forecast = forecaster.forecast(history, in_memory(history), 8)
        (check,) = accuracy.checks(history, [earlier.calendar.start], longest=1)
        scores.append(accuracy.score(history, check, earlier, None, no_segments))
        symptoms = diagnose(history, SETTINGS)
        symptoms += accuracy.decay(pd.concat(scores[-56:]), history, SETTINGS.decay)
        for inspection in (
            *inspect_data(history, SETTINGS),
            *inspect_forecast(forecast, earlier, SETTINGS),
        ):
            symptoms += inspection.symptoms
        yield without_echoes(symptoms, history)
        earlier = forecast


def preset_alarms(history: Panel) -> bool:
    """Evidently's default preset, on the same sample size and windows: a week against four."""
    from evidently import Report
    from evidently.presets import DataDriftPreset

    series = np.random.default_rng(0).permutation(history.width)[: SETTINGS.report_series]

    def rows(first: int, last: int) -> pd.DataFrame:
        periods = history.periods + np.arange(first, last)[:, None]
        columns = history.demand[periods, series], history.plans.price.at(periods, series)
        return pd.DataFrame({"quantity": columns[0].ravel(), "price": columns[1].ravel()}).dropna()

    snapshot = Report([DataDriftPreset()]).run(rows(-7, 0), rows(-35, -7))
    return snapshot.dict()["metrics"][0]["value"]["share"] >= 0.5


def scale_sales(series: np.ndarray, factor: float, history: Panel, start: int) -> Panel:
    demand = history.demand.copy()
    demand[start:, series] *= factor
    return replace(history, demand=demand)


def shift_demand(series: np.ndarray, factor: float, history: Panel, start: int) -> Panel:
    """Rounded up or down at random, so that sales stay whole and their mean moves by the factor."""
    demand = scale_sales(series, factor, history, start).demand
    chance = np.random.default_rng(start).random(demand[start:].shape)
    demand[start:] = np.floor(demand[start:] + 0.9999 * chance)
    return replace(history, demand=demand)


def scale_prices(series: np.ndarray, factor: float, history: Panel, start: int) -> Panel:
    prices = history.plans.price.at(np.arange(history.periods))
    prices[start:, series] *= factor
    plans = replace(history.plans, price=Schedule(prices, np.arange(history.width)))
    return replace(history, plans=plans)


def faults(panel: Panel, turn: int) -> Iterator[Fault]:
    """Shifts in every department; the other faults in a store or department that takes its turn."""
    labels = panel.series.join(panel.attributes)

    def parts(column: str) -> list[tuple[str, np.ndarray]]:
        values = sorted(labels[column].unique())
        return [(f"{column} {value}", (labels[column] == value).to_numpy()) for value in values]

    departments, stores = parts("department"), parts("location")
    for name, series in departments:
        for factor in (1.3, 0.7):
            inject = partial(shift_demand, series, factor)
            yield Fault(f"{factor - 1:+.0%} in {name}", Cause.LEVEL_SHIFT, name, inject)
    name, series = stores[turn % len(stores)]
    for label, factor in (("store's rows missing", np.nan), ("store reports zeros", 0)):
        yield Fault(label, Cause.DEAD_FEED, name, partial(scale_sales, series, factor))
    in_cents = partial(scale_prices, series, 100)
    yield Fault("store's prices in cents", Cause.PRICE_SCALE, name, in_cents)
    name, series = departments[turn % len(departments)]
    for label, factor in (("department's units x 12", 12), ("department's units / 12", 1 / 12)):
        yield Fault(label, Cause.UNIT_CHANGE, name, partial(scale_sales, series, factor))


def days_to_name(spoiled: Panel, fault: Fault) -> int | None:
    """How many days of faulty data it takes to report the right cause in the right place."""
    start = spoiled.periods - PATIENCE
    # No level shift is reported before its third day.
    for days in range(PATIENCE if fault.cause is Cause.LEVEL_SHIFT else 1, PATIENCE + 1):
        symptoms = diagnose(spoiled.until(start + days), SETTINGS)
        if any((found.cause, found.where) == (fault.cause, fault.where) for found in symptoms):
            return days
    return None


def rate(alarms: list[bool]) -> str:
    first, second = (np.mean(half) for half in np.array_split(alarms, 2))
    return (
        f"alarms on {sum(alarms)} days, {np.mean(alarms):.1%} (halves: {first:.1%}, {second:.1%})"
    )


def report_false_alarms(panel: Panel, origins: range) -> None:
    alarms = []
    for origin, symptoms in zip(origins, replay(panel, origins), strict=True):
        alarms.append(bool(symptoms))
        for symptom in symptoms:
            print(f"  {panel.calendar.first_day(origin)}  {symptom.title}")
    print(f"Forestock: {rate(alarms)}")


def report_preset(panel: Panel, origins: range) -> None:
    alarms = [preset_alarms(panel.until(origin)) for origin in origins]
    print(f"Evidently's default preset: {rate(alarms)}")


def report_faults(panel: Panel, origins: range, dates: int = 10) -> None:
    delays, noticed = defaultdict(list), Counter()
    for turn, start in enumerate(np.linspace(origins[0], origins[-1] - PATIENCE, dates, dtype=int)):
        for fault in faults(panel, turn):
            spoiled = fault.inject(panel.until(start + PATIENCE), int(start))
            delays[fault.label].append(days_to_name(spoiled, fault))
            noticed[fault.label] += preset_alarms(spoiled)
    print(f"Of {dates} dates, within {PATIENCE} days:")
    for label, found in delays.items():
        named = [days for days in found if days]
        latest = f" by day {max(named)}" if named else ""
        print(f"  {label:<32} named {len(named):>2}{latest:<9}  preset alarmed {noticed[label]}")


def main() -> None:
    parts = {"alarms": report_false_alarms, "preset": report_preset, "faults": report_faults}
    parser = parser_for(__doc__)
    parser.add_argument("--days", type=int, default=364)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    case = arguments.shared / "cases" / "m5-long"
    tables = {"items": case / "items.csv", "prices": case / "prices.parquet"}
    panel = load(case / "sales.parquet", **tables).panel
    origins = range(panel.periods - arguments.days + 1, panel.periods + 1)
    first, last = panel.calendar.first_days([origins[0], origins[-1]])
    print(f"{panel.width:,} series, {len(origins)} mornings from {first} to {last}")
    for name, report in parts.items():
        if arguments.only in (None, name):
            report(panel, origins)


if __name__ == "__main__":
    main()
