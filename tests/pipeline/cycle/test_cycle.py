import json
import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest
from support.workspaces import make_workspace
from typer.testing import CliRunner

from forestock.cli.main import app
from forestock.core.errors import WorkspaceError
from forestock.feature_repo.demand_view import demand_vector_view
from forestock.feature_repo.snapshots import in_memory
from forestock.pipeline import cycle, scoring, training
from forestock.pipeline.alerting import alerts_table
from forestock.pipeline.buying_cycle import days_needed
from forestock.pipeline.cycle import run_day
from forestock.pipeline.exporting import result_table
from forestock.pipeline.runs import published_run
from forestock.pipeline.stages import Stage
from forestock.pipeline.workspace import Workspace
from forestock.training.demand import baselines
from forestock.training.registry.kind import Kind


def forestock(workspace, *arguments):
    command = [*map(str, arguments), "--workspace", str(workspace.root)]
    return CliRunner().invoke(app, command, catch_exceptions=False)


def results_on_disk(workspace):
    return {
        path: path.stat().st_mtime_ns
        for folder in ("runs", "features", "evidently", "mlflow/artifacts")
        for path in (workspace.root / folder).rglob("*")
    }


def online_origin(run):
    return set(run.store.read_online(demand_vector_view, run.panel.series)["origin"])


def test_a_further_day_is_scored_by_the_registered_champion_without_training(workspace, sell):
    batch = sell(28)
    run = run_day(workspace)

    assert (run.as_of, run.models["demand"]) == (date(2026, 6, 29), 1)
    assert len(run.registry.versions(Kind.DEMAND)) == 1
    assert (published_run(workspace).id, online_origin(run)) == (run.id, {"2026-06-29"})
    assert batch.id in run.pin.batches
    assert run.forecast.days >= max(days_needed(run), 28)
    expected = run.model(Kind.DEMAND).forecast(run.panel, in_memory(run.panel), 28)
    np.testing.assert_allclose(run.forecast.mean[:28], expected.mean, rtol=1e-6)


def test_running_a_day_twice_changes_nothing(workspace):
    files, alerts = results_on_disk(workspace), alerts_table(workspace)
    record = published_run(workspace).record

    assert run_day(workspace).record == run_day(workspace, record.as_of).record == record
    assert results_on_disk(workspace) == files
    pd.testing.assert_frame_equal(alerts_table(workspace), alerts)


def test_new_settings_or_a_correction_make_a_new_run(workspace, sell, monkeypatch):
    first = cycle.start(workspace).id
    monkeypatch.setenv("FORESTOCK_PLANNING__REVIEW_DAYS", "3")
    assert cycle.start(Workspace.open(workspace.root)).id == first + 1
    sell(27, factor=2)
    corrected = cycle.start(Workspace.open(workspace.root))
    assert (corrected.id, corrected.as_of) == (first + 2, date(2026, 6, 28))


def test_a_failed_run_leaves_yesterday_published_raises_an_alert_and_resumes(
    workspace, sell, monkeypatch
):
    def full_disk(run):
        raise OSError("No space left on https://me:hunter2@store?token=hunter3")

    yesterday = result_table(workspace, "forecasts")
    sell(28)
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "publish", full_disk)
        with pytest.raises(OSError, match="No space"):
            run_day(workspace)
    pd.testing.assert_frame_equal(result_table(workspace, "forecasts"), yesterday)
    assert "run" in set(alerts_table(workspace)["kind"])
    assert "No space left on https://***@store?***" in forestock(workspace, "runs").stdout

    run = run_day(workspace)
    assert (run.id, run.record.status, published_run(workspace).id) == (2, "published", 2)
    assert "run" not in set(alerts_table(workspace)["kind"])


@pytest.mark.parametrize("step", ["scoring.materialize", "monitoring.monitor"])
def test_a_fault_after_publishing_holds_back_no_shortage(workspace, sell, monkeypatch, step):
    monkeypatch.setattr(f"forestock.pipeline.{step}", lambda run: 1 / 0)
    sell(28)
    with pytest.raises(ZeroDivisionError):
        run_day(workspace)
    shortages = alerts_table(workspace).query("kind == 'shortage'")
    assert set(shortages["last_seen"]) == {pd.Timestamp(2026, 6, 29)}


def test_a_backfill_does_not_stand_in_for_what_was_published(workspace, sell, monkeypatch):
    sell(28)
    cycle.advance(cycle.start(workspace), Stage.SCORE)
    monkeypatch.setenv("FORESTOCK_PLANNING__REVIEW_DAYS", "3")
    backfill = run_day(Workspace.open(workspace.root), date(2026, 6, 28))
    run = run_day(Workspace.open(workspace.root))

    assert [earlier.id for earlier in run.earlier()] == [1]
    assert len(result_table(workspace, "forecasts", backfill.id)) > 0


def test_an_earlier_day_is_stored_but_neither_published_nor_materialized(workspace):
    run = run_day(workspace, date(2026, 6, 20))

    assert (published_run(workspace).id, online_origin(run)) == (1, {"2026-06-28"})
    assert result_table(workspace, "forecasts", run.id)["date"].min() == pd.Timestamp(2026, 6, 20)
    assert run_day(workspace, date(2026, 6, 20)).id == run.id
    assert run_day(workspace).id == 1


def test_a_run_for_a_mistyped_future_date_does_not_hold_back_todays(workspace):
    cycle.start(workspace, date(2062, 6, 28))
    assert not cycle.start(workspace, workspace.today()).record.backfill


def test_a_run_keeps_its_pin_between_stages_and_never_overtakes_a_newer_one(workspace, sell):
    sell(28)
    begun = json.loads(forestock(workspace, "stage", "features").stdout)
    assert begun == {"run": 2, "as_of": "2026-06-29"}
    sell(29)
    newer = cycle.start(workspace)
    cycle.advance(newer, Stage.SCORE)

    forestock(workspace, "stage", "monitor", "--run", 2)
    assert result_table(workspace, "forecasts", 2)["date"].min() == pd.Timestamp(2026, 6, 29)
    assert (published_run(workspace).id, online_origin(newer)) == (newer.id, {"2026-06-30"})


def test_rollback_restores_the_earlier_forecasts_exactly(workspace, monkeypatch):
    before = result_table(workspace, "forecasts")
    trained = forestock(workspace, "train", "--model", "auto", "--json")
    assert json.loads(trained.stdout)["promoted"] == {"demand": 2}
    run_day(workspace)
    after = result_table(workspace, "forecasts")
    assert set(after["model_version"]) == {2}
    assert not np.allclose(after["mean"], before["mean"])

    with monkeypatch.context() as patch:
        patch.setattr(scoring, "publish", lambda run: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            forestock(workspace, "rollback")
    forestock(workspace, "rollback")  # It finishes the first, and goes no further back.
    pd.testing.assert_frame_equal(result_table(workspace, "forecasts"), before, check_exact=True)
    assert "Rolled back to version 1" in forestock(workspace, "models").stdout


def test_an_alias_moved_in_mlflow_is_honoured_by_the_next_run(workspace):
    trained = forestock(workspace, "train", "--param", "window=1", "--json")
    assert json.loads(trained.stdout)["refused"] == {"demand": 2}
    with pytest.raises(WorkspaceError, match="--force"):
        forestock(workspace, "promote", 2)
    assert "**Failed**" in forestock(workspace, "models", 2).stdout

    cycle.start(workspace).registry.client.set_registered_model_alias("demand", "champion", "2")
    cycle.advance(cycle.start(workspace), Stage.SCORE)
    assert set(result_table(workspace, "forecasts")["model_version"]) == {2}


def test_a_winning_champion_is_refitted_on_new_data_and_may_wait_for_approval(
    workspace, sell, monkeypatch
):
    monkeypatch.setenv("FORESTOCK_PROMOTION__APPROVAL", "true")
    sell(28)
    outcomes = json.loads(forestock(workspace, "train", "--param", "window=1", "--json").stdout)
    assert outcomes == {
        "promoted": {},
        "awaiting_approval": {"demand": 3},
        "refused": {"demand": 2},
    }
    assert cycle.start(workspace).models["demand"] == 1
    forestock(workspace, "promote")
    assert cycle.start(workspace).models["demand"] == 3


@pytest.mark.parametrize(
    "damage", [lambda file: file.write_bytes(b"?"), lambda file: shutil.rmtree(file.parents[1])]
)
def test_a_damaged_champion_is_named_and_training_replaces_it(workspace, sell, damage):
    damage(next(workspace.root.rglob("stored.pickle")))
    sell(28)
    with pytest.raises(WorkspaceError, match=r"(?s)version 1 .*forestock rollback"):
        run_day(workspace)
    trained = forestock(workspace, "train", "--kind", "demand", "--json")
    assert json.loads(trained.stdout)["promoted"] == {"demand": 2}


@pytest.mark.parametrize(("factor", "version"), [(1, 1), (2, 2)])
def test_after_an_upgrade_a_champion_stays_only_if_it_answers_as_before(
    workspace, sell, monkeypatch, factor, version
):
    average = baselines.plain_average
    monkeypatch.setattr(baselines, "plain_average", lambda *given: factor * average(*given))
    monkeypatch.setattr(training, "code_version", lambda: "a later release")
    sell(28)
    run = cycle.start(workspace)
    cycle.advance(run, Stage.SCORE)
    assert run.models["demand"] == version


def test_a_champion_for_another_frequency_is_replaced(workspace, monkeypatch):
    monkeypatch.setenv("FORESTOCK_BUSINESS__FREQUENCY", "weekly")
    run = cycle.start(Workspace.open(workspace.root))
    cycle.advance(run, Stage.SCORE)
    assert (run.models["demand"], run.forecast.calendar.frequency) == (2, "weekly")


@pytest.mark.parametrize(
    ("result", "columns"),
    [
        ("forecasts", {"date", "mean", "q0.1", "q0.95", "model_version", "data_version"}),
        ("risks", {"probability", "run_out_date"}),
        ("orders", {"quantity", "reason"}),
        ("alerts", {"kind", "money"}),
    ],
)
def test_every_result_can_be_exported(first_day, tmp_path, result, columns):
    forestock(first_day, "export", result, "--output", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert len(table) > 0
    assert columns | {"sku", "location"} <= set(table)


def test_a_forecast_row_leads_to_its_batches(first_day):
    [version] = set(result_table(first_day, "forecasts")["data_version"])
    [line] = [line for line in forestock(first_day, "runs").stdout.splitlines() if version in line]
    assert "demand 1" in line
    assert line.split()[-1] == "1-4"


def test_exporting_too_early_says_what_to_do(tmp_path, business):
    workspace = make_workspace(tmp_path, sales=business["sales"])
    with pytest.raises(WorkspaceError, match="forestock run"):
        result_table(workspace, "forecasts")
    with pytest.raises(WorkspaceError, match="no run 9"):
        result_table(workspace, "forecasts", 9)
