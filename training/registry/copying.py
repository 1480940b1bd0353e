"""Copies Forestock's runs, models and files from one MLflow to another, through its API."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Param, Run, RunInfo
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from forestock.training.registry.kind import Kind
from forestock.training.registry.registry import Registry
from forestock.training.registry.tracking import EXPERIMENT, connect


def is_empty(url: str) -> bool:
    """Other teams' experiments and models do not count."""
    client = connect(url)
    experiment = client.get_experiment_by_name(EXPERIMENT)
    trained = experiment and client.search_runs([experiment.experiment_id], max_results=1)
    return not (trained or _models(client))


def copy_registry(source: Registry, target: Registry) -> None:
    """Versions keep their numbers, which the records name. MLflow gives the runs new ids."""
    runs = _pages(partial(source.client.search_runs, [source.experiment]))
    copies = {f"{run.info.artifact_uri}/model": _copy_run(source, target, run) for run in runs}
    for model in _models(source.client):
        target.client.create_registered_model(model.name, model.tags, model.description)
        versions = _pages(partial(source.client.search_model_versions, f"name = '{model.name}'"))
        for version in sorted(versions, key=lambda version: int(version.version)):
            run = copies.get(version.source) or _adopt(source, target, version)
            _register(target.client, version, run)
        for alias, number in model.aliases.items():
            target.client.set_registered_model_alias(model.name, alias, str(number))


def _copy_run(source: Registry, target: Registry, run: Run) -> RunInfo:
    old, data = run.info, run.data
    new = target.client.create_run(target.experiment, old.start_time, data.tags).info
    histories = (source.client.get_metric_history(old.run_id, name) for name in data.metrics)
    metrics = [metric for history in histories for metric in history]
    target.client.log_batch(new.run_id, metrics, [Param(*each) for each in data.params.items()])
    _copy_files(source, old.artifact_uri, target, new.artifact_uri)
    target.client.set_terminated(new.run_id, old.status, old.end_time)
    return new


def _adopt(source: Registry, target: Registry, version: ModelVersion) -> RunInfo:
    """A run to hold a version that was registered by hand, or whose own run was deleted."""
    new = target.client.create_run(target.experiment, version.creation_timestamp).info
    files = source.client.get_model_version_download_uri(version.name, str(version.version))
    _copy_files(source, files, target, f"{new.artifact_uri}/model")
    target.client.set_terminated(new.run_id)
    return new


def _register(client: MlflowClient, version: ModelVersion, run: RunInfo) -> None:
    """MLflow counts versions itself, so the numbers of removed ones are used up again."""
    files = f"{run.artifact_uri}/model"
    details = {"tags": version.tags, "description": version.description}
    while True:
        number = client.create_model_version(version.name, files, run.run_id, **details).version
        if int(number) >= int(version.version):
            return
        client.delete_model_version(version.name, str(number))


def _copy_files(source: Registry, old: str, target: Registry, new: str) -> None:
    files = get_artifact_repository(old, source.url, source.url)
    if files.list_artifacts(""):
        with tempfile.TemporaryDirectory() as scratch:
            folder = files.download_artifacts("", scratch)
            get_artifact_repository(new, target.url, target.url).log_artifacts(folder)


def _models(client: MlflowClient) -> list[RegisteredModel]:
    return [model for kind in Kind for model in client.search_registered_models(f"name = '{kind}'")]


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))
