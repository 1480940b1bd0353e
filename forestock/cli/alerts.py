"""`forestock alerts`, `accuracy` and `reports`."""

import getpass
import logging
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from forestock.cli.options import EXIT_NOTHING_TO_DO, Author, WorkspaceOption, day_option
from forestock.core.alert_kind import AlertKind
from forestock.core.errors import ForestockError, InputError

if TYPE_CHECKING:
    from forestock.pipeline.workspace import Workspace
    from forestock.records.alerts import Alert

log = logging.getLogger(__name__)

LONGEST_DAYS = 3650

app = typer.Typer()
alerts_app = typer.Typer(rich_markup_mode=None)
app.add_typer(alerts_app, name="alerts")

Number = Annotated[int, typer.Argument(metavar="ALERT", min=1, max=2**31 - 1)]
Numbers = Annotated[list[int], typer.Argument(metavar="ALERT", min=1, max=2**31 - 1)]
Note = Annotated[str, typer.Option(help="Kept in the alert's history.", show_default=False)]


class ReportName(StrEnum):
    DATA_DRIFT = "data-drift"
    PREDICTION_DRIFT = "prediction-drift"
    DATA_QUALITY = "data-quality"
    LIVE_ACCURACY = "live-accuracy"


@alerts_app.callback(invoke_without_command=True)
def list_alerts(
    context: typer.Context,
    kind: Annotated[AlertKind | None, typer.Option(help="Only this kind.")] = None,
    resolved: Annotated[bool, typer.Option("--resolved", help="Past alerts instead.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 20,
    workspace: WorkspaceOption = Path(),
) -> None:
    """List what needs a person, ranked by money at risk."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"workspace": workspace}}
        return
    from forestock.records import alerts, outbox

    with _open(workspace).records.connect() as connection:
        found = alerts.resolved(connection) if resolved else alerts.unresolved(connection)
        unsent = outbox.waiting(connection)
    found = [alert for alert in found if kind in (None, alert.kind)]
    if found:
        print(f"{'alert':>6}  {'kind':<8}  {'state':<12}  {'at risk':>10}  what")
    for alert in found[:limit]:
        print(_line(alert))
    if len(found) > limit:
        log.info("And %s more: see --limit, or `forestock export alerts`.", len(found) - limit)
    if not found:
        log.info("No alerts.")
    for route in sorted({message.route for message in unsent}):
        log.warning('Alerts for route "%s" wait in the outbox.', route)


@alerts_app.command()
def show(number: Number, workspace: WorkspaceOption = Path()) -> None:
    """One alert: what to do, and who changed what."""
    from forestock.records import alerts

    opened = _open(workspace)
    with opened.records.connect() as connection:
        alert, changes = alerts.find(connection, number), alerts.history(connection, number)
    print(f"{_line(alert).strip()}\n{_plain(alert.action)}\n")
    for change in changes:
        moment = change.at.astimezone(opened.timezone)
        print(
            _plain(f"{moment:%Y-%m-%d %H:%M}  {change.change:<12}  {change.author}  {change.note}")
        )
    if alert.snoozed_until and not alert.resolved:
        print(f"Snoozed until {alert.snoozed_until.astimezone(opened.timezone):%Y-%m-%d %H:%M}.")


@alerts_app.command()
def acknowledge(
    numbers: Numbers, note: Note = "", author: Author = None, workspace: WorkspaceOption = Path()
) -> None:
    """Take alerts in hand. They stay quiet unless they get worse."""
    from forestock.pipeline import alert_decisions

    alert_decisions.acknowledge(_open(workspace), numbers, author or getpass.getuser(), note)
    log.info("Acknowledged %s.", ", ".join(map(str, numbers)))


@alerts_app.command()
def snooze(
    numbers: Numbers,
    days: Annotated[int, typer.Option(help="From now, up to a year.")] = 7,
    note: Note = "",
    author: Author = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Set alerts aside for some days, or until they get worse."""
    from forestock.pipeline import alert_decisions

    day = alert_decisions.snooze(_open(workspace), numbers, days, author or getpass.getuser(), note)
    log.info("Snoozed %s until %s.", ", ".join(map(str, numbers)), day)


@alerts_app.command()
def check(
    as_of: Annotated[
        datetime | None,
        day_option("--as-of", "Judge the feeds on this day, not the last run's."),
    ] = None,
    failed: Annotated[str | None, typer.Option(help="Raise an alert for this task.")] = None,
    succeeded: Annotated[str | None, typer.Option(help="Resolve this task's alert.")] = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Check the feeds and runs, and send what waits in the outbox."""
    from forestock.pipeline.alerting import note_task, watch

    opened = _open(workspace)
    if succeeded and not note_task(opened, succeeded, failed=False) and not (failed or as_of):
        return  # Every scheduled task ends with this, and most have no alert to resolve.
    if failed:
        note_task(opened, failed, failed=True)
    watch(opened, as_of.date() if as_of else None)


@alerts_app.command("test")
def send_test(workspace: WorkspaceOption = Path()) -> None:
    """Send a test message to every route."""
    from forestock.monitoring.delivery import send

    routes = _open(workspace).settings.alerts.routes
    if not routes:
        raise InputError('There are no routes. Add `url = "..."` under [alerts.routes.NAME].')
    problems = []
    for name, route in routes.items():
        if problem := send(route, "Forestock: test", "Alerts for this route will arrive here."):
            problems.append(f'Route "{name}": {problem}.')
        else:
            log.info('Route "%s" works.', name)
    if problems:
        raise ForestockError(" ".join(problems))


@app.command()
def accuracy(
    by: Annotated[
        str | None, typer.Option(help="pattern, abc, overridden, location or an item attribute.")
    ] = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=LONGEST_DAYS, help="How far back to look.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="A csv, parquet or xlsx file.")] = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """How past forecasts, overrides and shortage alerts have turned out."""
    from forestock.data.export import write_table
    from forestock.pipeline.monitoring import live_accuracy

    table, record = live_accuracy(_open(workspace), by, days)
    if output:
        write_table(table, output)
    elif table.empty:
        print("No forecast has been scored yet: that takes a run with later sales.")
    else:
        print(table.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
    if record.precision is not None:
        alerted = record.came_true + record.passed
        print(f"Shortage alerts that came true: {record.precision:.0%} of {alerted:,} (precision).")
    if record.recall is not None:
        began = record.foreseen + record.unforeseen
        print(f"Stock-outs that had an alert first: {record.recall:.0%} of {began:,} (recall).")


@app.command()
def reports(
    output: Annotated[
        Path | None, typer.Option(help="Write the newest report to this HTML file instead.")
    ] = None,
    report: Annotated[ReportName, typer.Option(help="The one to write.")] = ReportName.DATA_DRIFT,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8001,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Open the drift, quality and accuracy reports in Evidently's UI, until Ctrl-C."""
    from forestock.pipeline.monitoring import reports_folder
    from forestock.pipeline.runs import complete_run

    opened = _open(workspace)
    day = complete_run(opened).as_of
    from forestock.monitoring.reports import save_page, serve

    if output:
        save_page(reports_folder(opened), day, report, output)
        log.info("Wrote the %s report of %s to %s.", report, day, output)
    else:
        serve(reports_folder(opened), port)


@app.command(hidden=True)
def retraining_due(workspace: WorkspaceOption = Path()) -> None:
    """Print why retraining is due, or exit with 99."""
    from forestock.pipeline import monitoring

    if (reason := monitoring.retraining_due(_open(workspace))) is None:
        raise typer.Exit(EXIT_NOTHING_TO_DO)
    print(_plain(reason))


def _open(folder: Path) -> "Workspace":
    from forestock.pipeline.workspace import Workspace

    return Workspace.open(folder)


def _line(alert: "Alert") -> str:
    money = "" if alert.money is None else f"{alert.money:,.0f}"
    return f"{alert.id:>6}  {alert.kind:<8}  {alert.state:<12}  {money:>10}  {_plain(alert.title)}"


def _plain(text: str) -> str:
    """Without line breaks or terminal codes, which an item's name could hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text).rstrip()
