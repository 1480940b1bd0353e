"""What `forestock status` says."""

from collections.abc import Iterator, Sequence
from datetime import date

from forestock.data.inbox import Inbox
from forestock.pipeline.feeds import Feed, feeds
from forestock.pipeline.services import Health
from forestock.pipeline.workspace import Workspace
from forestock.records import alerts, batches, outbox, runs
from forestock.records.batches import Batch, State


def status(workspace: Workspace, as_of: date | None = None) -> Iterator[str]:
    """Lines on the data, the last run and the alerts. Feeds are judged on `as_of`, or today."""
    yield f"Workspace: {workspace.root}"
    found = feeds(workspace, as_of or workspace.today())
    if found:
        yield ""
        rows = [_feed_row(feed, workspace.loaded(feed.table)) for feed in found]
        yield from _aligned([["Table", "Batches", "Rows loaded", "Set aside", "Latest", ""], *rows])
    yield ""
    if not workspace.loaded("sales"):
        yield "No sales yet. Load some with `forestock ingest sales FILE`."
    with workspace.records.connect() as connection:
        for batch in batches.refused_since_last_load(connection):
            yield f"Refused: batch {batch.id}, {batch.source}. {batch.reason}"
        yield from _runs(workspace, runs.published_record(connection), runs.latest_run(connection))
        yield f"Unresolved alerts: {len(alerts.unresolved(connection)):,}"
        if unsent := outbox.waiting(connection):
            yield f"Notices still to be sent: {len(unsent):,}"
    for file in Inbox(workspace.root, 0).arrivals():
        yield f"In the inbox: {file.path.name}" + ("" if file.table else ", for no known table")
    if (docs := workspace.root / "data-docs" / "index.html").exists():
        yield f"Data Docs: {docs}"


def service_lines(services: Sequence[Health]) -> Iterator[str]:
    rows = [
        [each.name, f"FAILED (services.{each.setting}): {each.problem}." if each.problem else "ok"]
        for each in services
    ]
    return _aligned(rows)


def ledger_lines(workspace: Workspace) -> Iterator[str]:
    with workspace.records.connect() as connection:
        ledger = [batch for batch in batches.ledger(connection) if batch.state != State.UNCHANGED]
    rows = [
        [
            str(batch.id),
            batch.table,
            batch.state,
            f"{batch.rows:,}",
            " to ".join(map(str, dict.fromkeys(filter(None, (batch.first_day, batch.last_day))))),
            f"{(batch.known_at or batch.received_at).astimezone(workspace.timezone):%Y-%m-%d %H:%M}"
            if batch.known_at or not batch.digest
            else "first load",
            batch.source,
        ]
        for batch in ledger
    ]
    return _aligned([["Batch", "Table", "State", "Rows", "Dates", "Known", "Source"], *rows])


def _feed_row(feed: Feed, loaded: Sequence[Batch]) -> list[str]:
    return [
        feed.table,
        f"{len(loaded):,}",
        f"{sum(batch.rows for batch in loaded):,}",
        f"{sum(batch.quarantined for batch in loaded):,}",
        str(feed.last_day),
        f"stale: {feed.age_days:,} days missing" if feed.stale else "",
    ]


def _runs(
    workspace: Workspace, published: runs.RunRecord | None, latest: runs.RunRecord | None
) -> Iterator[str]:
    if published is None:
        yield "No run has been published. Start one with `forestock run`."
    else:
        models = ", ".join(f"{kind} version {number}" for kind, number in published.models.items())
        yield f"Published: run {published.id}, as of {published.as_of}, from {models}"
        if {batch.id for batch in workspace.loaded()} != set(published.batches):
            yield "The data has changed since. `forestock run` will use it."
    if latest is not None and latest.status != "published":
        yield f"Run {latest.id}, as of {latest.as_of}: {latest.error or 'not finished'}"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
