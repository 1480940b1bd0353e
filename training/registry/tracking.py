"""MLflow's database, and the experiment that holds every training run."""

import logging
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

import mlflow
import sqlalchemy as sa
from mlflow import MlflowClient

from forestock.core.errors import WorkspaceError
from forestock.core.files import copy_database
from forestock.records.database import NEWER_RELEASE

EXPERIMENT = "forestock"
LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}

# It logs the traceback of each database error that it then raises.
logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)


def connect(url: str) -> MlflowClient:
    """To a server or a database. One in a file is first made, or brought up to date."""
    if url.startswith("sqlite:"):
        _migrate(Path(sa.make_url(url).database or ""))
    elif not _is_server(url):
        # MLflow would keep trying a database that is down for two minutes.
        sa.create_engine(url, poolclass=sa.NullPool).connect().close()
    return MlflowClient(url, url)


def experiment_id(client: MlflowClient, artifacts: Path) -> str:
    """Find or create it. A server chooses where its own artifacts go."""
    url = client.tracking_uri
    location = None if _is_server(url) else artifacts.as_uri()
    experiment = client.get_experiment_by_name(EXPERIMENT)
    if experiment is None:
        return client.create_experiment(EXPERIMENT, location)
    if location and url.startswith("sqlite:") and experiment.artifact_location != location:
        _relocate(url, experiment.artifact_location, location)
    return experiment.experiment_id


def _is_server(url: str) -> bool:
    return url.startswith(("http:", "https:"))


def _migrate(path: Path) -> None:
    """MLflow's migrations cannot resume once interrupted, so they work on a copy."""
    stamp = zlib.crc32(mlflow.__version__.encode()) >> 1
    with closing(sqlite3.connect(path)) as database:
        if database.execute("PRAGMA user_version").fetchone() == (stamp,):
            return

    from alembic.util import CommandError
    from mlflow.db import upgrade

    with tempfile.TemporaryDirectory() as scratch:
        copy_database(path, draft := Path(scratch, "mlflow.sqlite"))
        try:
            upgrade.callback(f"sqlite:///{draft}")
        except CommandError:  # It is at a revision that this MLflow has never heard of.
            raise WorkspaceError(NEWER_RELEASE) from None
        with closing(sqlite3.connect(draft)) as database:
            database.execute(f"PRAGMA user_version = {stamp}")
        copy_database(draft, path)


def _relocate(url: str, old: str, new: str) -> None:
    """MLflow stores absolute paths, so a copied workspace would use the original's files."""
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for name, columns in LOCATIONS.items():
            table = sa.table(name, *map(sa.column, columns))
            moved = {column: sa.func.replace(column, old, new) for column in table.c}
            connection.execute(table.update().values(moved))
