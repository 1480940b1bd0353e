"""Runs commands in processes of their own, and halts one at a chosen point for a fault to strike.

The processes are forked from a server that has only imported the libraries, since imports would
be most of each command. A point is counted in writes and calls, not in seconds, so a busy machine
halts at the same place.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module

PATIENCE_SECONDS = 600
WHOLE = "the whole command"
PRELOADED = [
    *("forestock.cli.main", "forestock.data.validation.checkpoint", "forestock.monitoring.reports"),
    *(f"forestock.pipeline.{name}" for name in ("collecting", "promotion", "retention", "restore")),
    *("forestock.pipeline.risk_cycle", "forestock.feature_repo.stored_demand"),
    *("feast.infra.offline_stores.duckdb", "feast.infra.passthrough_provider"),
    *("feast.infra.registry.sql", "ibis.backends.duckdb", "apprise", "psycopg", "redis"),
    *("mlflow.pyfunc", "mlflow.store.tracking.sqlalchemy_store", "alembic.command"),
]
forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(PRELOADED)


@dataclass(frozen=True)
class Point:
    """So many calls and returns after a step's nth write. Its start counts as write 0."""

    step: str
    write: int = 0
    calls: int = 1

    @classmethod
    def drawn(cls, rng, step, writes):
        """Most points fall just after a write, where a fault does its harm; some fall far on."""
        return cls(step, int(rng.integers(writes[step] + 1)), int(30_000 ** rng.random()))


@dataclass(frozen=True)
class Ending:
    code: int
    output: str
    writes: Counter
    """How many each step made."""

    @property
    def error(self):
        """Its one line of complaint."""
        assert self.code == 1, self.output
        assert "Traceback" not in self.output, self.output
        line = self.output.splitlines()[-1]
        assert line.startswith("Error: "), self.output
        return line


class Command:
    """`forestock ARGUMENTS` in a folder. With a point, the constructor returns when it is there."""

    def __init__(self, folder, *arguments, point=None, environment=None):
        self._log = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        self._pipe, theirs = forks.Pipe()
        job = (folder, list(map(str, arguments)), environment or {}, self._log.name, point, theirs)
        self._process = forks.Process(target=_perform, args=job, daemon=True)
        self._process.start()
        theirs.close()
        if point:
            assert self._receive() == "halted", f"It never came to {point}.\n{self._log.read()}"

    def kill(self):
        self._process.kill()
        return self.finish()

    def release(self):
        self._pipe.send("go on")
        return self

    def finish(self):
        writes = self._receive()
        self._process.join()
        with self._log, self._pipe:
            return Ending(self._process.exitcode, self._log.read(), writes)

    def _receive(self):
        if not self._pipe.poll(PATIENCE_SECONDS):
            self._process.kill()
            raise TimeoutError(self._log.read())
        try:
            return self._pipe.recv()
        except EOFError:
            return None


def forestock(folder, *arguments, **options):
    return Command(folder, *arguments, **options).finish()


def succeed(folder, *arguments, **options):
    ending = forestock(folder, *arguments, **options)
    assert ending.code == 0, ending.output
    return ending


def apart(function, *arguments):
    """Call a function in a new process, which has no connection or cache from an earlier call."""
    with ProcessPoolExecutor(1, forks) as pool:
        return pool.submit(function, *arguments).result()


def _perform(folder, arguments, environment, log, point, pipe):
    from forestock.cli.main import main

    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
        stream.reconfigure(line_buffering=True)
    os.chdir(folder)
    os.environ.update(environment)
    sys.argv = ["forestock", *arguments]
    tracker = _Tracker(point, pipe)
    try:
        tracker.following(WHOLE, main)()
    finally:
        pipe.send(tracker.writes)


class _Tracker:
    """Counts writes to files, databases and servers, and halts at the point."""

    def __init__(self, point, pipe):
        from sqlalchemy import Engine, event

        from forestock.monitoring import delivery
        from forestock.pipeline.cycle import STEPS

        self.point, self.pipe, self.writes, self.active = point, pipe, Counter(), []
        for step in (step for stage in STEPS.values() for step in stage):
            module, name = step.function.split(":")
            self._follow(step.name, import_module(f"forestock.pipeline.{module}"), name)
        self._follow("delivery", delivery, "send_outbox")
        event.listen(Engine, "after_cursor_execute", self._statement)
        sys.addaudithook(self._audit)

    def following(self, step, function):
        def followed(*arguments):
            self.active.append(step)
            self._count_down_if_due()
            try:
                return function(*arguments)
            finally:
                self.active.pop()
                if self.point and self.point.step == step:
                    self._halt()

        return followed

    def _follow(self, step, module, name):
        setattr(module, name, self.following(step, getattr(module, name)))

    def _statement(self, connection, cursor, statement, *_):
        if not statement.lstrip().startswith(("SELECT", "PRAGMA")):
            self._write()

    def _audit(self, event, arguments):
        opens_to_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if opens_to_write or event in ("os.rename", "os.remove", "http.client.send"):
            self._write()

    def _write(self):
        if threading.current_thread() is threading.main_thread():
            self.writes.update(self.active)
            self._count_down_if_due()

    def _count_down_if_due(self):
        point = self.point
        if point and point.step in self.active and self.writes[point.step] == point.write:
            self.calls_left = point.calls
            sys.setprofile(self._call)

    def _call(self, *_):
        self.calls_left -= 1
        if self.calls_left <= 0:
            self._halt()

    def _halt(self):
        sys.setprofile(None)
        if self.point:
            self.point = None
            self.pipe.send("halted")
            self.pipe.recv()
