"""The ratios that a release is held to."""

from timing.bench import COMMAND, Bench, tiled
from timing.commands import LONGER_HISTORY
from timing.one_shot import FULL_RACE, SMALL_CASES, START_UPS, speed_up
from timing.report import Ratio

DAY_STEPS = ("day: ingest", "day: run")


def ratios(bench: Bench) -> list[Ratio]:
    return [*_large_forecast(bench), *_small_forecasts(bench), *_start_ups(bench), *_day(bench)]


def _large_forecast(bench: Bench) -> list[Ratio]:
    row = bench.report.find(FULL_RACE, COMMAND, bench.large)
    memory = row and row.peer and row.gigabytes / row.peer.gigabytes
    return [
        speed_up(bench.large, row, at_least=12),
        Ratio(f"forecast, {bench.large}: our memory over mlforecast's", memory, 0.5),
    ]


def _small_forecasts(bench: Bench) -> list[Ratio]:
    rows = {case: bench.report.find("forecast", COMMAND, case) for case in SMALL_CASES}
    return [speed_up(case, row, at_least=1) for case, row in rows.items()]


def _start_ups(bench: Bench) -> list[Ratio]:
    rows = {name: bench.report.find(name, COMMAND, "") for name in START_UPS}
    return [
        Ratio(f"{name}: our time over importing Typer", row and row.seconds / row.peer.seconds, 5)
        for name, row in rows.items()
    ]


def _day(bench: Bench) -> list[Ratio]:
    def seconds(times: int) -> float | None:
        rows = [bench.report.find(step, COMMAND, tiled(bench.large, times)) for step in DAY_STEPS]
        return sum(row.seconds for row in rows) if all(rows) else None

    day, longer = seconds(1), seconds(LONGER_HISTORY)
    row, name = bench.report.find(FULL_RACE, COMMAND, bench.large), f"a day's cycle, {bench.large}"
    share = day and row and row.peer and day / row.peer.seconds
    growth = day and longer and longer / day
    return [
        Ratio(f"{name}: our time over mlforecast's forecast", share, 0.2),
        Ratio(f"{name}: {LONGER_HISTORY} times the history, over once", growth, 1.3),
    ]
