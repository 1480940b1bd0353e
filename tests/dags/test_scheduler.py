"""`forestock up`, with its real Airflow scheduler. test_compose.py follows the whole chain."""

import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import takewhile

import httpx
import psutil
import pytest
from support.scheduler import PATIENCE_SECONDS, Airflow, listening_addresses
from support.services import free_ports
from support.shop import sales
from support.workspaces import make_workspace

from forestock.pipeline.runs import published_run
from forestock.records import alerts

DAYS = 120


@pytest.fixture
def workspace(tmp_path):
    """A shop whose sales end the day before yesterday, and whose weekly retraining is due."""
    now = datetime.now(UTC)
    airflow_port, mlflow_port, web_port = free_ports(3)
    settings = {
        "business": {"timezone": f"Etc/GMT{now.hour - 12:+}"},
        "forecast": {"model": "lightgbm"},
        "services": {"airflow_port": airflow_port, "mlflow_port": mlflow_port},
        "web": {"port": web_port},
        "schedule": {
            "retrain_on": f"{now:%A}".lower(),
            "retrain_at": f"12:{now:%M}",
            "settle_seconds": 0,
            "retry_minutes": 0,
        },
    }
    start = now.date() - timedelta(days=DAYS + 1)
    shop = make_workspace(tmp_path / "a shop", settings, sales=sales(0, DAYS - 1, start=start))
    in_cents = sales(DAYS, start=start).eval("quantity = quantity * 100")
    in_cents.to_csv(shop.folder("inbox", "sales") / "it's {{ ds }} $(date).csv", index=False)
    return shop


@pytest.fixture
def up(workspace):
    command = [sys.executable, "-m", "forestock", "up", "--workspace", workspace.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.terminate()


def test_the_week_brings_a_champion_and_a_bad_file_in_the_inbox_stops_there(workspace, up):
    announced = "".join(takewhile(lambda line: "Ready" not in line, up.stdout))
    urls = dict(re.findall(r"(\w+) +(http\S+)", announced))
    assert httpx.get(urls["Dashboard"], timeout=120, trust_env=False).headers["location"] == "/"
    password = re.search(r"user admin, password (\S+)\)", announced)[1]
    airflow = Airflow(urls["Airflow"], password, workspace.root / "airflow" / "logs")

    airflow.wait_for("ingest", "failed")
    assert airflow.runs("ingest")[0]["run_type"] == "asset_triggered"
    tries = {name: task["try_number"] for name, task in airflow.tasks("ingest").items()}
    assert tries == {"catch_up": 1, "ingest": 1, "check": 0}
    assert list(workspace.root.glob("quarantine/*-sales/sales/*.csv"))

    airflow.wait_for("retraining", "success")
    assert airflow.runs("retraining")[0]["run_type"] == "scheduled"
    alias = f"{urls['MLflow']}/api/2.0/mlflow/registered-models/alias?name=demand&alias=champion"
    assert httpx.get(alias, timeout=120, trust_env=False).json()["model_version"]["version"] == "1"

    assert (airflow.runs("features"), published_run(workspace)) == ([], None)
    with workspace.records.connect() as connection:
        assert [alert.kind for alert in alerts.unresolved(connection)] == ["batch"]

    family = psutil.Process(up.pid).children(recursive=True)
    assert listening_addresses(family) == {"127.0.0.1"}
    up.terminate()
    assert up.wait(PATIENCE_SECONDS) == 0
    assert [process for process in family if is_alive(process)] == []


def is_alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
