"""A run: one pass of the daily cycle over pinned data and models, and the files it leaves."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

from forestock.core.errors import WorkspaceError
from forestock.core.files import replacing
from forestock.core.forecast import Forecast
from forestock.pipeline.pinned import Pinned
from forestock.pipeline.workspace import Pin, Workspace
from forestock.records import runs
from forestock.records.runs import RunRecord
from forestock.serving.batch.forecast_file import read_forecast
from forestock.training.registry.kind import Kind
from forestock.training.registry.versions import Stored


class StoredRun:
    """A run's results. Reading them needs no lock, since they never change once published."""

    def __init__(self, workspace: Workspace, record: RunRecord) -> None:
        self.workspace, self.record = workspace, record
        self.id: int = record.id
        self.as_of: date = record.as_of
        self.pin = Pin(record.as_of, tuple(record.batches), record.data_version)
        self.folder = workspace.root / "runs" / f"{record.id:06d}"
        self.forecast_file = self.folder / "forecast.parquet"

    @property
    def models(self) -> Mapping[str, int]:
        return self.record.models

    @cached_property
    def forecast(self) -> Forecast:
        """The model's own, without overrides, for as far ahead as planning needs."""
        return read_forecast(self.forecast_file)

    def read(self, name: str) -> pd.DataFrame | None:
        path = self.folder / f"{name}.parquet"
        return pd.read_parquet(path) if path.exists() else None


class Run(Pinned, StoredRun):
    """What a step receives. Its holder has the workspace's lock."""

    def __init__(self, workspace: Workspace, record: RunRecord) -> None:
        StoredRun.__init__(self, workspace, record)
        Pinned.__init__(self, workspace, self.pin)
        self._loaded: dict[tuple[Kind, int], Stored] = {}

    def write(self, name: str, frame: pd.DataFrame) -> None:
        with replacing(self.folder / f"{name}.parquet") as draft:
            frame.to_parquet(draft, index=False, compression="zstd")

    def stored(self, kind: Kind) -> Stored | None:
        """The pinned version of a kind of model, as the registry holds it."""
        if (number := self.models.get(kind)) is None:
            return None
        if (kind, number) not in self._loaded:
            self._loaded[kind, number] = self.registry.load(self.registry.version(kind, number))
        return self._loaded[kind, number]

    def model(self, kind: Kind) -> Any:
        """The pinned model of a kind, or None if that kind had no champion."""
        stored = self.stored(kind)
        return stored and stored.model

    def earlier(self) -> list[StoredRun]:
        """The kept runs of earlier days, one for each day, oldest first."""
        return [run for run in published_runs(self.workspace) if run.as_of < self.as_of]

    def update(self, **changes: Any) -> None:
        with self.workspace.records.begin() as connection:
            self.record = runs.update(connection, self.record, **changes)


def published_run(workspace: Workspace) -> StoredRun | None:
    """The run that readers see."""
    with workspace.records.connect() as connection:
        record = runs.published_record(connection)
    return StoredRun(workspace, record) if record else None


def published_runs(workspace: Workspace) -> list[StoredRun]:
    """The last complete run of each as-of date that retention has kept, oldest first."""
    with workspace.records.connect() as connection:
        return [StoredRun(workspace, record) for record in runs.complete_runs(connection)]


def stored_record(workspace: Workspace, number: int) -> RunRecord:
    with workspace.records.connect() as connection:
        record = runs.find(connection, number)
    if record is None:
        raise WorkspaceError(f"There is no run {number}. See `forestock runs`.")
    return record


def complete_run(workspace: Workspace, number: int | None = None) -> StoredRun:
    """The published run, or the one with this number."""
    if number is None:
        if run := published_run(workspace):
            return run
        raise WorkspaceError("Nothing has been published yet. Start with `forestock run`.")
    record = stored_record(workspace, number)
    if record.removed:
        raise WorkspaceError(f"The files of run {number} were superseded or too old, and are gone.")
    if record.published_at is None:
        raise WorkspaceError(f"Run {number} did not finish. See `forestock runs`.")
    return StoredRun(workspace, record)
