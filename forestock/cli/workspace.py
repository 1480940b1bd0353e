"""Commands that create, fill and inspect a workspace."""

from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from forestock.cli.inputs import takes_reading
from forestock.cli.options import EXIT_NOTHING_TO_DO, EXIT_REFUSED, WorkspaceOption, day_option
from forestock.core.errors import InputError
from forestock.core.frequency import Frequency

if TYPE_CHECKING:
    from forestock.pipeline.workspace import Workspace

app = typer.Typer()

JudgedOn = Annotated[datetime | None, day_option("--as-of", "Default: today.")]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Default: the current folder.")] = Path(),
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Such as Europe/London. Default: UTC.")
    ] = None,
    frequency: Annotated[
        Frequency | None,
        typer.Option(help="The period to forecast in. Default: that of the sales."),
    ] = None,
    country: Annotated[
        str | None, typer.Option(metavar="CODE", help="For public holidays, such as GB or US-CA.")
    ] = None,
) -> None:
    """Make a workspace: forestock.toml, and a home for everything that is stored."""
    from forestock.data.contracts import TABLE_NAMES
    from forestock.pipeline.workspace import Workspace

    business = {"timezone": timezone, "frequency": frequency, "country": country}
    given = {name: value for name, value in business.items() if value is not None}
    workspace = Workspace.create(folder, {"business": given})
    for table in TABLE_NAMES:
        workspace.folder("inbox", table)
    typer.echo(f"Made a workspace in {workspace.root}.", err=True)
    typer.echo("Next, in that folder: forestock ingest sales FILE", err=True)


@app.command()
@takes_reading
def ingest(
    reading: dict[str, Any],
    table: Annotated[
        str | None, typer.Argument(metavar="TABLE", help="Such as sales, items or inventory.")
    ] = None,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="Loaded as one batch.")
    ] = None,
    known_at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When it became known, as 2024-03-01 or with a time."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Load a batch that validation would refuse.")
    ] = False,
    undo: Annotated[
        bool,
        typer.Option("--undo", help="Take back the last batch; or name a table or batch number."),
    ] = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Validate and load a table from files, or from its query if no file is named.

    With no table, take everything from the inbox and run every query.
    """
    from forestock.pipeline import collecting
    from forestock.pipeline import ingest as loading
    from forestock.pipeline.workspace import Workspace, as_toml

    opened, refusals = Workspace.open(workspace), []
    if table and Path(table).suffix:
        raise InputError(f"Name the table first, as in `forestock ingest sales {table}`.")
    table = table and table.lower().replace("-", "_")
    if (reading or known_at) and not files:
        raise InputError("--known-at and the options on how to read apply to files. Name one.")
    if force and not table:
        raise InputError("--force applies to one batch. Name its table and its files.")
    try:
        if undo:
            which = int(table) if table and table.isdecimal() else table
            batch = loading.undo(opened, which, files or ())
            typer.echo(f"Took back batch {batch.id}: {batch.table} from {batch.source}.", err=True)
        elif table is None:
            taken = collecting.collect(opened)
            refusals = [loading.BatchRefusedError(batch) for batch in taken if batch.reason]
            if not taken:
                typer.echo("Nothing to load from the inbox, and there are no queries.", err=True)
        elif files:
            settings = opened.settings.reading.updated(**reading)
            loading.ingest(opened, table, files, _moment(known_at), reading=settings, force=force)
            if options := settings.model_dump(mode="json", include=set(reading)):
                advice = "To read later files alike, as those of the inbox, add to forestock.toml:"
                typer.echo(f"{advice}\n[reading]\n{as_toml(options)}", err=True, nl=False)
        else:
            collecting.ingest_query(opened, table, force=force)
    except loading.BatchRefusedError as refusal:
        refusals = [refusal]
    _alert_and_exit(opened, list(map(str, refusals)))


@app.command()
def check(as_of: JudgedOn = None, workspace: WorkspaceOption = Path()) -> None:
    """Fail if the sales are stale or a batch was just refused. Scheduled runs wait on this."""
    from forestock.pipeline.collecting import check_feeds
    from forestock.pipeline.workspace import Workspace

    opened = Workspace.open(workspace)
    day = as_of.date() if as_of else opened.today()
    verdict = check_feeds(opened, day)
    for warning in verdict.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    _alert_and_exit(opened, verdict.refusals, day if opened.settings.schedule.live else None)
    if opened.sales_end() is None:
        typer.echo("There are no sales yet, so there is nothing to run.", err=True)
        raise typer.Exit(EXIT_NOTHING_TO_DO)
    typer.echo(f"A run as of {day} can go ahead.", err=True)


@app.command()
def status(
    batches: Annotated[bool, typer.Option("--batches", help="List every batch instead.")] = False,
    as_of: JudgedOn = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Show the state of the services, the data, the last run and the alerts."""
    from forestock.core.settings.root import find_workspace, load_settings
    from forestock.pipeline import status as report
    from forestock.pipeline.services import check_services
    from forestock.pipeline.workspace import Workspace

    if batches:
        typer.echo("\n".join(report.ledger_lines(Workspace.open(workspace))))
        return
    services = check_services(load_settings(find_workspace(workspace)).services)
    if services:
        typer.echo("\n".join([*report.service_lines(services), ""]))
    failed = {service.setting for service in services if service.problem}
    if "records_url" not in failed:
        typer.echo("\n".join(report.status(Workspace.open(workspace), as_of and as_of.date())))
    if failed:
        raise typer.Exit(1)


def _moment(text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f'--known-at takes a date or a time, such as 2024-03-01T06:00, not "{text}".'
        ) from None


def _alert_and_exit(
    workspace: "Workspace", refusals: Sequence[str], as_of: date | None = None
) -> None:
    """Bring the data alerts up to date, and exit if anything was refused."""
    from forestock.pipeline.alerting import watch

    for refusal in refusals:
        typer.echo(f"Error: {refusal}", err=True)
    watch(workspace, as_of)
    if refusals:
        raise typer.Exit(EXIT_REFUSED)
