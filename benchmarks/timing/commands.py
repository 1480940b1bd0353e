"""A workspace's commands: the daily cycle, and what planners and operators do around it."""

import shlex
import shutil
from datetime import timedelta
from pathlib import Path

from forestock.pipeline.runs import published_run
from forestock.pipeline.workspace import Workspace
from timing.bench import SMALL, Bench

LONGER_HISTORY = 4
AT_ANY_SIZE = [
    "status",
    "alerts",
    "export forecasts --output forecasts.parquet",
    "export orders --output orders.xlsx",
    "export risks --output risks.csv",
    "backup backup.zip",
    "restore backup.zip restored",
]
WHEN_SMALL = [
    *(
        "init new",
        "check",
        "runs",
        "models",
        "accuracy",
        "reports --output drift.html",
        "alerts check",
    ),
    *("users list", "audit", "decisions", "approve --all"),
    "override SKU000000 --factor 1.2 --until {next_month} --reason Benchmark",
    *("train", "promote 2 --force", "rollback"),
]


def large_cycle(bench: Bench) -> None:
    bench.workspace(bench.large)
    shutil.rmtree(bench.workspace(bench.large, LONGER_HISTORY))


def large_workspace(bench: Bench) -> None:
    _run_all(bench, bench.large, bench.workspace(bench.large), AT_ANY_SIZE)


def small_workspace(bench: Bench) -> None:
    """The commands that change things work on the restored copy, which no other group uses."""
    root = bench.workspace(SMALL)
    _run_all(bench, SMALL, root, AT_ANY_SIZE)
    _run_all(bench, SMALL, root / "restored", WHEN_SMALL)


def demo(bench: Bench) -> None:
    bench.command("demo --no-serve", "simulated", "demo", "--no-serve")


def _run_all(bench: Bench, data: str, root: Path, lines: list[str]) -> None:
    next_month = published_run(Workspace.open(root)).as_of + timedelta(days=30)
    for line in lines:
        words = shlex.split(line.format(next_month=next_month))
        bench.command(line.partition(" --")[0], data, *words, cwd=root)
