"""Long-running child processes, which end together and leave nothing behind."""

import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from forestock.core.errors import WorkspaceError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_TO_END = 15
LINES_OF_LOG = 15


class _StoppedError(Exception):
    pass


class Processes:
    """Leaving the `with` block ends every process that was started, and all that they started.

    A stop signal leaves the block quietly, at the next wait, so it cannot interrupt the clean-up.
    If this process is killed outright, a guard, which is this module run as a program, ends them.
    """

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        # Remembered, because Airflow's tasks leave their parent's process group, and can no
        # longer be traced to us once that parent has died.
        self._descendants: set[psutil.Process] = set()
        self._stopping = False

    def __enter__(self) -> Self:
        self._handlers = {number: signal.signal(number, self._stop) for number in STOP_SIGNALS}
        self._guard = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        return self

    def start(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        with (self._logs / f"{name}.log").open("wb") as log:
            self._children[name] = subprocess.Popen(
                command,
                env=environment,
                cwd=self._logs,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self._remember_descendants()

    def run(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Start a process, and wait for it to succeed."""
        self.start(name, command, environment)
        self.wait_until(lambda: self._children[name].poll() == 0, may_end=name)
        del self._children[name]

    def wait_until(
        self, condition: Callable[[], bool], seconds: float = math.inf, may_end: str = ""
    ) -> bool:
        """False if time ran out. Raises if a process dies meanwhile."""
        deadline = time.monotonic() + seconds
        while not condition():
            self._remember_descendants()
            if self._stopping:
                raise _StoppedError
            for name, child in self._children.items():
                if (code := child.poll()) is not None and (code or name != may_end):
                    raise WorkspaceError(f"{name} stopped, with code {code}. {self._tail(name)}")
            if time.monotonic() > deadline:
                return False
            time.sleep(SECONDS_BETWEEN_LOOKS)
        return True

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        for number in (signal.SIGTERM, signal.SIGKILL):
            self._remember_descendants()
            for child in self._children.values():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, number)
            _signal_and_wait(self._descendants, number)
        self._guard.kill()
        self._guard.communicate()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        return kind is _StoppedError

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _remember_descendants(self) -> None:
        family = {process for process in self._descendants if process.is_running()}
        parents = {child.pid for child in self._children.values() if child.poll() is None}
        self._descendants = _with_descendants(family | set(map(psutil.Process, parents)))
        ids = " ".join(str(process.pid) for process in self._descendants)
        with suppress(BrokenPipeError):
            assert self._guard.stdin
            self._guard.stdin.write(f"{ids}\n".encode())

    def _tail(self, name: str) -> str:
        log = self._logs / f"{name}.log"
        lines = log.read_text(errors="replace").splitlines()[-LINES_OF_LOG:]
        return "\n".join([f"The end of {log}:", *lines])


def _with_descendants(processes: Collection[psutil.Process]) -> set[psutil.Process]:
    everyone, family = list(psutil.process_iter(["ppid"])), set(processes)
    parents = {process.pid for process in family}
    while born := {process for process in everyone if process.info["ppid"] in parents} - family:
        family |= born
        parents = {process.pid for process in born}
    return family


def _signal_and_wait(processes: Collection[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    psutil.wait_procs(processes, timeout=SECONDS_TO_END)


def _guard() -> None:
    """Each line of input lists the processes to end. Input ends when its writer dies."""
    ids: set[int] = set()
    for line in sys.stdin:
        ids = set(map(int, line.split()))
    family = {process for process in psutil.process_iter() if process.pid in ids}
    for number in (signal.SIGTERM, signal.SIGKILL):
        family = _with_descendants([process for process in family if process.is_running()])
        _signal_and_wait(family, number)


if __name__ == "__main__":
    _guard()
