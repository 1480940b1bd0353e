"""Commands that train models and choose among them."""

import json
from pathlib import Path
from typing import Annotated

import typer

from forestock.cli.options import AsOfOption, WorkspaceOption
from forestock.core.errors import WorkspaceError
from forestock.training.registry.kind import Kind

app = typer.Typer()

KindOption = Annotated[Kind | None, typer.Option(help="The kind of model.", show_default=False)]
VersionArgument = Annotated[int | None, typer.Argument(metavar="VERSION", show_default=False)]


@app.command()
def train(
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The demand model to try.")
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="One of its parameters.")
    ] = None,
    tune: Annotated[bool, typer.Option("--tune", help="Search for its parameters first.")] = False,
    kind: KindOption = None,
    as_of: AsOfOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcomes as JSON.")] = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Train challengers, and promote those that pass the gate."""
    from forestock.pipeline import training
    from forestock.pipeline.workspace import Workspace
    from forestock.training.demand.catalogue import parse_parameters

    choice = training.DemandChoice(model, parse_parameters(param), tune)
    decisions = training.train(
        Workspace.open(workspace),
        as_of and as_of.date(),
        kind,
        choice if model or param or tune else None,
    )
    if as_json:
        outcomes = {
            outcome: {each.kind: each.version for each in decisions if each.outcome == outcome}
            for outcome in ("promoted", "awaiting_approval", "refused")
        }
        print(json.dumps(outcomes))


@app.command()
def models(
    version: VersionArgument = None, kind: KindOption = None, workspace: WorkspaceOption = Path()
) -> None:
    """List model versions and why each was promoted or refused, or print one's model card."""
    from forestock.cli.listings import print_versions
    from forestock.pipeline.pinned import open_registry
    from forestock.pipeline.workspace import Workspace

    registry = open_registry(Workspace.open(workspace))
    if version is None:
        print_versions(registry, [kind] if kind else list(Kind))
    else:
        print(registry.card(registry.version(kind or Kind.DEMAND, version)))


@app.command()
def promote(
    version: VersionArgument = None,
    kind: KindOption = None,
    force: Annotated[bool, typer.Option("--force", help="Pass over the gate's verdict.")] = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Approve the waiting challengers, or put one version through the gate again."""
    from forestock.pipeline import promotion
    from forestock.pipeline.workspace import Workspace

    decisions = promotion.promote(Workspace.open(workspace), version, kind, force)
    if any(decision.outcome == "refused" for decision in decisions):
        raise WorkspaceError("The gate refused it. To promote it all the same, add --force.")


@app.command()
def rollback(kind: KindOption = None, workspace: WorkspaceOption = Path()) -> None:
    """Go back to the previous champion, and publish the same day again with it."""
    from forestock.pipeline.promotion import roll_back
    from forestock.pipeline.workspace import Workspace

    roll_back(Workspace.open(workspace), kind or Kind.DEMAND)
