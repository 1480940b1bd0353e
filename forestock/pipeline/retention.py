"""The last step of a run: remove what is old and that nothing refers to."""

import shutil
from collections.abc import Sequence
from datetime import timedelta

from forestock.core.files import DRAFTS
from forestock.core.settings.retention import RetentionSettings
from forestock.pipeline.monitoring import prune_reports
from forestock.pipeline.runs import Run, StoredRun
from forestock.pipeline.workspace import Workspace
from forestock.records import alerts, runs
from forestock.records.pruning import prune_alerts
from forestock.records.runs import RunRecord
from forestock.training.registry.kind import Kind
from forestock.training.registry.registry import Registry

WRITTEN_UNDER_LOCK = ("warehouse", "data-docs", "features", "runs", "evidently")


def tidy(run: Run) -> None:
    workspace, settings = run.workspace, run.settings.retention
    with workspace.records.connect() as connection:
        present = [record for record in runs.all_runs(connection) if not record.removed]
        kept = runs_to_keep(runs.complete_runs(connection), settings)
        kept |= alerts.runs_in_use(connection)
    # A reader may still be on the run before this one, and a later run may be between stages.
    shown = [each.id for each in present if each.published_at and not each.backfill]
    kept |= set(shown[-2:])
    kept |= set([each.id for each in present if each.backfill][-settings.daily_runs :])
    kept |= {record.id for record in present if record.id >= run.id}
    with workspace.records.begin() as connection:
        for record in present:
            if record.id not in kept:
                runs.update(connection, record, removed=True)
    _sweep(workspace)
    prune_reports(workspace, kept)
    prune_models(run.registry, [record for record in present if record.id in kept], settings)
    run.features.prune()
    # A run for a mistyped, future date must not age everything at once.
    day = min(run.as_of, workspace.today()) - timedelta(settings.alert_days)
    with workspace.records.begin() as connection:
        prune_alerts(connection, day)


def _sweep(workspace: Workspace) -> None:
    """Delete the files of removed runs, and the drafts of writers that were killed."""
    with workspace.records.connect() as connection:
        removed = [record for record in runs.all_runs(connection) if record.removed]
    for record in removed:
        shutil.rmtree(StoredRun(workspace, record).folder, ignore_errors=True)
    for name in WRITTEN_UNDER_LOCK:
        for draft in (workspace.root / name).rglob(DRAFTS):
            draft.unlink(missing_ok=True)


def runs_to_keep(complete: Sequence[RunRecord], settings: RetentionSettings) -> set[int]:
    """The newest days' runs, and the first of each week before them. `complete` is oldest first.

    Runs are counted, not aged, so that one mistyped date cannot expire them all.
    """
    older, newest = complete[: -settings.daily_runs], complete[-settings.daily_runs :]
    weekly = {record.as_of.isocalendar()[:2]: record for record in reversed(older)}
    return {record.id for record in [*newest, *list(weekly.values())[: settings.weekly_runs]]}


def prune_models(
    registry: Registry, kept: Sequence[RunRecord], settings: RetentionSettings
) -> None:
    """Spare the newest versions, any with an alias, a rollback's target, and those of kept runs."""
    for kind in Kind:
        with registry.lock:
            old = registry.versions(kind)[: -settings.model_versions]
            if not old:
                continue
            in_use = {*registry.aliases(kind).values(), *registry.succession(kind)[-2:]}
            in_use |= {record.models[kind] for record in kept if kind in record.models}
            for version in old:
                if version.number not in in_use:
                    registry.remove(version)
