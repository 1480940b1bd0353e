"""The daily cycle: which steps there are, and how a run starts, resumes and fails."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pkgutil import resolve_name

from forestock.core.cluster import cluster
from forestock.core.errors import ForestockError, without_secrets
from forestock.core.outages import outage
from forestock.core.versions import code_version, digest
from forestock.pipeline.alerting import watch
from forestock.pipeline.pinned import open_registry
from forestock.pipeline.runs import Run, published_run, stored_record
from forestock.pipeline.stages import Stage
from forestock.pipeline.workspace import Pin, Workspace
from forestock.records import runs
from forestock.records.decisions import decisions_version
from forestock.records.runs import RunRecord

log = logging.getLogger(__name__)

SETTINGS_THAT_SHAPE_RESULTS = {"business", "forecast", "planning", "bulk", "risk"}
FEAST, EVIDENTLY = "forestock.feature_repo.stored_demand", "forestock.monitoring.reports"


@dataclass(frozen=True)
class Step:
    name: str
    function: str
    """A function of a `Run`, as `module:name`. It is imported only if it has to run."""
    newest_only: bool = False
    """Whether it acts on the present, and so is left out of a run that readers do not see."""
    slow_import: str | None = None
    """A module that it needs, and that takes seconds to load."""


STEPS = {
    Stage.FEATURES: [Step("features", "scoring:write_features", slow_import=FEAST)],
    Stage.SCORE: [
        Step("champions", "training:ensure_champions"),
        Step("forecast", "scoring:score_demand", slow_import=FEAST),
        Step("plan", "buying_cycle:plan_day"),
        Step("risk", "risk_cycle:refine_risks"),
        Step("publish", "scoring:publish"),
        # First of what follows, so that no fault in a store or a report keeps a shortage untold.
        Step("alerts", "alerting:raise_alerts", newest_only=True),
        Step("materialize", "scoring:materialize", newest_only=True),
    ],
    Stage.MONITOR: [
        Step("monitor", "monitoring:monitor", newest_only=True, slow_import=EVIDENTLY),
        Step("retention", "retention:tidy", newest_only=True),
    ],
}


def run_day(workspace: Workspace, as_of: date | Pin | None = None) -> Run:
    """The whole cycle. With the same data, models and settings as last time, it changes nothing."""
    with workspace.lock():
        run = start(workspace, as_of)
        if not _pending(run, Stage.MONITOR):
            log.info("Nothing has changed since run %d.", run.id)
            # A Redis that has restarted may have forgotten what it was told.
            if workspace.settings.services.online_store_url and _is_newest(run):
                run.features.materialize()
        advance(run, Stage.MONITOR)
    return run


def start(workspace: Workspace, as_of: date | Pin | None = None) -> Run:
    """Pin the data and the champions. If the last run pinned the same, that run is resumed."""
    try:
        models = open_registry(workspace).champions()
    except Exception as error:
        # No alert would tell of a run that never began, so it begins with the last champions.
        published = published_run(workspace)
        run = _pinned(workspace, as_of, published.models if published else {})
        if _pending(run, Stage.MONITOR):
            _report(run, "champions", error)
        raise
    return _pinned(workspace, as_of, models)


def resume(workspace: Workspace, number: int) -> Run:
    return Run(workspace, stored_record(workspace, number))


def advance(run: Run, last: Stage) -> None:
    """Do the steps that are left, up to the end of a stage. A failure is recorded and alerted."""
    if slow := [step.slow_import for step in _pending(run, last) if step.slow_import]:
        run.load_while_importing(slow)
    while pending := _pending(run, last):
        step = pending[0]
        try:
            with cluster(run.settings.services.dask_url):
                resolve_name(f"{__package__}.{step.function}")(run)
            run.update(steps=[*run.record.steps, step.name], error=None)
        except Exception as error:
            _report(run, step.name, error)
            raise
    if last is Stage.MONITOR and _is_newest(run):
        watch(run.workspace)


def _pinned(workspace: Workspace, as_of: date | Pin | None, models: Mapping[str, int]) -> Run:
    pin = as_of if isinstance(as_of, Pin) else workspace.pin(as_of)
    settings = workspace.settings.model_dump_json(include=SETTINGS_THAT_SHAPE_RESULTS)
    with workspace.records.begin() as connection:
        earlier = runs.all_runs(connection)
        current = [record for record in earlier if not record.backfill]
        sound = [record for record in current if record.published_at or not record.error]
        # A run of today is never a backfill, even after a run for a mistyped, future date.
        newest = min(sound[-1].as_of, workspace.today()) if sound else date.min
        wanted = RunRecord(
            as_of=pin.as_of,
            batches=list(pin.batches),
            data_version=pin.version,
            code_version=code_version(),
            choices_version=digest(settings, decisions_version(connection)),
            models=models,
            backfill=isinstance(as_of, date) and as_of < newest,
        )
        rivals = [each for each in earlier if each.as_of == as_of] if wanted.backfill else current
        if rivals and rivals[-1].has_inputs_of(wanted) and not rivals[-1].removed:
            return Run(workspace, rivals[-1])
        return Run(workspace, runs.add(connection, wanted))


def _report(run: Run, step: str, error: Exception) -> None:
    """Record and alert a failure, unless the same outage has taken the records too."""
    cause = str(error) if isinstance(error, ForestockError) else outage(error) or repr(error)
    try:
        run.update(error=f"{step}: {without_secrets(cause)}")
        watch(run.workspace)
    except Exception as further:
        if not outage(further):
            raise


def _pending(run: Run, last: Stage) -> list[Step]:
    if run.record.removed:
        return []
    stages = list(Stage)
    steps = [step for stage in stages[: stages.index(last) + 1] for step in STEPS[stage]]
    superseded = run.record.published_at is not None and not _is_newest(run)
    return [
        step
        for step in steps
        if step.name not in run.record.steps and not (step.newest_only and superseded)
    ]


def _is_newest(run: Run) -> bool:
    with run.workspace.records.connect() as connection:
        published = runs.published_record(connection)
    return published is not None and published.id == run.id
