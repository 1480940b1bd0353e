"""Throw-away PostgreSQL, Redis and MLflow servers on loopback, which a test may stop and start.

The fixtures `postgres`, `redis` and `mlflow_server` last for the session, and are running when a
test begins. A missing program skips the test, or fails it if `CI` is set.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, islice
from pathlib import Path

import pytest

HOST = "127.0.0.1"
PASSWORD = "never-to-be-printed"
PATIENCE_SECONDS = 600
"""For a machine that is busy with other work. A server's death ends the wait at once."""
PORTS = range(12000, 32000)
"""Below those that the system hands out, which could go to another socket before a server binds."""
_turns = count(os.getpid() * 100)  # Each process of the tests begins elsewhere.


def program(name, package):
    """Debian keeps PostgreSQL's programs off the PATH."""
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{name} is not installed. It comes with {package}.")


def free_ports(number):
    """No port is given twice."""
    candidates = (PORTS[turn % len(PORTS)] for turn in _turns)
    return list(islice(filter(_is_free, candidates), number))


def _is_free(port):
    with suppress(OSError), socket.create_server((HOST, port)):
        return True
    return False


class Server:
    """Keeps its port and its data from one start to the next."""

    stop_signal = signal.SIGKILL
    user = None

    def __init__(self):
        # Not under pytest's folder, which only its owner can enter.
        self.folder = Path(tempfile.mkdtemp(prefix="forestock-server-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.port,) = free_ports(1)
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        """Returns once it answers. Does nothing to a server that is running."""
        if self.process is not None:
            return self
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.answers():
            assert self.process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        return self

    def stop(self):
        """As in a crash: clients get no farewell."""
        if self.process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, self.stop_signal)
            self.process.wait()
            self.process = None

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # Its other processes have sessions of their own.
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __init__(self):
        self.programs = Path(program("initdb", "Debian's postgresql")).resolve().parent
        super().__init__()
        self._numbers = count(1)
        (self.folder / "password").write_text(PASSWORD)
        options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256"]
        options += ["--encoding=UTF8", "--no-locale", "--no-sync"]
        initdb = [self.programs / "initdb", *options, "data"]
        subprocess.run(initdb, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        return [self.programs / "postgres", "-D", "data", "-h", HOST, f"-p{self.port}", "-Fk", ""]

    def answers(self):
        ready = [self.programs / "pg_isready", "--quiet", "--host", HOST, f"--port={self.port}"]
        return subprocess.run(ready).returncode == 0

    def url(self, database):
        return f"postgresql://postgres:{PASSWORD}@{HOST}:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        import psycopg

        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    def __init__(self):
        self.program = program("redis-server", "Debian's redis-server")
        super().__init__()
        self._numbers = count(1)

    def command(self):
        options = f"--bind {HOST} --port {self.port} --requirepass {PASSWORD}"
        return [self.program, *options.split(), "--appendonly", "yes", "--databases", "1000"]

    def answers(self):
        import redis

        with suppress(redis.ConnectionError), redis.from_url(self.url(0)) as client:
            return client.ping()
        return False

    def url(self, database):
        return f"redis://:{PASSWORD}@{HOST}:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        return self.url(next(self._numbers))


class Mlflow(Server):
    """Serves artifacts too. It has one registry, so workspaces that share it share champions."""

    def __init__(self, database_url="sqlite:///mlflow.sqlite"):
        super().__init__()
        self.database_url = database_url
        self.url = f"http://{HOST}:{self.port}"

    def command(self):
        from forestock.core.environment import DEFAULTS

        variables = DEFAULTS | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        return [
            *("env", *map("=".join, variables.items()), sys.executable, "-m", "mlflow", "server"),
            *("--host", HOST, "--port", str(self.port), "--workers", "1"),
            *("--backend-store-uri", self.database_url, "--artifacts-destination", "artifacts"),
        ]

    def answers(self):
        import httpx

        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health", trust_env=False).is_success
        return False


def on_servers(postgres, redis, mlflow_server=None):
    """A `[services]` section of empty databases. With no server, MLflow is on PostgreSQL too."""
    return {
        "records_url": postgres.new_database(),
        "feast_registry_url": postgres.new_database(),
        "mlflow_url": mlflow_server.url if mlflow_server else postgres.new_database(),
        "online_store_url": redis.new_database(),
    }


@pytest.fixture(scope="session")
def running():
    """Gives the session's one server of a kind, started."""
    servers = {}
    with ExitStack() as stack:

        def server(kind):
            if kind not in servers:
                servers[kind] = stack.enter_context(kind())
            return servers[kind].start()

        yield server


@pytest.fixture
def postgres(running):
    return running(Postgres)


@pytest.fixture
def redis(running):
    return running(Redis)


@pytest.fixture
def mlflow_server(running):
    return running(Mlflow)
