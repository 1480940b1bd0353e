"""The monitoring and alerting steps over real runs, and the commands that show their results."""

import shutil
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from support.receivers import Webhook
from support.shops import cells, chain
from support.workspaces import add, make_workspace
from typer.testing import CliRunner

from forestock.cli.main import app
from forestock.core.errors import InputError
from forestock.core.settings.root import SETTINGS_FILE
from forestock.pipeline.alerting import alerts_table, watch
from forestock.pipeline.cycle import run_day
from forestock.pipeline.monitoring import live_accuracy
from forestock.pipeline.workspace import Workspace
from forestock.records import batches, runs
from forestock.records.batches import Batch, State
from forestock.records.schema import now

SHOPS = chain(125, factor=lambda panel: np.where(cells(panel, 5, department="c"), 1.6, 1))
FIRST_RUN = date(2024, 4, 30)
SHORT = {"sku": "55", "location": "N"}


def sales(periods):
    dates = SHOPS.calendar.first_days(periods)
    rows = SHOPS.series.merge(pd.DataFrame({"date": dates}), how="cross")
    return rows.assign(quantity=SHOPS.demand[periods].T.ravel(), price=2.5)


def morning(workspace, period, rows):
    """Loads a day's sales and its closing stock: plenty, but for one item that is running out."""
    day = SHOPS.calendar.first_day(period)
    left = max(10 * (124 - period), 0)
    short = (SHOPS.series == pd.Series(SHORT)).all(axis=1)
    stock = SHOPS.series.assign(date=pd.Timestamp(day), on_hand=np.where(short, left, 5000))
    for table, frame in (("sales", rows), ("inventory", stock)):
        add(workspace, table, frame, datetime.combine(day, time(23), UTC))
    return run_day(workspace)


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """Six runs. From the second on, department c sells more; by the last, one item has run out."""
    items = SHOPS.series.join(SHOPS.attributes).drop_duplicates("sku").drop(columns="location")
    with Webhook() as webhook:
        webhook.start()
        settings = {
            "forecast": {"model": "moving-average", "horizon": 7},
            "risk": {"learn": False},
            "alerts": {"routes": {"buyers": {"url": webhook.url, "kinds": ["shortage"]}}},
        }
        tables = {"sales": sales(np.arange(119)), "items": items.assign(lead_time_days=7)}
        workspace = make_workspace(tmp_path_factory.mktemp("week"), settings, **tables)
        for period in range(119, 125):
            morning(workspace, period, sales([period]))
    workspace.records.dispose()
    return workspace, webhook.received


@pytest.fixture
def workspace(week, tmp_path):
    root = shutil.copytree(week[0].root, tmp_path / "workspace")
    path = root / SETTINGS_FILE
    path.write_text(path.read_text().partition("[alerts]")[0])
    return Workspace.open(root)


@pytest.fixture
def forestock(workspace):
    def command(*words, code=0):
        result = CliRunner().invoke(app, [*words, "--workspace", str(workspace.root)])
        assert result.exit_code == code, result.exception
        return result.stdout

    return command


def titles(workspace, kind):
    return list(alerts_table(workspace).query("kind == @kind")["title"])


def test_a_shortage_that_lasts_six_runs_is_sent_once_and_counted_as_foreseen(week):
    workspace, (notice,) = week
    assert "55 at N" in notice["message"]
    (alert,) = alerts_table(workspace).query("kind == 'shortage'").itertuples()
    assert (alert.opened.date(), alert.last_seen.date()) == (FIRST_RUN, date(2024, 5, 5))
    _, record = live_accuracy(workspace)
    assert (record.precision, record.recall) == (1, 1)


def test_a_lasting_shift_asks_for_retraining_until_it_has_been_done(workspace, forestock):
    assert forestock("retraining-due").startswith("Level shift: department c")
    with workspace.records.begin() as connection:
        runs.note_training(connection, "demand", date(2024, 5, 5))
    forestock("retraining-due", code=99)


def test_a_dead_feed_is_a_data_alert_instead_and_its_correction_is_scored_again(
    workspace, forestock
):
    before, _ = live_accuracy(workspace, "location")
    rows = sales([124])
    morning(workspace, 124, rows.assign(quantity=rows["quantity"] * (rows["location"] != "S")))
    assert titles(workspace, "data") == [
        "Dead feed: location S has reported no sale since 2024-05-04."
    ]
    assert not live_accuracy(workspace, "location")[0].equals(before)
    forestock("retraining-due", code=99)

    morning(workspace, 124, rows)
    assert titles(workspace, "data") == []
    pd.testing.assert_frame_equal(live_accuracy(workspace, "location")[0], before)


def test_accuracy_shows_where_the_forecast_went_wrong(workspace, forestock, tmp_path):
    printed = forestock("accuracy", "--by", "department", "--output", str(tmp_path / "a.csv"))
    assert "100% of 1 (recall)" in printed
    table = pd.read_csv(tmp_path / "a.csv").query("horizon == 7").set_index("department")
    assert table["bias"].idxmin() == "c"
    with pytest.raises(InputError, match=r"Choose from: .*department"):
        live_accuracy(workspace, "colour")


def test_a_planner_lists_acknowledges_and_snoozes(workspace, forestock):
    line = forestock("alerts", "--kind", "shortage").splitlines()[1]
    number, kind, state = line.split()[:3]
    assert (kind, state) == ("shortage", "open")
    forestock("alerts", "acknowledge", number, "--author", "buyer", "--note", "On\x1b[2J it")
    forestock("alerts", "snooze", number, "--days", "2")
    shown = forestock("alerts", "show", number)
    assert "acknowledged  buyer  On [2J it" in shown
    assert f"Snoozed until {workspace.today() + timedelta(2)}" in shown
    trail = forestock("audit")
    assert f"Alert {number}: " in trail
    assert f"Alert {number}, until {workspace.today() + timedelta(2)}: " in trail


def test_the_newest_report_is_written_as_a_page(forestock, tmp_path):
    forestock("reports", "--report", "live-accuracy", "--output", str(tmp_path / "report.html"))
    assert "RMSE" in (tmp_path / "report.html").read_text()


def test_a_failed_run_is_an_alert_without_its_secrets_until_the_run_ends_well(workspace):
    error = "cannot reach redis://app:hunter2@127.0.0.1/0?token=t0ps3cret in time"
    with workspace.records.begin() as connection:
        record = runs.update(connection, runs.latest_run(connection), error=error)
    watch(workspace)
    assert titles(workspace, "run") == [
        "The run for 2024-05-05 failed: cannot reach redis://***@127.0.0.1/0?*** in time"
    ]
    with workspace.records.begin() as connection:
        runs.update(connection, record, error=None)
    watch(workspace)
    assert titles(workspace, "run") == []


def test_a_day_without_a_run_is_an_alert(workspace):
    with workspace.records.begin() as connection:
        connection.execute(runs.runs.update().values(published_at=now() - timedelta(hours=27)))
    watch(workspace)
    assert titles(workspace, "run")[0].startswith("No daily run has finished since")


def test_a_refused_file_a_stale_feed_and_a_failed_task_are_alerts(workspace, forestock):
    with workspace.records.begin() as connection:
        batches.record(connection, Batch("sales", "may.csv", State.REFUSED, reason="No rows."))
    forestock("alerts", "check", "--as-of", "2024-05-12", "--failed", "retraining")
    assert titles(workspace, "batch") == ["may.csv was refused as sales: No rows."]
    assert any("sales feed has had nothing since" in title for title in titles(workspace, "feed"))
    assert titles(workspace, "task") == ['The scheduled task "retraining" failed.']

    add(workspace, "sales", sales([124]).assign(date=pd.Timestamp("2024-05-11")))
    forestock("alerts", "check", "--as-of", "2024-05-12", "--succeeded", "retraining")
    assert titles(workspace, "batch") == titles(workspace, "task") == []
    assert not any("sales" in title for title in titles(workspace, "feed"))
