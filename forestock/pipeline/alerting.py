"""The alerting steps: raise what a run or the workspace shows, and tell the routes."""

from dataclasses import asdict
from datetime import date, timedelta
from typing import TYPE_CHECKING

from filelock import FileLock

from forestock.core.alert_kind import AlertKind
from forestock.monitoring import delivery, rules
from forestock.pipeline.feeds import feeds
from forestock.pipeline.workspace import Workspace
from forestock.records import alerts, batches, runs, stockouts
from forestock.records.alerts import Finding
from forestock.records.schema import now

if TYPE_CHECKING:
    import pandas as pd

    from forestock.pipeline.runs import Run

EXPORTED = [
    *("id", "kind", "state", "sku", "location", "money", "title", "action"),
    *("opened", "last_seen", "times_raised"),
]


def raise_alerts(run: "Run") -> None:
    """Raise or resolve the alerts about stock and approvals that the run's plan shows."""
    risks, approvals = run.read("risks"), run.read("unmatched_approvals")
    findings = {
        AlertKind.SHORTAGE: [] if risks is None else rules.shortages(risks),
        AlertKind.APPROVAL: [] if approvals is None else rules.unmatched_approvals(approvals),
    }
    earlier = run.earlier()
    watched = _series(earlier[-1].read("risks") if earlier else None)
    out = _series(None if risks is None else risks.query("on_hand <= 0 or backordered > 0"))
    with run.workspace.records.begin() as connection:
        stockouts.track(connection, out, watched, run.as_of)
        for kind, found in findings.items():
            alerts.report(connection, kind, found, run.as_of, run.settings.alerts, run.id)


def watch(workspace: Workspace, as_of: date | None = None) -> None:
    """Raise or resolve the alerts about batches, feeds and runs, then send all that is new.

    Feeds are judged on `as_of`, or on the newest run's day if that is later. This does not wait
    for a run to end, and a route that is down is a warning, never an error.
    """
    settings, today = workspace.settings.alerts, workspace.today()
    with _lock(workspace):
        with workspace.records.connect() as connection:
            daily = [run for run in runs.all_runs(connection) if not run.backfill]
            refused = batches.refused_since_last_load(connection)
        day = max(filter(None, [as_of, *(run.as_of for run in daily[-1:])]), default=None)
        patience = timedelta(
            hours=settings.missing_run_hours if workspace.settings.schedule.live else 0
        )
        findings = {
            AlertKind.BATCH: [rules.refused_batch(batch) for batch in refused],
            AlertKind.FEED: _stale_feeds(workspace, day),
            AlertKind.RUN: list(rules.run_trouble(daily, now(), patience)),
        }
        with workspace.records.begin() as connection:
            for kind, found in findings.items():
                alerts.report(connection, kind, found, today, settings)
            alerts.wake(connection, now())
            delivery.queue_digests(connection, settings)
        delivery.send_outbox(workspace.records, settings)


def note_task(workspace: Workspace, name: str, *, failed: bool) -> bool:
    """Record how a scheduled task has ended, and say whether that is news. `watch` sends it."""
    with _lock(workspace), workspace.records.begin() as connection:
        failing = {a.key for a in alerts.unresolved(connection) if a.kind == AlertKind.TASK}
        is_news = failed != (name in failing)
        failing = failing | {name} if failed else failing - {name}
        findings = map(rules.failed_task, sorted(failing))
        settings = workspace.settings.alerts
        alerts.report(connection, AlertKind.TASK, findings, workspace.today(), settings)
    return is_news


def alerts_table(workspace: Workspace) -> "pd.DataFrame":
    """The unresolved alerts, the most urgent first."""
    import pandas as pd

    with workspace.records.connect() as connection:
        table = pd.DataFrame(map(asdict, alerts.unresolved(connection)), columns=EXPORTED)
    dates = dict.fromkeys(["opened", "last_seen"], "datetime64[ns]")
    return table.astype(dates | {"money": "float64"}).round({"money": 2})


def _lock(workspace: Workspace) -> FileLock:
    """Keeps two processes from raising or sending the same alert."""
    return FileLock(workspace.root / ".alerts.lock")


def _stale_feeds(workspace: Workspace, day: date | None) -> list[Finding]:
    return [
        Finding(
            key=f"{feed.table} {feed.last_day}",
            title=feed.problem,
            action=f"Check the export, then `forestock ingest {feed.table} FILE`.",
        )
        for feed in feeds(workspace, day)
        if feed.stale
    ]


def _series(frame: "pd.DataFrame | None") -> set[tuple[str, str]]:
    return set() if frame is None else set(zip(frame["sku"], frame["location"], strict=True))
