"""The DAGs as a team's own Airflow loads them, with none of Forestock's libraries beside it."""

import json
import os
import subprocess
import sys
from importlib.metadata import packages_distributions, requires
from itertools import pairwise
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from forestock.pipeline.workspace import Workspace
from forestock.records import alerts

DESCRIBE = """
import json, sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))  # These can no longer be imported.
from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.serialized_objects import DagSerialization

bag = DagBag(sys.argv[1])
assert not bag.import_errors, bag.import_errors
dag = bag.dags["one_ingest"]
for name, outcomes in {"check": ["failure"], "ingest": ["failure", "success"]}.items():
    for outcome in outcomes:
        (callback,) = getattr(dag.get_task(name), f"on_{outcome}_callback")
        callback({"dag": dag, "task": dag.get_task(name)})
print(json.dumps({
    name: {
        "schedule": json.dumps(DagSerialization.to_dict(dag)["dag"]["timetable"]),
        "outlets": [asset.name for task in dag.tasks for asset in task.outlets],
        "after": {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks},
        "minutes": [t.execution_timeout.seconds / 60 for t in dag.tasks if t.execution_timeout],
        "queues": sorted({task.queue for task in dag.tasks}),
        "retries": [task.retries for task in dag.tasks],
    }
    for name, dag in bag.dags.items()
}))
"""


def modules_that_airflow_lacks():
    seen, wanted = set(), [("apache-airflow", "")]
    while wanted:
        name, extra = entry = wanted.pop()
        if entry not in seen:
            seen.add(entry)
            for needed in map(Requirement, requires(name) or []):
                if not needed.marker or needed.marker.evaluate({"extra": extra}):
                    wanted += [(needed.name, each) for each in {"", *needed.extras}]
    present = {"forestock", *(canonicalize_name(name) for name, _ in seen)}
    owners = packages_distributions()
    return [name for name in owners if present.isdisjoint(map(canonicalize_name, owners[name]))]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("airflow")


@pytest.fixture(scope="module")
def dags(home):
    settings = {
        "business": {"timezone": "Europe/Amsterdam"},
        "schedule": {"daily_at": "06:30", "retrain_on": "saturday", "timeout_minutes": 45},
        "promotion": {"approval": True},
    }
    Workspace.create(home / "one", settings)
    Workspace.create(home / "two")
    (home / "dags").mkdir()
    elsewhere = {
        "executable": str(Path(sys.executable).with_name("forestock")),
        "default_args": {"queue": "forecasting"},
    }
    for name, options in {"one": elsewhere, "two": {}}.items():
        call = f"airflow_dags({str(home / name)!r}, {name!r}, **{options})"
        (home / "dags" / f"{name}.py").write_text(
            f"from forestock.dags import airflow_dags\n{call}"
        )
    environment = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "0",
        "AIRFLOW__SCHEDULER__BATCH_ASSET_EVENTS": "true",
    }
    absent = modules_that_airflow_lacks()
    assert {"pandas", "filelock", "mlflow"} <= set(absent)
    command = [sys.executable, "-c", DESCRIBE, home / "dags", *absent]
    output = subprocess.check_output(command, env=os.environ | environment, text=True)
    return json.loads(output.splitlines()[-1])


def test_each_dag_starts_from_the_asset_of_the_one_before(dags):
    chain = ["inbox", "ingest", "features", "scoring", "monitoring", "retraining"]
    for before, after in pairwise(chain):
        (asset,) = dags[f"one_{before}"]["outlets"]
        assert f'"{asset}"' in dags[f"one_{after}"]["schedule"]
        assert f'"{asset}"' not in dags[f"two_{after}"]["schedule"]


def test_schedules_follow_the_businesss_clock(dags):
    for name, cron in [("ingest", "30 6 * * *"), ("retraining", "0 2 * * sat")]:
        assert cron in dags[f"one_{name}"]["schedule"]
        assert "Europe/Amsterdam" in dags[f"one_{name}"]["schedule"]


def test_tasks_retry_and_time_out(dags):
    assert (dags["one_ingest"]["retries"], dags["one_ingest"]["minutes"]) == ([2] * 3, [45] * 3)


def test_no_days_event_is_merged_with_anothers_whatever_airflows_own_setting(dags):
    for name in ("features", "scoring", "monitoring"):
        assert '"batch_asset_events": false' in dags[f"one_{name}"]["schedule"]


def test_a_teams_arguments_reach_every_task(dags):
    queues = {(name[:3], *dag["queues"]) for name, dag in dags.items()}
    assert queues == {("one", "forecasting"), ("two", "default")}


def test_a_failed_task_is_an_alert_until_it_succeeds(dags, home):
    with Workspace.open(home / "one").records.connect() as connection:
        assert [alert.key for alert in alerts.unresolved(connection)] == ["one_ingest.check"]
        assert [alert.key for alert in alerts.resolved(connection)] == ["one_ingest.ingest"]


def test_promotion_waits_for_approval_only_when_asked(dags):
    assert "approve" in dags["one_retraining"]["after"]["promote"]
    assert list(dags["two_retraining"]["after"]) == ["train"]
