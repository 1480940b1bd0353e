"""docker-compose.yml as Compose reads it, and its services as processes of this machine."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from support.services import HOST, PATIENCE_SECONDS, Postgres, free_ports, program

from forestock.pipeline.processes import Processes

ROOT = Path(__file__).parents[2]
PORT = r"(?:(?<=[:=])|^)(\d{4})\b"


def compose(folder, *arguments):
    """Runs Compose on a copy, so that no secret or setting of the clone's own is read."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    bare = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    run = partial(subprocess.run, cwd=folder, env=bare, capture_output=True, text=True)
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]) and run([*command, "version"]).returncode == 0:
            return run([*command, *arguments])
    return pytest.skip("Compose is not installed. It comes with Docker, or from conda-forge.")


def make_secrets(folder):
    shutil.copytree(ROOT / "docker", folder / "docker", dirs_exist_ok=True)
    return subprocess.run([folder / "docker" / "make-secrets"], capture_output=True).returncode


def configuration(folder, settings=None):
    """With new secrets, every profile, and the given variables in forestock.env."""
    assert make_secrets(folder) == 0
    lines = (f"{name}={value}\n" for name, value in (settings or {}).items())
    (folder / "forestock.env").write_text("".join(lines))
    checked = compose(folder, "--profile", "dask", "config", "--format", "json")
    assert (checked.returncode, checked.stderr) == (0, "")
    return json.loads(checked.stdout)


@contextmanager
def local_stack(folder, settings):
    program("redis-server", "Debian's redis-server")
    config = configuration(folder, settings)
    with Postgres() as postgres, Processes(folder) as processes:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # Ctrl-C still ends the tests.
        yield Stack(folder, config, postgres, processes)


class Stack:
    """Commands, variables, health checks and order are the file's. Only places change.

    Every host becomes loopback, every port a free one, and /srv a folder of the test's.
    """

    def __init__(self, folder, config, postgres, processes):
        self.folder, self.processes, self._postgres = folder, processes, postgres
        self.services, self._configs = config["services"], config["configs"]
        ports = set().union(*map(self._own_ports, self.services))
        self.ports = dict(zip(ports, free_ports(len(ports)), strict=True)) | {5432: postgres.port}
        self._started, self._healthy = set(), set()

    def up(self, *names):
        """Start services, each after what it depends on."""
        for name in names:
            if name not in self._started:
                needs = self.services[name].get("depends_on", {})
                self.up(*needs)
                self.wait(*(n for n in needs if needs[n]["condition"] == "service_healthy"))
                self._start(name)
                self._started.add(name)

    def wait(self, *names):
        for name in set(names) - self._healthy:
            _, *test = map(self.local, self.services[name]["healthcheck"]["test"])
            assert self.processes.wait_until(
                lambda name=name, test=test: self.execute(name, *test).returncode == 0,
                PATIENCE_SECONDS,
            ), f"{name} is not healthy"
            self._healthy.add(name)

    def execute(self, name, *command):
        """As `docker compose exec` would."""
        return subprocess.run(
            command,
            cwd=self._working_folder(name),
            env=self.environment(name),
            capture_output=True,
            text=True,
        )

    def environment(self, name):
        own = self.services[name].get("environment", {})
        programs = [Path(sys.executable).parent, self._postgres.programs, os.environ["PATH"]]
        return (
            {key: text for key, text in os.environ.items() if key.startswith(("PYTHON", "OMP_"))}
            | {"PATH": os.pathsep.join(map(str, programs)), "HOME": str(self.folder)}
            | {key: self.local(text) for key, text in own.items()}
        )

    def url(self, port):
        return f"http://{HOST}:{self.ports[port]}"

    def local(self, text):
        for name, port in re.findall(r"(?<=[/@])([a-z-]+):(\d{4})\b", text):
            assert int(port) in self._own_ports(name), f"{name} does not listen on {port}"
            text = text.replace(f"{name}:{port}", f"{HOST}:{port}")
        text = re.sub(r"0\.0\.0\.0|(?<=--host=).+", HOST, text)
        text = re.sub(PORT, lambda port: str(self.ports[int(port[0])]), text)
        return text.replace("/srv/", f"{self.folder}/srv/").replace("$$", "$")

    def _own_ports(self, name):
        service = self.services[name]
        words = [*(service["command"] or []), *service.get("healthcheck", {}).get("test", [])]
        own = (word for word in words if not re.search(r"[/@][a-z-]+:\d", word))
        return {int(port) for word in own for port in re.findall(PORT, word)}

    def _working_folder(self, name):
        path = Path(self.local(self.services[name].get("working_dir", f"/srv/{name}")))
        path.mkdir(parents=True, exist_ok=True)
        return path

    def _start(self, name):
        service = self.services[name]
        files = {
            each["target"]: self.local(self._configs[each["source"]]["content"])
            for each in service.get("configs", [])
        }
        if name == "postgres":  # Its command is the image's, which runs these on its first start.
            psql = [self._postgres.programs / "psql", "-qv", "ON_ERROR_STOP=1"]
            url = self._postgres.start().url("postgres")
            subprocess.run([*psql, url], input="".join(files.values()), text=True, check=True)
            return
        for target in [*files, *(f"{each['target']}/_" for each in service.get("volumes", []))]:
            if target.startswith("/srv/"):
                Path(self.local(target)).parent.mkdir(parents=True, exist_ok=True)
        for target, content in files.items():
            Path(self.local(target)).write_text(content)
        in_folder = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', self._working_folder(name)]
        start = self.processes.run if service["restart"] == "no" else self.processes.start
        start(name, [*in_folder, *map(self.local, service["command"])], self.environment(name))
