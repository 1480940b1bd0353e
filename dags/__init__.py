"""Airflow DAGs: schedule and wiring only. Two lines in a DAG folder load them all:

from forestock.dags import airflow_dags
airflow_dags("/srv/forestock")

They import nothing that Airflow does not bring itself. The work is done by `forestock` commands,
which may be installed in another environment.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow.sdk import DAG

from forestock.core.settings.root import find_workspace, load_settings
from forestock.dags import daily, ingest, retraining
from forestock.dags.deployment import Deployment


def airflow_dags(
    workspace: str | Path,
    prefix: str = "forestock",
    *,
    executable: str | Path | None = None,
    default_args: Mapping[str, Any] | None = None,
) -> list[DAG]:
    """Define a workspace's DAGs. Give each workspace in one Airflow a prefix of its own.

    `executable` is the `forestock` command of another environment than Airflow's. `default_args`
    go to every task, such as the `queue` of the workers that can reach the workspace.
    """
    root = find_workspace(Path(workspace))
    deployment = Deployment(root, prefix, load_settings(root), executable, default_args or {})
    return [
        ingest.inbox_dag(deployment),
        ingest.ingest_dag(deployment),
        daily.features_dag(deployment),
        daily.scoring_dag(deployment),
        daily.monitoring_dag(deployment),
        daily.watch_dag(deployment),
        retraining.retraining_dag(deployment),
    ]
