"""Loads a batch whole or refuses it whole, and takes one back."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from forestock.core.errors import InputError
from forestock.core.progress import progress
from forestock.core.settings.reading import ReadingSettings
from forestock.data.contracts import contract_for
from forestock.data.export import write_table
from forestock.data.reading import Reading, Source, read_table
from forestock.data.warehouse import digest_of, totals_of
from forestock.pipeline import screening
from forestock.pipeline.workspace import Workspace
from forestock.records import batches
from forestock.records.batches import Batch, State
from forestock.records.schema import now

log = logging.getLogger(__name__)

NAMES_SHOWN = 3


class BatchRefusedError(InputError):
    def __init__(self, batch: Batch) -> None:
        super().__init__(
            f"Refused {batch.source} (batch {batch.id}), and loaded none of it. {batch.reason}"
        )
        self.batch = batch


def ingest(
    workspace: Workspace,
    table: str,
    sources: Sequence[Path | pd.DataFrame],
    known_at: datetime | None = None,
    *,
    reading: ReadingSettings | None = None,
    force: bool = False,
) -> Batch:
    """Load files or frames as one batch. With `force`, what would refuse it is only a warning.

    `known_at` without a time zone is on the business's clock.
    """
    contract_for(table)
    for path in sources:
        if isinstance(path, Path) and not path.is_file():
            raise InputError(f"There is no file {path}.")
    if known_at is not None and known_at.tzinfo is None:
        known_at = known_at.replace(tzinfo=workspace.timezone)
    return receive(
        workspace,
        Batch(table, name_of(sources), State.LOADED, known_at=known_at),
        lambda: read(workspace, table, list(sources), reading),
        force=force,
    )


def name_of(sources: Sequence[Path | pd.DataFrame]) -> str:
    names = [source.name if isinstance(source, Path) else "a data frame" for source in sources]
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def read(
    workspace: Workspace, table: str, source: Source, settings: ReadingSettings | None = None
) -> Reading:
    business = workspace.settings.business
    # As in one-shot commands, time stamps keep the date they show until a zone is chosen.
    timezone = business.timezone if "timezone" in business.model_fields_set else None
    with progress(f"Reading {table}"):
        return read_table(table, source, settings or workspace.settings.reading, timezone)


def receive(
    workspace: Workspace, batch: Batch, read_it: Callable[[], Reading], *, force: bool = False
) -> Batch:
    """Read a batch and load it. One that cannot be read, or fails validation, is refused."""
    with workspace.lock():
        with workspace.records.connect() as connection:
            batch = replace(batch, id=batches.next_number(connection))
        try:
            reading = read_it()
            reading.report()
            batch = _load(workspace, batch, reading, force)
        except InputError as error:
            refused = _record(workspace, replace(batch, state=State.REFUSED, reason=str(error)))
            raise BatchRefusedError(refused) from None
        if reading.items is not None and not workspace.loaded("items"):
            attributes = Reading(reading.items, reading.set_aside[:0])
            receive(workspace, Batch("items", batch.source, State.LOADED), lambda: attributes)
    return batch


def store(workspace: Workspace, batch: Batch, rows: pd.DataFrame) -> Batch:
    """Make rows part of the data, unchecked. Their file is whole before the records name it."""
    first_load = not workspace.loaded(batch.table)
    batch = replace(
        batch,
        known_at=batch.known_at or (None if first_load else now()),
        digest=batch.digest or digest_of(rows),
        rows=len(rows),
    )
    first_day, last_day = screening.days_covered(workspace, batch, rows)
    workspace.warehouse.write(batch, rows)
    workspace.warehouse.keep_merged([*workspace.loaded(batch.table), batch])
    return _record(workspace, replace(batch, first_day=first_day, last_day=last_day))


def undo(workspace: Workspace, which: int | str | None = None, files: Sequence[Path] = ()) -> Batch:
    """Take back the last batch, or the last with this number, or of this table and these files.

    A refusal, named by its number, is dismissed. Files stay, because runs have pinned them.
    """
    with workspace.lock(), workspace.records.begin() as connection:
        found = [
            batch
            for batch in batches.ledger(connection)
            if which in (None, batch.table, batch.id)
            and name_of(files) in ("", batch.source)
            and (batch.state is State.LOADED or (batch.state, batch.id) == (State.REFUSED, which))
        ]
        if not found:
            raise InputError("There is no such batch to undo. See `forestock status --batches`.")
        batches.mark_undone(connection, found[-1])
    return found[-1]


def quarantine_folder(workspace: Workspace, batch: Batch) -> Path:
    return workspace.root / "quarantine" / f"{batch.id}-{batch.table}"


def _load(workspace: Workspace, batch: Batch, reading: Reading, force: bool) -> Batch:
    rows = reading.frame
    batch = replace(
        batch, digest=digest_of(rows), quarantined=int(reading.set_aside["fault"].sum())
    )
    if reason := _why_nothing_changes(workspace, batch, rows):
        log.info("Nothing changes: %s.", reason)
        return _record(workspace, replace(batch, state=State.UNCHANGED))
    if batch.quarantined:
        path = quarantine_folder(workspace, batch) / "set-aside.csv"
        write_table(reading.set_aside, path)
        log.warning("The rows that were set aside are in %s.", path)

    with progress("Validating"):
        verdict = screening.screen(workspace, batch, rows)
    if verdict.refusals and not (force and (len(rows) or batch.table != "sales")):
        remedy = ["If it is right as it is, load it with --force."] if len(rows) else []
        raise InputError(" ".join(verdict.refusals + remedy))
    for warning in verdict.refusals + verdict.warnings:
        log.warning("Warning: %s", warning)

    if batch.table == "sales":
        _say_what_is_replaced(workspace, rows)
    batch = store(workspace, batch, rows)
    if batch.table == "inventory" and batch.last_day and not batch.first_day:
        log.info("It has no dates, so it counts as the stock at the close of %s.", batch.last_day)
    log.info("Loaded batch %d: %s rows of %s.", batch.id, f"{batch.rows:,}", batch.table)
    return batch


def _why_nothing_changes(workspace: Workspace, batch: Batch, rows: pd.DataFrame) -> str | None:
    # Old sales sent again must not undo a correction, but stock can return to an earlier level.
    earlier = workspace.loaded(batch.table)[0 if batch.table == "sales" else -1 :]
    if same := [other for other in earlier if other.digest == batch.digest]:
        reason = f"these are the rows of batch {same[0].id} ({same[0].source})"
        return reason + (_how_to_restore(workspace, same[0]) if batch.table == "sales" else "")
    if batch.table == "sales" and rows.empty and screening.has_been_closed(workspace, batch):
        return "it has no rows, and the days since the last sales are not days of trading"
    return None


def _how_to_restore(workspace: Workspace, resent: Batch) -> str:
    """The corrections that stand in the place of sales that were sent again, if there are any."""
    warehouse, loaded = workspace.warehouse, workspace.loaded("sales")
    standing = warehouse.totals(loaded).merge(warehouse.totals([resent])[["date", "location"]])
    numbers = sorted({loaded[position - 1].id for position in standing["batch"]} - {resent.id})
    if not numbers:
        return ""
    return (
        f", and batch {', '.join(map(str, numbers))} has corrected them since. To go back to "
        f"them, take the correction back: `forestock ingest --undo {numbers[-1]}`"
    )


def _say_what_is_replaced(workspace: Workspace, rows: pd.DataFrame) -> None:
    if not (earlier := workspace.loaded("sales")):
        return
    key = ["date", "location"]
    both = workspace.warehouse.totals(earlier).merge(totals_of(rows), on=key, suffixes=("", "_new"))
    if len(both):
        first, last = (day.date() for day in both["date"].agg(["min", "max"]))
        log.info(
            f"It replaces {both['rows'].sum():,} earlier rows, "
            + (f"of {first}" if first == last else f"from {first} to {last}")
            + f" at {both['location'].nunique():,} of the locations: "
            f"{both['units'].sum():,.0f} units become {both['units_new'].sum():,.0f}."
        )


def _record(workspace: Workspace, batch: Batch) -> Batch:
    with workspace.records.begin() as connection:
        return batches.record(connection, batch)
