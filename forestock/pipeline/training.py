"""Training in a workspace: which recipe challenges each champion, and when."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from pkgutil import resolve_name
from typing import Any

from forestock.core.cluster import cluster
from forestock.core.errors import InputError, WorkspaceError
from forestock.core.versions import code_version
from forestock.pipeline.buying_cycle import days_needed
from forestock.pipeline.pinned import Pinned
from forestock.pipeline.runs import Run
from forestock.pipeline.workspace import Workspace
from forestock.records import runs
from forestock.serving.batch.scoring import periods_to_plan
from forestock.training.demand.catalogue import recipe_named
from forestock.training.demand.recipe import Recipe
from forestock.training.registry.contest import Contest
from forestock.training.registry.demand import DemandContest, demand_inputs
from forestock.training.registry.gate import Gate
from forestock.training.registry.judging import usable
from forestock.training.registry.kind import Kind
from forestock.training.registry.versions import Decision, Lineage, Outcome, UnloadableModelError

log = logging.getLogger(__name__)

ENTRIES = {
    Kind.DEMAND: "training:demand_entry",
    Kind.BACKORDER: "risk_cycle:contest",
    Kind.OBSOLESCENCE: "obsolescence:contest",
}
"""The kinds that learn from the warehouse. Each names a function of `Pinned` that gives its
contest and its usual recipe, or None if there is nothing to learn from."""
FURTHEST_TRAINING = 4
"""A demand model learns to see as far as planning needs, up to this many times what is shown."""
RETRY_AFTER = timedelta(days=7)
"""How long the daily cycle leaves a kind whose first model was refused."""


@dataclass(frozen=True)
class DemandChoice:
    """A demand recipe other than the one in the settings."""

    model: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    tune: bool = False


def train(
    workspace: Workspace,
    as_of: date | None = None,
    kind: Kind | None = None,
    choice: DemandChoice | None = None,
) -> list[Decision]:
    """Challenge one kind's champion, or every kind's. A choice concerns demand alone."""
    if choice and kind not in (None, Kind.DEMAND):
        raise InputError("--model, --param and --tune choose a demand model. Leave out --kind.")
    with workspace.lock(), cluster(workspace.settings.services.dask_url):
        data = Pinned(workspace, workspace.pin(as_of))
        if choice:
            return list(_challenge(data, *demand_entry(data, choice)))
        entries = (
            (required_entry(data, kind),) if kind else (_entry(data, each) for each in ENTRIES)
        )
        return [decision for entry in entries if entry for decision in _challenge(data, *entry)]


def ensure_champions(run: Run) -> None:
    """Train the kinds that have no working champion, and pin what comes of it."""
    for kind in ENTRIES:
        if kind in run.models:
            _retire_if_outdated(run, kind)
        if kind in run.models or not _is_due(run, kind) or not (entry := _entry(run, kind)):
            continue
        # Another process may have trained one since the run began.
        if run.registry.champion(kind) is None:
            log.info("Training a %s model, since there is no champion.", kind)
            _submit(run, *entry)
        if champion := run.registry.champion(kind):
            run.update(models={**run.models, kind.value: champion.number})
        elif entry[0].indispensable:
            raise WorkspaceError(f"No {kind} model passed the gate. See `forestock models`.")


def demand_entry(data: Pinned, choice: DemandChoice | None = None) -> tuple[Contest, Recipe]:
    choice, settings = choice or DemandChoice(), data.settings.forecast
    if "horizon" in choice.parameters:
        raise InputError("A workspace has one horizon. Set it under [forecast] in forestock.toml.")
    name = choice.model or settings.model
    planned = periods_to_plan(data.panel, days_needed(data))
    horizon = min(max(data.horizon, planned), FURTHEST_TRAINING * data.horizon)
    parameters = {**settings.parameters_of(name), **choice.parameters, "horizon": horizon}
    recipe = recipe_named(name, **parameters)
    contest = DemandContest(data.panel, data.features, horizon, data.settings.promotion.origins)
    return contest, contest.tuned(recipe) if choice.tune else recipe


def required_entry(data: Pinned, kind: Kind) -> tuple[Contest, Any]:
    if entry := _entry(data, kind):
        return entry
    raise WorkspaceError(f"The warehouse holds nothing that the {kind} model can learn from.")


def announced(decision: Decision) -> Decision:
    heading = {
        Outcome.PROMOTED: "is the champion now",
        Outcome.AWAITING_APPROVAL: "passed the gate, and waits for `forestock promote`",
        Outcome.REFUSED: "was refused",
    }[decision.outcome]
    reasons = "".join(f"\n  {reason}" for reason in decision.reasons)
    log.info("The %s model version %d %s.%s", decision.kind, decision.version, heading, reasons)
    return decision


def _entry(data: Pinned, kind: Kind) -> tuple[Contest, Any] | None:
    return resolve_name(f"{__package__}.{ENTRIES[kind]}")(data)


def _challenge(data: Pinned, contest: Contest, recipe: Any) -> Iterator[Decision]:
    """If the champion's recipe wins, it is refitted on what has come in since."""
    yield (decision := _submit(data, contest, recipe))
    champion = data.registry.champion(contest.kind)
    if decision.outcome is Outcome.REFUSED and champion and champion.as_of < data.as_of:
        holder = usable(data.registry, champion, contest)
        if holder and (winner := contest.adapted(holder.recipe)) != recipe:
            yield _submit(data, contest, winner)


def _submit(data: Pinned, contest: Contest, recipe: Any) -> Decision:
    lineage = Lineage(data.pin.version, data.as_of, data.pin.batches)
    decision = Gate(data.registry, data.settings.promotion).submit(contest, recipe, lineage)
    with data.workspace.records.begin() as connection:
        runs.note_training(connection, contest.kind, data.as_of)
    return announced(decision)


def _is_due(run: Run, kind: Kind) -> bool:
    with run.workspace.records.connect() as connection:
        tried = runs.last_training(connection, kind)
    return kind is Kind.DEMAND or tried is None or run.as_of - tried >= RETRY_AFTER


def _retire_if_outdated(run: Run, kind: Kind) -> None:
    """An upgrade, or a change of frequency, can leave a champion unusable. Damage is an error."""
    version = run.registry.version(kind, run.models[kind])
    upgraded = version.code_version != code_version()
    try:
        stored = run.registry.verify(version) if upgraded else run.stored(kind)
    except UnloadableModelError as error:
        if not upgraded:
            raise WorkspaceError(
                f"{error}\nGo back with `forestock rollback`, or replace it with `forestock train`."
            ) from None
        stored = None
    if stored and (kind is not Kind.DEMAND or stored.inputs == demand_inputs(run.panel)):
        return
    log.warning("The %s does not suit this release or frequency, and is retired.", version)
    run.registry.withdraw("champion", version)
    run.update(models={name: number for name, number in run.models.items() if name != kind})
