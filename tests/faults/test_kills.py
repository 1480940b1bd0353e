"""SIGKILL at seeded points. `FAULT_KILLS=100` is the long form; `FAULT_SEED` draws other points."""

import os
import signal
from itertools import cycle, islice

import numpy as np
import pytest
from support.interruptions import WHOLE, Command, Point, succeed

from forestock.monitoring.delivery import MAY_REPEAT
from forestock.pipeline.cycle import STEPS

KILLS, SEED = int(os.environ.get("FAULT_KILLS", "0")), int(os.environ.get("FAULT_SEED", "0"))
TARGETS = [
    *((scene, WHOLE) for scene in ("ingest", "approve")),
    *(("run", step.name) for stage in STEPS.values() for step in stage),
    *(("run", "delivery"), ("first run", "champions")),
    *((scene, WHOLE) for scene in ("first ingest", "first run", "override")),
    *((scene, WHOLE) for scene in ("train", "promote", "rollback")),
]
SHORT_FORM = [("ingest", WHOLE), ("run", "plan"), ("run", "publish"), ("run", "materialize")]
CHOSEN = islice(cycle(TARGETS), KILLS) if KILLS else SHORT_FORM


@pytest.mark.parametrize(
    ("number", "name", "step"),
    [(number, *target) for number, target in enumerate(CHOSEN)],
)
def test_a_killed_command_loses_nothing_and_doubles_nothing(story, tmp_path, number, name, step):
    scene = story[name]
    folder = scene.workspace(tmp_path)
    point = Point.drawn(np.random.default_rng([SEED, number]), step, scene.writes)
    print(point)

    assert Command(folder, *scene.command, point=point).kill().code == -signal.SIGKILL

    story.assert_whole(scene, folder)
    story.assert_recovers(scene, folder)


def test_a_message_that_left_before_the_kill_says_that_it_may_be_a_repeat(story, tmp_path):
    scene = story["run"]
    folder = scene.workspace(tmp_path)
    Command(folder, "run", point=Point("delivery", scene.writes["delivery"])).kill()
    (first,) = (call["message"] for call in story.buyers.received)

    succeed(folder, "alerts", "check")
    assert [call["message"] for call in story.buyers.received] == [first, first + MAY_REPEAT]


@pytest.mark.parametrize("name", ["override", "approve"])
def test_a_decision_stored_just_before_the_kill_is_not_stored_again(story, tmp_path, name):
    scene = story[name]
    folder = scene.workspace(tmp_path)
    Command(folder, *scene.command, point=Point(WHOLE, write=-1)).kill()
    story.assert_recovers(scene, folder)
