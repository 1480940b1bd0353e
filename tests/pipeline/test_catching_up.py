"""Which days are made up for, and with which files. tests/dags/test_compose.py runs some."""

import os
from datetime import UTC, datetime, time

import pytest
from support.shop import day, sales
from support.workspaces import add, make_workspace

from forestock.pipeline.catching_up import catch_up, missed_days
from forestock.pipeline.collecting import collect_by
from forestock.records import runs


@pytest.fixture
def shop(tmp_path):
    """Last run on day 70, with the sales before it."""

    def make(today, **schedule):
        workspace = make_workspace(tmp_path / "shop", {"schedule": schedule}, sales=sales(0, 69))
        workspace.today = lambda: day(today)
        versions = dict.fromkeys(["data_version", "code_version", "choices_version"], "")
        record = runs.RunRecord(as_of=day(70), batches=[1], models={}, backfill=False, **versions)
        with workspace.records.begin() as connection:
            runs.publish(connection, runs.add(connection, record))
        return workspace

    return make


def morning(number):
    return datetime.combine(day(number), time(4), UTC)


def drop(workspace, rows, written):
    path = workspace.folder("inbox", "sales") / f"{written:%F}.csv"
    rows.to_csv(path, index=False)
    os.utime(path, (written.timestamp(),) * 2)
    return path


@pytest.mark.parametrize(
    ("today", "schedule", "missed"),
    [
        (69, {}, []),
        (71, {}, []),
        (74, {}, [71, 72, 73]),
        (74, {"catch_up_days": 2}, [72, 73]),
        (74, {"catch_up_days": 0}, []),
        (74, {"live": False}, []),
    ],
)
def test_missed_days_lie_between_the_last_run_and_today(shop, today, schedule, missed):
    assert missed_days(shop(today, **schedule)) == list(map(day, missed))


def test_a_workspace_that_never_ran_has_missed_nothing(tmp_path):
    assert missed_days(make_workspace(tmp_path, sales=sales(0, 69))) == []


def test_a_missed_day_sees_no_file_that_was_written_after_it(shop):
    workspace = shop(74)
    drop(workspace, sales(70), morning(71))
    later = drop(workspace, sales(71), morning(72))
    collect_by(workspace, morning(71))
    assert [batch.last_day for batch in workspace.loaded(known_by=day(71))] == [day(69), day(70)]
    assert list(later.parent.iterdir()) == [later]


def test_an_old_file_is_not_slipped_in_beneath_a_batch_that_was_loaded_since(shop):
    workspace = shop(74)
    add(workspace, "sales", sales(70, 72), morning(73))
    correction = drop(workspace, sales(70), morning(71))
    collect_by(workspace, morning(71))
    assert correction.exists()


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (lambda workspace: None, "has had nothing since"),
        (lambda workspace: add(workspace, "sales", sales(70, 74), morning(75)), "came too late"),
        (
            lambda workspace: drop(workspace, sales(70, 73).eval("quantity = 0"), morning(74)),
            "refused",
        ),
    ],
)
def test_a_day_that_would_have_been_stopped_is_not_run(shop, caplog, trouble, said):
    workspace = shop(75, catch_up_days=1)
    trouble(workspace)
    assert catch_up(workspace) == []
    assert f"No run for {day(74)}" in caplog.text
    assert said in caplog.text
