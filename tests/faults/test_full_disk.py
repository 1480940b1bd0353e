"""A real file system, small and of the test's own, fills up in the middle of a command."""

import os
import subprocess
from itertools import cycle, islice

import numpy as np
import pytest
from support.interruptions import WHOLE, Command, Point, forestock

from forestock.pipeline.workspace import Workspace

FILLS, SEED = int(os.environ.get("FAULT_FILLS", "2")), int(os.environ.get("FAULT_SEED", "0"))
DISK_BYTES = 16 * 2**20
TARGETS = [
    *(("run", "plan"), ("ingest", WHOLE), ("run", "features"), ("run", "materialize")),
    *(("run", "monitor"), ("train", WHOLE), ("first run", WHOLE), ("run", WHOLE)),
]


@pytest.fixture
def disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", tmp_path]
    try:
        subprocess.run(mount, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("Mounting a tmpfs needs Linux, and root.")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    assert disk.is_mount()
    with pytest.raises(OSError, match="No space left"):
        (disk / "filler").write_bytes(bytes(DISK_BYTES + 1))
    return disk / "filler"


@pytest.mark.parametrize(
    ("number", "name", "step"),
    [(number, *target) for number, target in enumerate(islice(cycle(TARGETS), FILLS))],
)
def test_a_full_disk_is_named_and_harms_nothing(story, disk, number, name, step):
    scene = story[name]
    folder = scene.workspace(disk)
    point = Point.drawn(np.random.default_rng([SEED, number]), step, scene.writes)
    print(point)

    command = Command(folder, *scene.command, point=point)
    filler = fill(disk)
    ending = command.release().finish()

    # What is left of a command may fit in the room that its own files give back.
    assert ending.code == 0 or "A disk is full" in ending.error
    fill(disk)
    story.assert_whole(scene, folder)
    filler.unlink()
    story.assert_recovers(scene, folder)


def test_on_a_disk_that_is_full_already_results_can_be_read_and_a_run_says_why_it_fails(
    story, disk, tmp_path_factory
):
    scene = story["run"]
    folder = scene.workspace(disk)
    Workspace.open(folder).records.dispose()  # SQLite's last user removes its working files.
    fill(disk)

    assert "A disk is full" in forestock(folder, "run").error
    assert "A disk is full" in forestock(folder, "backup", disk / "backup.zip").error
    output = tmp_path_factory.mktemp("elsewhere") / "orders.csv"
    assert forestock(folder, "export", "orders", "--output", output).code == 0
    assert {path.name for path in disk.iterdir()} == {"filler", "workspace"}
