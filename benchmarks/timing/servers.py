"""A `forestock` command that serves on loopback, from its start until it is no longer needed."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from measure import FORESTOCK, CommandError, user_environment

from timing.bench import COMMAND, LONGEST_SECONDS, Bench
from timing.report import Row

PORTS = ("WEB__PORT", "SERVICES__AIRFLOW_PORT", "SERVICES__MLFLOW_PORT")


@dataclass
class Server:
    bench: Bench
    process: psutil.Popen
    log: Path
    dashboard: str
    airflow: str

    def gigabytes(self) -> float:
        """What it and the processes that it started hold now."""
        held = 0
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                held += process.memory_info().rss
        return held / 1e9

    def wait_until(self, condition: Callable[[], object], every_seconds: float) -> None:
        deadline = time.monotonic() + LONGEST_SECONDS
        while not condition():
            self.bench.seconds_left()
            if self.process.poll() is not None:
                raise CommandError(f"The server ended:\n{self.log.read_text()}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"Waited {LONGEST_SECONDS} s for the server.")
            time.sleep(every_seconds)


@contextmanager
def running(bench: Bench, command: str, root: Path, data: str) -> Iterator[Server]:
    """Adds a row for the time until it says that it is ready."""
    ports = _free_ports(len(PORTS))
    settings = {f"FORESTOCK_{name}": str(port) for name, port in zip(PORTS, ports, strict=True)}
    started = time.perf_counter()
    with tempfile.NamedTemporaryFile() as log:
        process = psutil.Popen(
            [*FORESTOCK, command],
            cwd=root,
            env=user_environment() | settings,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        try:
            urls = (f"http://127.0.0.1:{port}" for port in ports[:2])
            server = Server(bench, process, Path(log.name), *urls)
            server.wait_until(lambda: "Ready" in server.log.read_text(), 0.05)
            seconds = time.perf_counter() - started
            row = Row(f"{command}, until ready", COMMAND, data, seconds, server.gigabytes())
            bench.report.add(row)
            yield server
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
                process.wait(LONGEST_SECONDS)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in taken]
