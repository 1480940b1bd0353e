"""The scheduled side of ingest: the inbox, the SQL sources, and whether a run may follow."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

import pandas as pd

from forestock.core.errors import ForestockError, InputError
from forestock.data.contracts import TABLE_NAMES, contract_for
from forestock.data.inbox import Arrival, Inbox
from forestock.data.reading import Query, Reading
from forestock.data.validation.check import Check, Verdict, single
from forestock.pipeline import ingest
from forestock.pipeline.feeds import feeds
from forestock.pipeline.ingest import BatchRefusedError
from forestock.pipeline.screening import run_checkpoint
from forestock.pipeline.workspace import Workspace
from forestock.records import batches
from forestock.records.batches import Batch, State
from forestock.records.schema import now

log = logging.getLogger(__name__)

LOADING_ORDER = list(dict.fromkeys(["events", "items", "components", *TABLE_NAMES]))
"""Closures and new items are known before the sales are judged, and sales before the stock."""
REFUSAL_HOLDS = timedelta(hours=12)
"""Long enough to stop that morning's run, short enough not to stop the next morning's."""


class _StillBeingWrittenError(Exception):
    pass


def collect(workspace: Workspace) -> list[Batch]:
    """Take what waits in the inbox, and run every query. Returns refused batches too.

    A database that cannot be read raises, once everything else has been loaded.
    """
    inbox = Inbox(workspace.root, workspace.settings.schedule.settle_seconds)
    queries = workspace.settings.reading.queries
    for table in queries:
        contract_for(table)
    if seconds := max(map(inbox.seconds_to_settle, inbox.arrivals()), default=0):
        log.info("Waiting %.0f s, in case a file is still being written.", seconds)
        time.sleep(seconds)
    taken, failures = [], []
    with workspace.lock():
        inbox.finish_moving()
        ready = inbox.ready()
        for table in LOADING_ORDER:
            if table in ready:
                with suppress(_StillBeingWrittenError):
                    taken.append(_take(workspace, inbox, table, ready[table]))
            try:
                taken += [ingest_query(workspace, table)] if table in queries else []
            except BatchRefusedError as refusal:
                taken.append(refusal.batch)
            except InputError as error:
                failures.append(str(error))
    for file in inbox.arrivals():
        why = (
            "it is still being written" if file.table else "put it in a folder named for its table"
        )
        log.warning("Left %s in the inbox: %s.", file.path.name, why)
    if failures:
        raise ForestockError(" ".join(failures))
    return taken


def collect_by(workspace: Workspace, moment: datetime) -> None:
    """Take the files in the inbox that were written by a past moment, as known at that moment.

    A table's files wait if it has a later batch, so that what is loaded last still counts last.
    """
    inbox = Inbox(workspace.root, 0)
    with workspace.lock():
        inbox.finish_moving()
        ready = inbox.ready()
        for table in LOADING_ORDER:
            files = [file for file in ready.get(table, []) if file.modified <= moment.timestamp()]
            later = (
                batch.known_at and batch.known_at > moment for batch in workspace.loaded(table)
            )
            if files and not any(later):
                with suppress(_StillBeingWrittenError):
                    _take(workspace, inbox, table, files, moment)


def ingest_query(workspace: Workspace, table: str, *, force: bool = False) -> Batch:
    """Load a table from its query: sales from a little before their end, other tables whole."""
    contract_for(table)
    if (source := workspace.settings.reading.queries.get(table)) is None:
        raise InputError(f"Name a file, or give a query under [reading.queries.{table}].")
    end = workspace.sales_end() if table == "sales" else None
    since = end and end - timedelta(days=source.overlap_days)
    # One day more is asked for: where the database keeps another time zone, the first day comes
    # in part, and must not replace the whole.
    query = Query(source.url.get_secret_value(), source.sql, since and since - timedelta(days=1))
    reading = ingest.read(workspace, table, query)
    if table == "sales":
        days = reading.frame["date"]
        whole = (days >= pd.Timestamp(since or days.min())) & (
            days != pd.Timestamp(workspace.today())
        )
        reading = replace(reading, frame=reading.frame[whole].reset_index(drop=True))
    batch = Batch(table, f"the {table} query", State.LOADED)
    return ingest.receive(workspace, batch, lambda: reading, force=force)


def check_feeds(workspace: Workspace, as_of: date | None) -> Verdict:
    """Whether a scheduled run may go ahead: the sales are fresh, and nothing was just refused.

    The answer comes from the records, so that neither a retry nor a second trigger changes it.
    """
    with workspace.lock():
        with workspace.records.connect() as connection:
            refused = batches.refused_since_last_load(connection)
        recent = [str(batch.id) for batch in refused if now() - batch.received_at < REFUSAL_HOLDS]
        problem = f"No good batch has followed refused batch {', '.join(recent)}."
        checks = [Check("refusals outstanding", single(len(recent)), problem, maximum=0)]
        checks += [
            Check(
                f"days without {feed.table}",
                single(feed.age_days),
                feed.problem,
                maximum=feed.allowed_days,
                # Old stock is rolled forward, but nothing stands in for sales.
                refuses=feed.table == "sales",
            )
            for feed in feeds(workspace, as_of)
            if feed.allowed_days is not None
        ]
        return run_checkpoint(workspace, "feeds", f"feeds-{as_of or workspace.today()}", checks)


def _take(
    workspace: Workspace,
    inbox: Inbox,
    table: str,
    files: Sequence[Arrival],
    known_at: datetime | None = None,
) -> Batch:
    paths = [file.path for file in files]

    def read_unless_changed() -> Reading:
        try:
            return ingest.read(workspace, table, paths)
        finally:
            _require_unchanged(inbox, files)

    try:
        batch = Batch(table, ingest.name_of(paths), State.LOADED, known_at=known_at)
        batch = ingest.receive(workspace, batch, read_unless_changed)
        folder = workspace.root / "archive" / f"{batch.id}-{table}"
    except BatchRefusedError as refusal:
        batch, folder = refusal.batch, ingest.quarantine_folder(workspace, refusal.batch)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "why-refused.txt").write_text(f"{refusal}\n", encoding="utf-8")
    inbox.move(files, folder)
    return batch


def _require_unchanged(inbox: Inbox, files: Sequence[Arrival]) -> None:
    if not set(files) <= set(inbox.arrivals()):
        raise _StillBeingWrittenError
