import json
import shutil
from fnmatch import fnmatch
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from support.interruptions import Command, Point, apart, forestock, succeed
from support.receivers import Webhook
from support.services import PASSWORD, on_servers
from support.story import everything

from forestock.core.errors import ForestockError
from forestock.pipeline.restore import restore

NEXT_DAY = ("--as-of", "2011-03-15")
REBUILT = [
    *("*.lock", "*-wal", "*-shm", "features/*.db", "features/feature_store.yaml"),
    *("features/offline/demand/*", "features/offline/demand_vector/*"),
]


@pytest.fixture(scope="module")
def backup(story, tmp_path_factory):
    """Of the workspace before the second run: a day's data and a planner's decisions wait."""
    folder = tmp_path_factory.mktemp("backup")
    succeed(story["run"].workspace(folder), "backup", folder / "shop.zip")
    shutil.rmtree(folder / "workspace")
    return folder / "shop.zip"


def altered(source, target, **changes):
    with ZipFile(source) as old, ZipFile(target, "w") as new:
        for entry in old.infolist():
            change = changes.get(entry.filename.partition(".")[0], bytes)
            new.writestr(entry, change(old.read(entry)))
    return target


def stating(**changes):
    return lambda manifest: json.dumps(json.loads(manifest) | changes)


def test_a_copy_serves_the_same_and_carries_on_without_its_original(story, backup, tmp_path):
    before, scene = story["approve"], story["run"]
    folder = tmp_path / "a copy [1] 100%"
    succeed(tmp_path, "restore", backup, folder)

    assert apart(everything, folder) == (before.shown, before.state)
    assert story.hear() == {}
    story.assert_recovers(scene, folder)


def test_a_backup_is_private_and_holds_all_that_is_not_rebuilt(story, backup):
    folder = story["run"].folder
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    left_out = files - set(ZipFile(backup).namelist())

    assert [name for name in left_out if not any(fnmatch(name, each) for each in REBUILT)] == []
    assert backup.stat().st_mode & 0o777 == 0o600


def test_what_waited_to_be_sent_is_left_to_the_original(story, tmp_path):
    scene = story["run"]
    folder = scene.workspace(tmp_path)
    Command(folder, "run", point=Point("delivery")).kill()
    succeed(folder, "backup", tmp_path / "shop.zip")
    story.assert_recovers(scene, folder)

    assert "dropped (1)" in succeed(tmp_path, "restore", "shop.zip", "copy").output
    assert "Nothing has changed" in succeed(tmp_path / "copy", "run").output
    assert story.buyers.received == []


def test_a_copy_never_uses_the_servers_in_its_settings(backup, tmp_path):
    with Webhook() as silent:
        url = f"postgresql://me:{PASSWORD}@127.0.0.1:{silent.server_port}/live"
        services = f'services = {{ mlflow_port = 5001, "records_url" = "{url}" }}\n'.encode()
        live = altered(backup, tmp_path / "live.zip", forestock=lambda text: services + text)
        output = succeed(tmp_path, "restore", live, "copy").output

    assert "servers are commented out" in output
    assert (tmp_path / "copy" / "forestock.toml").stat().st_mode & 0o777 == 0o600


def test_servers_that_a_workspace_uses_are_refused(backup, tmp_path, postgres, redis):
    services = on_servers(postgres, redis)
    variables = {f"FORESTOCK_SERVICES__{name.upper()}": url for name, url in services.items()}
    succeed(tmp_path, "restore", backup, "live", environment=variables)

    for name, url in variables.items():
        error = forestock(tmp_path, "restore", backup, "copy", environment={name: url}).error
        assert f"{name} names a store that a workspace has written to" in error
    assert not (tmp_path / "copy").exists()


def test_nothing_is_overwritten(story, backup, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(ForestockError, match="not empty"):
        restore(backup, tmp_path)
    error = forestock(story["run"].workspace(tmp_path), "backup", tmp_path / "mine.txt").error

    assert "exists already" in error
    assert (tmp_path / "mine.txt").read_text() == "mine"


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes(byte ^ 255 for byte in data[middle:][:400]) + data[middle + 400 :]


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: b"", flipped])
def test_a_damaged_backup_is_named_and_leaves_the_folder_empty(backup, tmp_path, damage):
    (tmp_path / "bad.zip").write_bytes(damage(backup.read_bytes()))
    (tmp_path / "volume").mkdir()
    with pytest.raises(ForestockError, match=r"bad\.zip is cut short, damaged or not a backup"):
        restore(tmp_path / "bad.zip", tmp_path / "volume")
    assert list((tmp_path / "volume").iterdir()) == []


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        (stating(forestock_backup=2), "A newer release"),
        (stating(records_revision="9999"), "A newer release"),
        (lambda _: "[]", "is not a backup that"),
        (lambda _: "{}", "is not a backup that"),
    ],
)
def test_a_newer_or_foreign_archive_is_refused(backup, tmp_path, manifest, problem):
    with pytest.raises(ForestockError, match=problem):
        restore(altered(backup, tmp_path / "other.zip", backup=manifest), tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_a_backup_that_the_first_release_made_still_opens(tmp_path):
    """Of `support.shop`'s simulated sales and stock, with one item approved. Never make it anew."""
    succeed(tmp_path, "restore", Path(__file__).with_name("release-0.1.0.zip"), ".")
    succeed(tmp_path, "export", "forecasts", "--output", "forecasts.csv")

    assert pd.read_csv(tmp_path / "forecasts.csv")["mean"].sum() == pytest.approx(7942.5455)
    assert succeed(tmp_path, "decisions").output.count("of 001") == 3
    assert "demand model version 1." in succeed(tmp_path, "stage", "score", *NEXT_DAY).output
