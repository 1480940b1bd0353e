"""The commands that need no workspace, and their Python functions, beside the peer."""

import math
import statistics
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
from cycle_inputs import DAY, Exports
from forecasting import forecast_command, peer_command, scores
from measure import FORESTOCK, CommandError, Measurement
from shapes import SHAPES

from forestock.pipeline.workspace import Workspace
from forestock.training.demand.catalogue import MODEL_NAMES
from timing.bench import COMMAND, SMALL, Bench, last_line
from timing.report import Ratio, Row

SMALL_CASES = ("carparts", "raf", "vn2", "manufacturer", "online-retail", "m5-long")
START_UPS = {"--help": (["--help"], 0), "a usage error": (["forecast", "--no-such-option"], 2)}
"""The arguments of each, and its exit status."""
START_UP_RUNS = 9
LEAST_PATIENCE_SECONDS = 8
FULL_RACE = "forecast, with the peer left to finish"
BRIEFLY = {"plan": {}, "backtest": {"origins": 1}, "replay": {"days": 28}}
"""One origin and four reviews, as each further one costs the same again."""


def start_up(bench: Bench) -> None:
    """The commands take turns, so that a busy moment slows them alike."""
    commands = {name: ([*FORESTOCK, *words], status) for name, (words, status) in START_UPS.items()}
    commands["bare"] = [sys.executable, "-c", "import typer"], 0
    rounds = [
        {name: bench.measure(*words, status=status) for name, (words, status) in commands.items()}
        for _ in range(START_UP_RUNS)
    ]
    medians = {
        name: replace(last, seconds=statistics.median(each[name].seconds for each in rounds))
        for name, last in rounds[-1].items()
    }
    bare, note = medians.pop("bare"), f"median of {START_UP_RUNS}"
    for name, ours in medians.items():
        row = Row(name, COMMAND, "", ours.seconds, ours.gigabytes, note, "import typer", bare)
        bench.report.add(row)


def small_cases(bench: Bench) -> None:
    for name in SMALL_CASES:
        _race(bench, name)


def large_case(bench: Bench) -> None:
    _race(bench, bench.large, to_the_end=True)


def odd_shapes(bench: Bench) -> None:
    for name, shape in SHAPES.items():
        sales = bench.case(name) / shape.sales_file
        _race(bench, name, sales)
        if name != SMALL:  # Which the other groups take through every command.
            _plan_backtest_replay(bench, name, sales)
            workspace = Workspace.create(bench.scratch / f"ingest-{name}").root
            bench.command("ingest of the history", name, "ingest", "sales", sales, cwd=workspace)


def other_commands(bench: Bench) -> None:
    sales = bench.case(SMALL) / "sales.parquet"
    for options in ("--drivers", "--by=total"):
        bench.command(f"forecast {options}", SMALL, "forecast", sales, options, "--output=f.xlsx")
    _plan_backtest_replay(bench, SMALL, sales)
    for function, options in {"forecast": {}, **BRIEFLY}.items():
        _call(bench, SMALL, function, options)

    case = bench.case("manufacturer")
    terms = "--items", case / "terms.csv", "--price-tiers", case / "simulated_price_tiers.csv"
    plan = "plan", case / "sales.parquet", *terms, "--output=plan.xlsx"
    bench.command("plan, with price tiers", case.name, *plan)


def other_commands_at_size(bench: Bench) -> None:
    """With simulated suppliers, stock and open orders."""
    _call(bench, bench.large, "forecast", {})
    exports, folder = Exports(bench.case(bench.large)), bench.scratch / "exports"
    exports.write_history(folder, exports.last_day + DAY)
    tables = {path.stem: path for path in folder.glob("*/*")}
    _plan_backtest_replay(bench, bench.large, tables.pop("sales"), **tables)


def models(bench: Bench) -> None:
    """One backtest, which times each model's training and forecast by itself."""
    data, output = f"{SMALL}, weekly", bench.scratch / "leaderboard.parquet"
    options = f"--model={','.join(MODEL_NAMES)}", "--frequency=weekly", "--origins=1"
    sales = bench.case(SMALL) / "sales.parquet"
    bench.command("backtest of every model", data, "backtest", sales, *options, "--output", output)
    if output.exists():
        overall = pd.read_parquet(output).drop_duplicates("model").sort_values("seconds")
        for model, seconds in overall[["model", "seconds"]].itertuples(index=False):
            bench.report.add(Row(f"of which {model}", COMMAND, data, seconds))


def speed_up(case: str, row: Row | None, at_least: float) -> Ratio:
    if row is None or row.peer is None:
        return Ratio(f"forecast, {case}: the peer's time over ours", None, at_least, at_least=True)
    name = f"forecast, {case}: time of {row.peer_name} over ours"
    value = row.peer.seconds / row.seconds
    return Ratio(name, value, at_least, at_least=True, lower_bound=row.peer.stopped)


def _race(bench: Bench, name: str, sales: Path | None = None, to_the_end: bool = False) -> None:
    """Forecast a case from files to a file, let the peer do so, and have both scored."""
    feature = FULL_RACE if to_the_end else "forecast"
    with bench.attempt(feature, COMMAND, name):
        case, output = bench.case(name), bench.scratch / "forecast.parquet"
        _warm_up(bench)
        ours = bench.measure(*forecast_command(case, output, sales))
        row = Row(feature, COMMAND, name, ours.seconds, ours.gigabytes)
        limit = max(bench.patience * ours.seconds, LEAST_PATIENCE_SECONDS)
        with bench.attempt("its scores and its peer", COMMAND, name):
            row = replace(row, note=scores(bench.shared, case, output))
            peer, theirs, why = _peer(bench, case, output, math.inf if to_the_end else limit)
            row = replace(row, peer_name=peer, peer=theirs, note=row.note + why)
            if not to_the_end:
                bench.report.aims.append(speed_up(name, row, at_least=2))
            if not theirs.stopped:
                row = replace(row, note=f"{row.note}. Peer: {scores(bench.shared, case, output)}")
        bench.report.add(row)


def _peer(bench: Bench, case: Path, output: Path, limit: float) -> tuple[str, Measurement, str]:
    """mlforecast with intervals, as we give them too; without, in a full race or if they fail."""

    def run(peer: str) -> tuple[str, Measurement]:
        return peer, bench.within(limit, *peer_command(bench.shared, case, peer, output))

    if limit == math.inf:
        return *run("mlforecast"), ""
    try:
        return *run("mlforecast-intervals"), ""
    except CommandError as error:
        return *run("mlforecast"), f". Its intervals fail: {last_line(error)[:70]}"


def _warm_up(bench: Bench) -> None:
    """Once, untimed, so that neither side pays for compiling bytecode or for a cold disk."""
    output = bench.scratch / "warm-up.parquet"
    if not output.exists():
        bench.measure(*forecast_command(bench.case(SMALL), output))
        with bench.attempt("importing the peer", "", ""):
            bench.measure(sys.executable, "-c", "import lightgbm, mlforecast")


def _plan_backtest_replay(bench: Bench, data: str, sales: Path, **tables: Path) -> None:
    for command, options in BRIEFLY.items():
        unused = ("inventory", "orders") if command == "backtest" else ()
        given = [f"--{name}={path}" for name, path in tables.items() if name not in unused]
        words = [command, *(f"--{name}={value}" for name, value in options.items())]
        bench.command(" ".join(words), data, *words, sales, *given, "--output=result.csv")


def _call(bench: Bench, name: str, function: str, options: dict[str, int]) -> None:
    """From a data frame of the sales alone to a result in memory."""
    path = str(bench.case(name) / "sales.parquet")
    imports = f"import pandas\nfrom forestock import {function}"
    arguments = "".join(f", {name}={value}" for name, value in options.items())
    statement = f"{function}(sales{arguments})"
    bench.call(statement, name, f"{imports}\nsales = pandas.read_parquet({path!r})", statement)
