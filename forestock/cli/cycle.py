"""Commands that run the daily cycle and hand out its results."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from forestock.cli.options import EXIT_NOTHING_TO_DO, AsOfOption, WorkspaceOption
from forestock.pipeline.stages import Stage

app = typer.Typer()


class Result(StrEnum):
    FORECASTS = "forecasts"
    RISKS = "risks"
    ORDERS = "orders"
    ALERTS = "alerts"


@app.command()
def run(as_of: AsOfOption = None, workspace: WorkspaceOption = Path()) -> None:
    """Run the daily cycle. It trains first if there is no champion."""
    from forestock.pipeline.workspace import Workspace

    opened = Workspace.open(workspace)

    from forestock.pipeline.cycle import run_day

    run_day(opened, as_of and as_of.date())


@app.command()
def catch_up(workspace: WorkspaceOption = Path()) -> None:
    """Run the days since the published run, before today, in order. With none, exit with 99."""
    from forestock.pipeline import catching_up
    from forestock.pipeline.workspace import Workspace

    if not catching_up.catch_up(Workspace.open(workspace)):
        typer.echo("There is no day to catch up on.", err=True)
        raise typer.Exit(EXIT_NOTHING_TO_DO)


@app.command()
def stage(
    name: Annotated[Stage, typer.Argument(metavar="features|score|monitor")],
    run: Annotated[int | None, typer.Option(help="The run that an earlier stage began.")] = None,
    as_of: AsOfOption = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Take a run to the end of one stage, as a scheduler does, and print its number as JSON."""
    from forestock.pipeline import cycle
    from forestock.pipeline.workspace import Workspace

    if run is not None and as_of:
        raise typer.BadParameter("a run has its own date", param_hint="--as-of")
    opened = Workspace.open(workspace)
    with opened.lock():
        if run is None:
            current = cycle.start(opened, as_of and as_of.date())
        else:
            current = cycle.resume(opened, run)
        cycle.advance(current, name)
    print(json.dumps({"run": current.id, "as_of": current.as_of.isoformat()}))


@app.command()
def export(
    result: Annotated[Result, typer.Argument(metavar="forecasts|risks|orders|alerts")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .parquet or .xlsx file.")],
    run: Annotated[int | None, typer.Option(help="As this run stored it.")] = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Write the current forecasts, risks or orders, or the unresolved alerts, to a file."""
    from forestock.data.export import check_output, write_table
    from forestock.pipeline.exporting import result_table
    from forestock.pipeline.workspace import Workspace

    check_output(output)
    opened = Workspace.open(workspace)
    if result is not Result.ALERTS:
        table = result_table(opened, result, run)
    elif run is None:
        from forestock.pipeline.alerting import alerts_table

        table = alerts_table(opened)
    else:
        raise typer.BadParameter("alerts outlive runs, and belong to none", param_hint="--run")
    write_table(table, output)
    typer.echo(f"Wrote {len(table):,} rows to {output}.", err=True)


@app.command()
def runs(
    last: Annotated[int, typer.Option(min=1, help="How many runs to list.")] = 20,
    workspace: WorkspaceOption = Path(),
) -> None:
    """List runs, with the model versions and the batches that each one used."""
    from forestock.cli.listings import print_runs
    from forestock.pipeline.workspace import Workspace
    from forestock.records.runs import all_runs, published_record

    with Workspace.open(workspace).records.connect() as connection:
        print_runs(all_runs(connection)[-last:], published_record(connection))
