"""The workspace cycle on a daily case: the first run, a further day, and that day again.

Stock, open orders and buying terms are simulated. The case's last day is held back, and loaded as
the further day. The script fails if that day trains a demand model, or if repeating it changes a
file or a forecast.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from cycle_inputs import DAY, Exports
from measure import FORESTOCK, Measurement, measure, parser_for

from forestock.data.reading import read_table
from forestock.pipeline import ingest
from forestock.pipeline.workspace import Workspace
from forestock.records.batches import Batch, State

FOLDERS = ("warehouse", "features/offline", "runs", "mlflow/artifacts", "evidently")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--case", default="m5")
    parser.add_argument("--times", type=int, default=1, help="tile the history so many times")
    parser.add_argument("--days", type=int, default=0, help="days that came as their own batches")
    arguments = parser.parse_args()
    case = arguments.shared / "cases" / arguments.case
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{case.name}, with simulated supply and the history tiled {arguments.times} times")
        steps = shown(time_cycle(case, Path(scratch), arguments.times, days=arguments.days))
        print(f"{'a day in all':28} {day_seconds(steps):.1f} s")
        check_repeat(Path(scratch))


def time_cycle(
    case: Path, folder: Path, times: int = 1, *, copies: int = 1, days: int = 0
) -> Iterator[tuple[str, Measurement]]:
    """Build `folder / "workspace"`. The labels of the further day's steps start with "day:"."""
    exports, root = Exports(case, times, copies), folder / "workspace"
    workspace = Workspace.create(root, {"schedule": {"live": False, "settle_seconds": 0}})
    exports.write_history(root / "inbox", exports.last_day - days * DAY)
    yield "ingest of the history", measure(*FORESTOCK, "ingest", cwd=root)
    for day in pd.date_range(end=exports.last_day - DAY, periods=days):
        store_day(workspace, exports, day)
    yield "first run, with training", measure(*FORESTOCK, "run", cwd=root)
    exports.write_day(root / "inbox", exports.last_day)
    yield "day: ingest", measure(*FORESTOCK, "ingest", cwd=root)
    yield "day: run", measure(*FORESTOCK, "run", cwd=root)


def store_day(workspace: Workspace, exports: Exports, day: pd.Timestamp) -> None:
    """As if its three files had been loaded the next morning, but without validating them."""
    morning = (day + DAY).tz_localize("UTC").to_pydatetime()
    for table, rows in exports.day(day).items():
        batch = Batch(table, f"{day:%Y-%m-%d}", State.LOADED, known_at=morning)
        ingest.store(workspace, batch, read_table(table, rows.reset_index(drop=True)).frame)


def shown(steps: Iterator[tuple[str, Measurement]]) -> dict[str, Measurement]:
    results = {}
    for label, result in steps:
        print(f"{label:28} {result}, {result.cpu_seconds:.1f} s of CPU", flush=True)
        results[label] = result
    return results


def day_seconds(steps: dict[str, Measurement]) -> float:
    return sum(step.seconds for label, step in steps.items() if label.startswith("day:"))


def check_repeat(folder: Path) -> None:
    root = folder / "workspace"

    def forecasts() -> pd.DataFrame:
        measure(*FORESTOCK, "export", "forecasts", "--output", folder / "f.parquet", cwd=root)
        return pd.read_parquet(folder / "f.parquet")

    def files() -> dict[Path, int]:
        paths = (path for name in FOLDERS for path in (root / name).rglob("*"))
        return {path: path.stat().st_mtime_ns for path in paths}

    once, before = forecasts(), files()
    if set(once["model_version"]) != {1}:
        sys.exit("The further day was not scored by the first champion.")
    print(f"{'the same run again':28} {measure(*FORESTOCK, 'run', cwd=root)}")
    if files() != before or not once.equals(forecasts()):
        sys.exit("Running the day again changed something.")
    print("The further day trained no demand model, and running it again changed nothing.")


if __name__ == "__main__":
    main()
