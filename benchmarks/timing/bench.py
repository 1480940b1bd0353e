"""What the groups share: the inputs, the clock, and a way to fail that loses one row only."""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cycle import time_cycle
from measure import FORESTOCK, Measurement, measure
from shapes import SHAPES, write_case

from timing.report import Report, Row

SMALL = "20-series"
COMMAND, PYTHON, DAG, API, PAGE = "command", "Python", "DAG", "API", "page"
LONGEST_SECONDS = 150


class OutOfTimeError(Exception):
    pass


@dataclass
class Bench:
    shared: Path
    scratch: Path
    report: Report
    large: str
    minutes: float
    patience: float
    _started: float = field(default_factory=time.monotonic)

    @property
    def seconds_used(self) -> float:
        return time.monotonic() - self._started

    def seconds_left(self) -> float:
        if (left := 60 * self.minutes - self.seconds_used) <= 0:
            raise OutOfTimeError
        return left

    @contextmanager
    def attempt(self, feature: str, interface: str, data: str) -> Iterator[None]:
        """A failure in the block becomes a row that says so."""
        try:
            yield
        except OutOfTimeError:
            self.report.add(Row(feature, interface, data, note="SKIPPED: out of time"))
        except Exception as error:
            traceback.print_exc()
            self.report.add(Row(feature, interface, data, note=f"FAILED: {last_line(error)}"))

    def measure(
        self, *command: str | Path, cwd: Path | None = None, status: int = 0
    ) -> Measurement:
        """One that hangs must not use up the time of the rest."""
        result = self.within(LONGEST_SECONDS, *command, cwd=cwd, status=status)
        if result.stopped:
            raise TimeoutError(f"Unfinished after {LONGEST_SECONDS} s.")
        return result

    def within(
        self, seconds: float, *command: str | Path, cwd: Path | None = None, status: int = 0
    ) -> Measurement:
        limit = min(seconds, self.seconds_left())
        result = measure(*command, cwd=cwd or self.scratch, status=status, limit_seconds=limit)
        if result.stopped:
            self.seconds_left()
        return result

    def command(
        self, feature: str, data: str, *arguments: str | Path, cwd: Path | None = None
    ) -> None:
        """Add a row for one `forestock` command."""
        with self.attempt(feature, COMMAND, data):
            result = self.measure(*FORESTOCK, *arguments, cwd=cwd)
            self.report.add(Row(feature, COMMAND, data, result.seconds, result.gigabytes))

    def call(self, feature: str, data: str, setup: str, statement: str) -> float | None:
        """Add a row for a statement in a fresh Python. The memory is also that of its `setup`."""
        timed = f"started = clock()\n{statement}\nprint(clock() - started)"
        script = f"from time import perf_counter as clock\n{setup}\n{timed}"
        with self.attempt(feature, PYTHON, data):
            result = self.measure(sys.executable, "-c", script)
            seconds = float(result.output.split()[-1])
            self.report.add(Row(feature, PYTHON, data, seconds, result.gigabytes))
            return seconds
        return None

    def case(self, name: str) -> Path:
        """A real case's folder, or a simulated one's, which is written on first use."""
        self.seconds_left()
        if name not in SHAPES:
            return self.shared / "cases" / name
        folder = self.scratch / "cases" / name
        return folder if folder.exists() else write_case(SHAPES[name], folder)

    def workspace(self, name: str, times: int = 1) -> Path:
        """A workspace that has run two days of a case. Its first use makes it, and adds rows."""
        folder, data = self.scratch / f"{name}-{times}", tiled(name, times)
        if not folder.exists():
            with self.attempt("the cycle", COMMAND, data):
                steps = time_cycle(self.case(name), folder, times)
                for label, step in steps:
                    self.report.add(Row(label, COMMAND, data, step.seconds, step.gigabytes))
                    self.seconds_left()
        self.seconds_left()
        return folder / "workspace"


def tiled(case: str, times: int) -> str:
    return case if times == 1 else f"{case}, {times}x history"


def last_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1][:160]
