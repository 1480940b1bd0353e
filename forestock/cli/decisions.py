"""The decisions that change a plan: `forestock approve`, `override`, `decisions` and `withdraw`."""

import getpass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from forestock.cli.options import Author, WorkspaceOption, day_option
from forestock.core.errors import InputError

app = typer.Typer()

Location = Annotated[str | None, typer.Option(metavar="NAME", help="Only at this location.")]


@app.command()
def approve(
    skus: Annotated[list[str] | None, typer.Argument(metavar="SKU")] = None,
    location: Location = None,
    supplier: Annotated[str | None, typer.Option(metavar="NAME", help="Only from them.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every suggestion.")] = False,
    quantity: Annotated[
        float | None, typer.Option(metavar="N", help="In place of one line's suggestion.")
    ] = None,
    reference: Annotated[str, typer.Option(metavar="ID", help="The ERP's order number.")] = "",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="A note to keep.")] = "",
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the approved lines here.")
    ] = None,
    author: Author = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Approve suggested orders: they count as supply until the ERP shows them."""
    from forestock.data.export import check_output, write_table
    from forestock.pipeline import buying_decisions
    from forestock.pipeline.runs import complete_run
    from forestock.pipeline.standing import Results
    from forestock.pipeline.workspace import Workspace

    if not (skus or location or supplier or everything):
        raise InputError("Name items, a --supplier or a --location, or approve --all.")
    if output:
        check_output(output)
    opened = Workspace.open(workspace)
    approved = buying_decisions.approve(
        opened,
        author or getpass.getuser(),
        skus or (),
        location=location,
        supplier=supplier,
        quantity=quantity,
        reference=reference,
        reason=reason,
    )
    typer.echo("\n".join(map(str, approved)))
    if output:
        lines = Results(complete_run(opened, approved[0].run_id)).orders()
        write_table(buying_decisions.order_table(approved, lines), output)


@app.command()
def override(
    until: Annotated[datetime, day_option("--until", "The last day it covers, when it expires.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What the model cannot know.")],
    sku: Annotated[str | None, typer.Argument(metavar="SKU")] = None,
    location: Location = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Items or locations, such as category=Toys."),
    ] = None,
    factor: Annotated[
        float | None, typer.Option(metavar="X", help="Multiply the forecast: 1.2 is 20% more.")
    ] = None,
    quantity: Annotated[
        float | None, typer.Option(metavar="N", help="Or set the total over those days and items.")
    ] = None,
    starts: Annotated[datetime | None, day_option("--from", "Default: the plan's date.")] = None,
    author: Author = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Change the forecast of an item or a group, for every plan until a date."""
    from forestock.pipeline import buying_decisions
    from forestock.pipeline.workspace import Workspace

    selection = {name: value for name, value in (("sku", sku), ("location", location)) if value}
    for condition in group or ():
        column, equals, value = condition.partition("=")
        if not equals or column in selection:
            raise InputError(f'--group takes COLUMN=VALUE, each column once, not "{condition}".')
        selection[column] = value
    change, count = buying_decisions.override(
        Workspace.open(workspace),
        selection,
        starts=starts.date() if starts else None,
        expires=until.date(),
        factor=factor,
        quantity=quantity,
        author=author or getpass.getuser(),
        reason=reason,
    )
    typer.echo(f"{change}\nIt covers {count:,} series.")


@app.command()
def decisions(workspace: WorkspaceOption = Path()) -> None:
    """List the approvals that wait for their order, and the overrides in force."""
    from forestock.pipeline.buying_decisions import in_force
    from forestock.pipeline.workspace import Workspace

    approvals, overrides = in_force(Workspace.open(workspace))
    typer.echo("\n".join(map(str, [*approvals, *overrides])) or "No decision is in force.")


@app.command()
def withdraw(
    kind: Annotated[Literal["approval", "override"], typer.Argument()],
    number: int,
    author: Author = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Take back an approval or an override."""
    from forestock.pipeline import buying_decisions
    from forestock.pipeline.workspace import Workspace
    from forestock.records.decisions import Decision

    opened = Workspace.open(workspace)
    buying_decisions.withdraw(opened, Decision(kind), number, author or getpass.getuser())
    typer.echo(f"Withdrew {kind} {number}.")
