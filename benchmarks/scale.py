"""Ingest, training and the daily cycle on a case, and on the case with its series tiled.

The tiled series are copies of the real ones under other item codes. Stock, open orders and buying
terms are simulated.
"""

import tempfile
from pathlib import Path

from cycle import FOLDERS, shown, time_cycle
from measure import Measurement, parser_for

STORES = (*FOLDERS, "features/online.db", "records.sqlite")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--case", default="m5")
    parser.add_argument("--times", type=int, default=10, help="tile the series so many times")
    arguments = parser.parse_args()
    case = arguments.shared / "cases" / arguments.case
    one, many = (run_tiled(case, copies) for copies in (1, arguments.times))

    print(f"\n{arguments.times} times the series against once")
    for label, step in many.items():
        time, memory = step.seconds / one[label].seconds, step.gigabytes / one[label].gigabytes
        print(f"{label:28} {time:.1f} times the time, {memory:.1f} times the memory")
    short, long = (sum(step.seconds for step in steps.values()) for steps in (one, many))
    peak = max(step.gigabytes for step in many.values())
    print(f"{'in all':28} {long / short:.1f} times the time, in {peak:.2f} GB")


def run_tiled(case: Path, copies: int) -> dict[str, Measurement]:
    print(f"\n{case.name}, with simulated supply and the series tiled {copies} times")
    with tempfile.TemporaryDirectory() as scratch:
        steps = shown(time_cycle(case, Path(scratch), copies=copies))
        for name in STORES:
            path = Path(scratch, "workspace", name)
            size = sum(file.stat().st_size for file in (path, *path.rglob("*")))
            print(f"{name:28} {size / 1e6:,.0f} MB on disk")
    return steps


if __name__ == "__main__":
    main()
