import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mlflow.db import upgrade

from forestock.core.errors import WorkspaceError
from forestock.training.registry.copying import copy_registry
from forestock.training.registry.kind import Kind
from forestock.training.registry.registry import Registry


def as_left_by_another_mlflow(folder, *statements):
    with closing(sqlite3.connect(folder / "mlflow.sqlite")) as database, database:
        for statement in ("PRAGMA user_version = 1", *statements):
            database.execute(statement)


def test_a_database_of_a_newer_mlflow_is_refused(registry, tmp_path):
    as_left_by_another_mlflow(tmp_path / "mlflow", "UPDATE alembic_version SET version_num = 'f00'")
    with pytest.raises(WorkspaceError, match="newer release"):
        Registry(registry.url, tmp_path / "mlflow")


def test_a_migration_that_is_cut_short_leaves_the_database_as_it_was(
    registry, tmp_path, monkeypatch
):
    def half(url):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
            database.execute("DROP TABLE registered_models")
        raise KeyboardInterrupt

    registry.client.create_registered_model("demand")
    as_left_by_another_mlflow(tmp_path / "mlflow")
    with monkeypatch.context() as patch:
        patch.setattr(upgrade, "callback", half)
        with pytest.raises(KeyboardInterrupt):
            Registry(registry.url, tmp_path / "mlflow")
    assert Registry(registry.url, tmp_path / "mlflow").client.get_registered_model("demand")


def test_a_copy_keeps_numbers_metrics_and_versions_made_by_hand(
    registry, empty_registry, open_copy, tmp_path
):
    client, target = registry.client, open_copy(empty_registry, "target")
    client.create_registered_model("demand")
    run = client.create_run(registry.experiment).info
    client.log_text(run.run_id, "trained", "model/file")
    for step in range(3):
        client.log_metric(run.run_id, "loss", 1 / (step + 1), step=step)
    for _ in range(2):
        client.create_model_version("demand", f"{run.artifact_uri}/model", run.run_id)
    client.delete_model_version("demand", "1")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "file").write_text("by hand")
    client.create_model_version("demand", (tmp_path / "mine").as_uri())
    client.set_registered_model_alias("demand", "champion", "3")

    copy_registry(registry, target)

    runs = {version.number: version.run_id for version in target.versions(Kind.DEMAND)}
    files = {
        number: Path(target.client.download_artifacts(run_id, "model/file")).read_text()
        for number, run_id in runs.items()
    }
    assert (files, target.champions()) == ({2: "trained", 3: "by hand"}, {"demand": 3})
    assert len(target.client.get_metric_history(runs[2], "loss")) == 3
