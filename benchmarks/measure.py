"""Time a command and its peak memory, as a user would meet them."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

FORESTOCK = [sys.executable, "-m", "forestock"]
LAUNCH = [sys.executable, "-I", "-S", Path(__file__).resolve().with_name("launch.py")]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    gigabytes: float
    """The peak of its largest process."""
    output: str
    stopped: bool = False
    """Whether it was ended for passing its time limit."""
    cpu_seconds: float = 0
    errors: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


class CommandError(Exception):
    """Its first line is the command, and the rest is the command's standard error."""


def measure(
    *command: str | Path,
    cwd: Path | None = None,
    limit_seconds: float | None = None,
    status: int = 0,
) -> Measurement:
    """Run a command to its end, at which it must exit with `status`."""
    with tempfile.NamedTemporaryFile("r") as report:
        finished = subprocess.run(
            [*LAUNCH, report.name, str(limit_seconds or 0), *command],
            cwd=cwd,
            env=user_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        code, seconds, cpu_seconds, peak_bytes = map(float, report.read().split())
    stopped = code < 0 and seconds >= (limit_seconds or float("inf"))
    if code != status and not stopped:
        shown = shlex.join(map(str, command))
        raise CommandError(f"{shown} exited with {code:.0f}:\n{finished.stderr}")
    return Measurement(
        seconds, peak_bytes / 1e9, finished.stdout, stopped, cpu_seconds, finished.stderr
    )


def user_environment() -> dict[str, str]:
    """Bytecode may be cached, and no OpenMP variable is set, as importing Forestock does."""
    dropped = ("OMP_", "GOMP_", "KMP_", "PYTHONDONTWRITEBYTECODE")
    return {name: text for name, text in os.environ.items() if not name.startswith(dropped)}


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """A parser with the option that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--shared",
        type=lambda path: Path(path).resolve(),
        required=True,
        help="the folder that holds cases/, samples/ and referee/",
    )
    return parser
