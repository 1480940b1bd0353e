import os
import signal
import subprocess
import sys

import psutil
import pytest

from forestock.core.errors import WorkspaceError
from forestock.pipeline import processes as module
from forestock.pipeline.processes import Processes

PARENT = """
import subprocess, sys, time
stubborn = "import signal, time; signal.signal(15, signal.SIG_IGN); time.sleep(300)"
child = subprocess.Popen([sys.executable, "-c", stubborn], start_new_session=True)
print(child.pid, flush=True)
time.sleep(300)
"""


def start_family(processes, logs):
    """A process whose child leaves its session and ignores SIGTERM."""
    processes.start("parent", [sys.executable, "-c", PARENT], os.environ)
    assert processes.wait_until((logs / "parent.log").read_text, seconds=120)
    child = psutil.Process(int((logs / "parent.log").read_text()))
    processes.wait_until(lambda: False, seconds=0)
    return child.parent(), child


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(module, "SECONDS_TO_END", 1)


def test_a_death_is_reported_and_its_orphans_are_ended(tmp_path):
    family = []

    def serve():
        with Processes(tmp_path) as processes:
            family.extend(start_family(processes, tmp_path))
            family[0].kill()
            processes.wait_until(lambda: False, seconds=120)

    with pytest.raises(WorkspaceError, match="parent stopped, with code -9"):
        serve()
    assert all(map(is_gone, family))


def test_a_stop_signal_ends_everything_quietly(tmp_path):
    with Processes(tmp_path) as processes:
        family = start_family(processes, tmp_path)
        signal.raise_signal(signal.SIGTERM)
        processes.wait_until(lambda: False, seconds=120)
        pytest.fail("the signal did not leave the block")
    assert all(map(is_gone, family))


OWNER = """
import os, sys
from pathlib import Path
from forestock.pipeline.processes import Processes
with Processes(Path(sys.argv[1])) as processes:
    processes.start("shell", ["sh", "-c", "sleep 300 & echo started; wait"], os.environ)
    processes.wait_until(Path(sys.argv[1], "shell.log").read_text)
    print(flush=True)
    processes.wait_until(lambda: False)
"""


def test_nothing_outlives_an_owner_that_is_killed_outright(tmp_path):
    with subprocess.Popen([sys.executable, "-c", OWNER, tmp_path], stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        family = psutil.Process(owner.pid).children(recursive=True)
        owner.kill()
    assert len(family) == 3  # The shell, its child and the guard.
    psutil.wait_procs(family, timeout=120)
    assert all(map(is_gone, family))
