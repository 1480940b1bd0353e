"""Moving a champion by hand: approval and rollback."""

import logging

from forestock.core.errors import WorkspaceError
from forestock.pipeline.cycle import run_day
from forestock.pipeline.pinned import Pinned, open_registry
from forestock.pipeline.runs import published_run
from forestock.pipeline.training import announced, required_entry
from forestock.pipeline.workspace import Workspace
from forestock.training.registry.contest import Contest
from forestock.training.registry.gate import Gate
from forestock.training.registry.kind import Kind
from forestock.training.registry.registry import Registry
from forestock.training.registry.versions import Decision, Version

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
        published, note = published_run(workspace), workspace.root / f".{kind}-rollback"
        day = published and published.pin.version
        version = gate.registry.champion(kind)
        if version and note.exists() and note.read_text() == f"{[version.number]} {day}":
            log.info("Finishing the rollback that was cut short.")
        else:
            note.write_text(f"{gate.registry.succession(kind)[-2:-1]} {day}")
            version = gate.roll_back(kind)
        log.info("The %s is the champion again.", version)
        if published:
            run_day(workspace, published.pin)
        note.unlink()
    return version


def _candidates(registry: Registry, number: int | None, kind: Kind | None) -> list[Version]:
    if number is not None:
        return [registry.version(kind or Kind.DEMAND, number)]
    challengers = (registry.aliased(each, "challenger") for each in ([kind] if kind else Kind))
    if waiting := [version for version in challengers if version]:
        return waiting
    raise WorkspaceError("No challenger is waiting. Name a version from `forestock models`.")
