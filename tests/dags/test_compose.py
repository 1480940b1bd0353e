"""docker-compose.yml's services as local processes, back after an outage of two days.

Sales at one store have risen. Three days' exports wait in the inbox, and the daily run is due.
"""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from unittest.mock import patch
from zoneinfo import ZoneInfo

import httpx
import pandas as pd
import psutil
import pytest
from support.compose import Stack, local_stack
from support.scheduler import Airflow, listening_addresses
from support.shop import SKUS, STORES, sales, stock
from support.workspaces import add

from forestock.pipeline.accounts import Accounts
from forestock.pipeline.cycle import run_day
from forestock.pipeline.exporting import result_table
from forestock.pipeline.pinned import open_registry
from forestock.pipeline.runs import published_runs
from forestock.pipeline.workspace import Workspace
from forestock.records import alerts
from forestock.training.registry.kind import Kind

DAYS = 120
DAYS_OF_SHIFT = 8
NOON = f"Etc/GMT{datetime.now(UTC).hour - 12:+}"
"""A time zone in which the day will not turn, and no other hour is scheduled."""
TODAY = datetime.now(UTC).date()
LAST_RUN, *DAYS_SINCE = (TODAY - timedelta(days=back) for back in (3, 2, 1, 0))


@dataclass
class Deployed:
    stack: Stack
    airflow: Airflow
    workspace: Workspace
    embedded: Workspace


def sales_before(day):
    rows = sales(0, DAYS - 1, start=TODAY - timedelta(days=DAYS))
    shifted = rows["date"] >= pd.Timestamp(TODAY - timedelta(days=DAYS_OF_SHIFT))
    rows.loc[shifted & (rows["location"] == "north"), "quantity"] *= 1.6
    return rows[rows["date"] < pd.Timestamp(day)]


def export_of(day):
    """Yesterday's sales, and the moment at which they were written."""
    return sales_before(day).tail(len(SKUS) * len(STORES)), datetime.combine(day, time(4))


def run_until_the_outage(workspace):
    add(workspace, "sales", sales_before(LAST_RUN))
    add(workspace, "inventory", stock([2.0] + [5000.0] * (len(SKUS) * len(STORES) - 1)))
    run_day(workspace, LAST_RUN)


def fill_inbox(workspace):
    for day in DAYS_SINCE:
        rows, written = export_of(day)
        path = workspace.folder("inbox", "sales") / f"{day}.csv"
        rows.to_csv(path, index=False)
        os.utime(path, (written.replace(tzinfo=workspace.timezone).timestamp(),) * 2)


def without_an_outage(folder):
    settings = {"business": {"timezone": NOON}, "forecast": {"model": "lightgbm"}}
    workspace = Workspace.create(folder, settings)
    run_until_the_outage(workspace)
    for day in DAYS_SINCE:
        rows, written = export_of(day)
        add(workspace, "sales", rows, written.replace(tzinfo=workspace.timezone))
        run_day(workspace, day)
    return workspace


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    settings = {
        "FORESTOCK_BUSINESS__TIMEZONE": NOON,
        "FORESTOCK_FORECAST__MODEL": "lightgbm",
        "FORESTOCK_SCHEDULE__DAILY_AT": f"{datetime.now(ZoneInfo(NOON)):%H:%M}",
        "FORESTOCK_SCHEDULE__INBOX_MINUTES": 600,
        "FORESTOCK_SCHEDULE__RETRIES": 0,
        "FORESTOCK_SERVICES__DASK_URL": "tcp://dask-scheduler:8786",
    }
    with local_stack(folder, settings) as stack:
        stack.up("mlflow", "dask-worker", "airflow-api", "dashboard")
        with patch.dict(os.environ, stack.environment("dashboard")):
            workspace = Workspace.open(Path(stack.local("/srv/workspace")))
        stack.wait("dask-worker")
        run_until_the_outage(workspace)
        # Tasks queue for the lock. The files come after the inbox's one look, so that only the
        # clock can start the run.
        with workspace.lock():
            stack.up(*stack.services)
            password = stack.environment("airflow-migrate")["AIRFLOW_ADMIN_PASSWORD"]
            airflow = Airflow(stack.url(8080), password, Path(stack.local("/srv/airflow/logs")))
            airflow.wait_for("inbox", "success")
            fill_inbox(workspace)
        embedded = without_an_outage(folder / "embedded")
        airflow.wait_for("monitoring", "success")
        yield Deployed(stack, airflow, workspace, embedded)


def test_the_clock_starts_the_run_and_missed_days_come_first_in_order(deployed):
    assert [run["run_type"] for run in deployed.airflow.runs("ingest")] == ["scheduled"]
    runs = sorted(published_runs(deployed.workspace), key=lambda run: run.record.published_at)
    assert [run.as_of for run in runs] == [LAST_RUN, *DAYS_SINCE]
    events = deployed.airflow.api.get("/api/v2/assets/events").json()["asset_events"]
    carried = {event["name"]: event["extra"].get("run") for event in events}
    assert carried["forestock_features"] == carried["forestock_forecasts"] == runs[-1].id


@pytest.mark.parametrize("result", ["forecasts", "risks", "orders"])
def test_every_days_results_are_those_of_an_embedded_workspace_that_missed_none(deployed, result):
    served, embedded = (
        [result_table(workspace, result, run.id) for run in published_runs(workspace)]
        for workspace in (deployed.workspace, deployed.embedded)
    )
    assert len(served) == 4
    for on_servers, in_files in zip(served, embedded, strict=True):
        assert len(on_servers)
        pd.testing.assert_frame_equal(on_servers, in_files, check_exact=True)


def test_the_alerts_are_the_same_too(deployed):
    def unresolved(workspace):
        with workspace.records.connect() as connection:
            return {(each.kind, each.title, each.opened) for each in alerts.unresolved(connection)}

    assert {kind for kind, *_ in unresolved(deployed.workspace)} >= {"shortage", "drift"}
    assert unresolved(deployed.workspace) == unresolved(deployed.embedded)


def test_nothing_that_belongs_on_a_server_is_kept_in_the_workspace(deployed):
    def databases(workspace):
        return [path for path in workspace.root.rglob("*") if path.suffix in (".db", ".sqlite")]

    assert databases(deployed.embedded)
    assert databases(deployed.workspace) == []
    assert list(Path(deployed.stack.local("/srv/mlflow/artifacts")).rglob("MLmodel"))


def test_the_dashboard_answers_a_what_if_from_redis_and_the_mlflow_server(deployed):
    token = Accounts(deployed.workspace.records).add_token("erp", read_only=True)
    url = f"{deployed.stack.url(8000)}/api/v1/what-if?sku={SKUS[0]}&location=north"

    def ask():
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.get(url, headers=headers, timeout=120, trust_env=False).json()

    assert deployed.stack.processes.wait_until(lambda: "baseline" in ask(), 120), ask()
    assert ask()["features_as_of"] == str(TODAY)
    assert ask()["baseline"]["forecast"]["mean"][0] == pytest.approx(11, rel=0.4)


def test_lasting_drift_starts_a_retraining(deployed):
    assert deployed.airflow.tasks("monitoring")["ask_for_retraining"]["state"] == "success"
    deployed.airflow.wait_for("retraining", "success")
    assert deployed.airflow.runs("retraining")[0]["run_type"] == "asset_triggered"
    versions = open_registry(deployed.workspace).versions(Kind.DEMAND)
    assert [version.as_of for version in versions] == [LAST_RUN, TODAY]


def test_every_health_check_passes_and_status_finds_every_service(deployed):
    stack = deployed.stack
    stack.wait(*(name for name, service in stack.services.items() if "healthcheck" in service))
    status = stack.execute("dashboard", "forestock", "status")
    assert (status.returncode, status.stdout.count("  ok\n")) == (0, 5), status.stdout


def test_mlflow_answers_to_its_name_among_containers(deployed):
    stack = deployed.stack
    url = f"{stack.url(5000)}/api/2.0/mlflow/experiments/search?max_results=1"
    headers = {"Host": f"mlflow:{stack.ports[5000]}"}
    assert httpx.get(url, headers=headers, timeout=120, trust_env=False).is_success


def test_no_service_listens_elsewhere_than_it_is_told_or_logs_a_secret(deployed):
    folder = deployed.stack.folder
    assert listening_addresses(psutil.Process().children(recursive=True)) == {"127.0.0.1"}
    secrets = [line.partition("=")[2] for line in (folder / ".env").read_text().splitlines()]
    logs = {log: log.read_text() for log in folder.rglob("*.log")}
    assert len(logs) > len(deployed.stack.services)
    assert [log for log, text in logs.items() if any(secret in text for secret in secrets)] == []
