from concurrent.futures import ThreadPoolExecutor

from support.interruptions import Command, Point, apart, forestock
from support.story import everything

from forestock.pipeline.workspace import Workspace
from forestock.records import runs


def test_of_two_runs_at_once_one_does_the_work(story, tmp_path):
    scene = story["run"]
    folder = scene.workspace(tmp_path)
    first = Command(folder, "run", point=Point("publish"))

    impatient = {"FORESTOCK_SCHEDULE__LOCK_WAIT_SECONDS": "0"}
    for command in (["run"], ["backup", "backup.zip"]):
        assert "Another Forestock" in forestock(folder, *command, environment=impatient).error
    story.assert_whole(scene, folder)
    second = Command(folder, "run", environment={"FORESTOCK_SCHEDULE__LOCK_WAIT_SECONDS": "600"})

    assert first.release().finish().code == 0
    assert second.finish().output == "Nothing has changed since run 2.\n"
    assert apart(everything, folder) == (scene.shown, scene.state)
    assert story.hear() == scene.told
    with Workspace.open(folder).records.connect() as connection:
        assert len(runs.all_runs(connection)) == 2


def test_of_two_approvals_at_once_one_counts(story, tmp_path):
    scene = story["approve"]
    folder = scene.workspace(tmp_path)
    with ThreadPoolExecutor() as pool:
        endings = list(pool.map(lambda _: forestock(folder, *scene.command), range(2)))

    assert sorted(ending.code for ending in endings) == [0, 1]
    story.assert_recovers(scene, folder)
