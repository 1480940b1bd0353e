"""MLflow's model registry: versions, their files, and the aliases that point at them."""

import json
import pickle
import sqlite3
import tempfile
import threading
from collections.abc import Mapping
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import mlflow
import numpy as np
import pandas as pd
from filelock import FileLock
from mlflow.entities import Metric, Param
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import infer_signature
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy.exc import SQLAlchemyError

from forestock.core.errors import InputError, WorkspaceError
from forestock.core.outages import full_disk, root_cause
from forestock.core.versions import code_version
from forestock.records.schema import now
from forestock.training.registry.contest import Contest
from forestock.training.registry.kind import Kind
from forestock.training.registry.tracking import connect, experiment_id
from forestock.training.registry.versions import (
    Decision,
    Lineage,
    Outcome,
    Stored,
    UnloadableModelError,
    Version,
)

Alias = Literal["champion", "challenger"]
LONGEST_DESCRIPTION = 5000

_loading = threading.Lock()
"""MLflow hands a model over in a global, so two threads that load could get the same one."""


class Registry:
    def __init__(self, url: str, folder: Path) -> None:
        """`url` names MLflow's server or database. With a database, files go in `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        self.url = url
        self.lock = FileLock(folder / ".lock")
        """Held while an alias is read and moved."""
        # Two first starts at once would crash in MLflow's migration.
        with self.lock:
            try:
                self.client = connect(url)
                self.experiment = experiment_id(self.client, folder / "artifacts")
            except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
                problem = f"Cannot open MLflow (services.mlflow_url): {root_cause(error)}."
                raise WorkspaceError(full_disk(error) or problem) from None

    def champion(self, kind: Kind) -> Version | None:
        return self.aliased(kind, "champion")

    def champions(self) -> dict[str, int]:
        """The number of each kind's champion."""
        numbers = {kind.value: self.aliases(kind).get("champion") for kind in Kind}
        return {kind: number for kind, number in numbers.items() if number is not None}

    def aliased(self, kind: Kind, alias: Alias) -> Version | None:
        number = self.aliases(kind).get(alias)
        return None if number is None else self.version(kind, number)

    def aliases(self, kind: Kind) -> dict[str, int]:
        model = self._registered(kind)
        return {alias: int(number) for alias, number in model.aliases.items()} if model else {}

    def versions(self, kind: Kind) -> list[Version]:
        """Oldest first."""
        found = self.client.search_model_versions(f"name = '{kind}'")
        return sorted(map(_version, found), key=lambda version: version.number)

    def version(self, kind: Kind, number: int) -> Version:
        for version in self.versions(kind):
            if version.number == number:
                return version
        raise InputError(f"There is no {kind} model version {number}. See `forestock models`.")

    def log(self, contest: Contest, recipe: Any, model: Any, lineage: Lineage) -> Version:
        """Register a model as a new version, with no alias."""
        parameters = contest.parameters(recipe)
        tags = {
            "recipe": str(parameters.get("model", contest.kind)),
            "as_of": lineage.as_of.isoformat(),
            "data_version": lineage.data_version,
            "code_version": code_version(),
        }
        run = self.client.create_run(
            self.experiment, tags=tags, run_name=f"{contest.kind} {lineage.as_of}"
        ).info
        self.client.log_batch(run.run_id, params=[Param(k, str(v)) for k, v in parameters.items()])
        self.client.log_dict(run.run_id, {"batches": list(lineage.batches)}, "batches.json")
        for name, text in contest.attachments(model).items():
            self.client.log_text(run.run_id, text, name)
        with tempfile.TemporaryDirectory() as draft:
            self.client.log_artifacts(
                run.run_id, _save(contest, recipe, model, Path(draft)), "model"
            )
        self.client.set_terminated(run.run_id)
        with self.lock:
            if not self._registered(contest.kind):
                self.client.create_registered_model(contest.kind.value)
            source = f"{run.artifact_uri}/model"
            return _version(
                self.client.create_model_version(contest.kind.value, source, run.run_id, tags)
            )

    def load(self, version: Version) -> Stored:
        return self._pyfunc(version).unwrap_python_model().stored

    def verify(self, version: Version) -> Stored:
        """Load a version, and see that it still answers as it did before it was stored."""
        model = self._pyfunc(version)
        stored = model.unwrap_python_model().stored
        try:
            pd.testing.assert_frame_equal(model.predict(stored.example), stored.answers)
        except AssertionError:
            raise UnloadableModelError(
                f"Reloaded, the {version} gives different answers."
            ) from None
        except Exception as error:  # Whatever it raises here, it would raise in the daily run.
            raise UnloadableModelError(f"Reloaded, the {version} fails: {error!r}") from error
        return stored

    def record(self, decision: Decision) -> None:
        """Store a decision on its version."""
        tags = {
            "against": str(decision.against or ""),
            "reasons": json.dumps(decision.reasons),
            "outcome": decision.outcome.value,
        }
        for name, value in tags.items():
            self.client.set_model_version_tag(decision.kind, str(decision.version), name, value)

    def document(self, version: Version, card: str, figures: Mapping[str, float]) -> None:
        """Store a version's model card and metrics."""
        stamp = int(now().timestamp() * 1000)
        metrics = [Metric(k, float(v), stamp, 0) for k, v in figures.items() if np.isfinite(v)]
        self.client.log_batch(version.run_id, metrics=metrics)
        self.client.log_text(version.run_id, card, "model_card.md")
        self.client.update_model_version(
            version.kind, str(version.number), card[:LONGEST_DESCRIPTION]
        )

    def card(self, version: Version) -> str:
        return self.client.get_model_version(version.kind, str(version.number)).description or ""

    def point(self, alias: Alias, version: Version) -> None:
        self.client.set_registered_model_alias(version.kind, alias, str(version.number))

    def succession(self, kind: Kind) -> list[int]:
        """The champions that a rollback can go back through, oldest first, then today's."""
        model = self._registered(kind)
        numbers = json.loads(model.tags.get("succession", "[]")) if model else []
        champion = self.aliases(kind).get("champion")
        if champion is not None and numbers[-1:] != [champion]:  # It was moved by hand.
            numbers.append(champion)
        existing = {version.number for version in self.versions(kind)}
        return [number for number in numbers if number in existing]

    def crown(self, version: Version, predecessors: list[int]) -> None:
        """The alias moves first: cut short, this looks like a move by hand."""
        self.point("champion", version)
        self._note_succession(version, predecessors)
        self.withdraw("challenger", version)

    def reinstate(self, version: Version, predecessors: list[int]) -> None:
        """The alias moves last: cut short, this has changed nothing."""
        self._note_succession(version, predecessors)
        self.point("champion", version)

    def withdraw(self, alias: Alias, version: Version) -> None:
        """See that a version does not hold an alias."""
        if self.aliases(version.kind).get(alias) == version.number:
            self.client.delete_registered_model_alias(version.kind, alias)

    def remove(self, version: Version) -> None:
        """Delete a version and its model's files. Its run keeps the metrics and the card."""
        files = self.client.get_run(version.run_id).info.artifact_uri
        get_artifact_repository(files, tracking_uri=self.url).delete_artifacts("model")
        self.client.delete_model_version(version.kind, str(version.number))

    def _note_succession(self, version: Version, predecessors: list[int]) -> None:
        succession = json.dumps([*predecessors, version.number])
        self.client.set_registered_model_tag(version.kind, "succession", succession)

    def _pyfunc(self, version: Version) -> mlflow.pyfunc.PyFuncModel:
        source = self.client.get_model_version_download_uri(version.kind, str(version.number))
        if not mlflow.artifacts.list_artifacts(source, tracking_uri=self.url):
            raise UnloadableModelError(f"The files of the {version} are missing.")
        with tempfile.TemporaryDirectory() as scratch:
            # A failed download says nothing about the model, so it is not caught.
            files = mlflow.artifacts.download_artifacts(
                source, dst_path=scratch, tracking_uri=self.url, registry_uri=self.url
            )
            try:
                with _loading:
                    return mlflow.pyfunc.load_model(files, suppress_warnings=True)
            except Exception as error:  # Unpickling can raise anything.
                raise UnloadableModelError(f"The {version} cannot be loaded: {error}") from error

    def _registered(self, kind: Kind) -> Any:
        return next(iter(self.client.search_registered_models(f"name = '{kind}'")), None)


def _save(contest: Contest, recipe: Any, model: Any, folder: Path) -> str:
    example, file = contest.example(), folder / "stored.pickle"
    answers = contest.predict(model, example)
    stored = Stored(recipe, model, contest.inputs, contest.predict, example, answers)
    file.write_bytes(pickle.dumps(stored))
    mlflow.pyfunc.save_model(
        folder / "model",
        python_model=str(Path(__file__).with_name("served.py")),
        artifacts={"stored": str(file)},
        signature=infer_signature(example, answers),
        input_example=example,
        pip_requirements=[f"forestock=={metadata.version('forestock')}"],
    )
    return str(folder / "model")


def _version(found: ModelVersion) -> Version:
    """A version registered by hand may lack any of our tags."""
    kind, number, tags = Kind(found.name), int(found.version), found.tags
    created = date.fromtimestamp(found.creation_timestamp / 1000)
    return Version(
        kind=kind,
        number=number,
        recipe_name=tags.get("recipe", ""),
        as_of=date.fromisoformat(tags.get("as_of", str(created))),
        data_version=tags.get("data_version", ""),
        code_version=tags.get("code_version", ""),
        run_id=found.run_id,
        decision=Decision(
            kind=kind,
            version=number,
            outcome=Outcome(tags.get("outcome", Outcome.UNJUDGED)),
            reasons=tuple(json.loads(tags.get("reasons", "[]"))),
            against=int(tags["against"]) if tags.get("against") else None,
        ),
    )
