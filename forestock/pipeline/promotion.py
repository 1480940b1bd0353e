"""Moving a champion by hand: approval and rollback."""

import logging

from forestock.core.errors import WorkspaceError
from forestock.pipeline.cycle import is_finished, run_day
from forestock.pipeline.pinned import Pinned, open_registry
from forestock.pipeline.runs import published_run
from forestock.pipeline.training import announced, required_entry
from forestock.pipeline.workspace import Workspace
from forestock.records import runs
from forestock.training.registry.contest import Contest
from forestock.training.registry.gate import Gate
from forestock.training.registry.kind import Kind
from forestock.training.registry.registry import Registry
from forestock.training.registry.versions import Decision, Outcome, Version

log = logging.getLogger(__name__)


def promote(
    workspace: Workspace, number: int | None = None, kind: Kind | None = None, force: bool = False
) -> list[Decision]:
    """Promote one version, by default of demand, or else every waiting challenger."""

    def contest(kind: Kind) -> Contest:
        return required_entry(Pinned(workspace, workspace.pin()), kind)[0]

    with workspace.lock():
        gate = Gate(open_registry(workspace), workspace.settings.promotion)
        return [
            announced(gate.force(version) if force else gate.approve(version, contest))
            for version in _candidates(gate.registry, number, kind)
        ]


def roll_back(workspace: Workspace, kind: Kind = Kind.DEMAND) -> Version:
    """Restore the previous champion, and publish the same day again with it.

    After a rollback that was cut short, this finishes that one and goes no further back.
    """
    with workspace.lock():
        gate = Gate(open_registry(workspace), workspace.settings.promotion)
        version = _half_restored(workspace, gate.registry, kind) or gate.roll_back(kind)
        log.info("The %s is the champion again.", version)
        if published := published_run(workspace):
            run_day(workspace, published.pin)
    return version


def _half_restored(workspace: Workspace, registry: Registry, kind: Kind) -> Version | None:
    """The champion, if the last finished run used a version that was since rolled back to it."""
    with workspace.records.connect() as connection:
        finished = [run for run in runs.all_runs(connection) if is_finished(run)]
    champion = registry.champion(kind)
    if champion is None or not finished:
        return None
    decisions = (version.decision for version in registry.versions(kind))
    undone = {(one.version, one.against) for one in decisions if one.outcome is Outcome.ROLLED_BACK}
    return champion if (finished[-1].models.get(kind), champion.number) in undone else None


def _candidates(registry: Registry, number: int | None, kind: Kind | None) -> list[Version]:
    if number is not None:
        return [registry.version(kind or Kind.DEMAND, number)]
    challengers = (registry.aliased(each, "challenger") for each in ([kind] if kind else Kind))
    if waiting := [version for version in challengers if version]:
        return waiting
    raise WorkspaceError("No challenger is waiting. Name a version from `forestock models`.")
