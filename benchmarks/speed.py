"""Time every feature through each of its interfaces, and hold the results to their targets.

Rows are printed and saved as they come, and one that fails costs no other. The exit status is 1
if a row failed or a target was missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import parser_for
from timing import commands, one_shot, reading, risk, scheduler, targets, web
from timing.bench import Bench
from timing.report import Report

GROUPS = {
    "start-up": one_shot.start_up,
    "small": one_shot.small_cases,
    "large": one_shot.large_case,
    "cycle": commands.large_cycle,
    "large-workspace": commands.large_workspace,
    "large-web": web.large_workspace,
    "workspace": commands.small_workspace,
    "web": web.small_workspace,
    "dags": scheduler.dags,
    "one-shot": one_shot.other_commands,
    "large-one-shot": one_shot.other_commands_at_size,
    "shapes": one_shot.odd_shapes,
    "risk": risk.classifier,
    "reading": reading.files,
    "demo": commands.demo,
    "models": one_shot.models,
}
"""Those that the targets need come first, so that a slow machine runs out of time on the others."""


def main() -> None:
    options = _options()
    with tempfile.TemporaryDirectory() as scratch, options.output.open("w") as file:
        report = Report(file)
        bench = Bench(
            options.shared, Path(scratch), report, options.large, options.minutes, options.patience
        )
        for name, group in GROUPS.items():
            if name in (options.groups or GROUPS):
                with bench.attempt(f"the group {name}", "", ""):
                    group(bench)
                print(f"({name} ended after {bench.seconds_used:.0f} s)", file=sys.stderr)
        passed = report.close(targets.ratios(bench), bench.seconds_used)
    sys.exit(0 if passed else 1)


def _options() -> argparse.Namespace:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"default: all of {', '.join(GROUPS)}")
    add("--output", type=Path, default=Path("speed.md"), help="default: %(default)s")
    add("--large", default="m5", metavar="CASE", help="the large daily case (default: %(default)s)")
    add("--minutes", type=float, default=19, help="skip what is left then (default: %(default)s)")
    add(
        "--patience",
        type=float,
        default=2.5,
        help="stop a peer at so many times our time, except on the large case (default: 2.5)",
    )
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}; choose from {', '.join(GROUPS)}")
    return options


if __name__ == "__main__":
    main()
