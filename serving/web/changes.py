"""Everything that a user can change, each by the pipeline's own function, and audited."""

import logging
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import pandas as pd

from forestock.core.errors import InputError
from forestock.pipeline import alert_decisions, alerting, buying_decisions
from forestock.pipeline.cycle import run_day
from forestock.pipeline.ingest import BatchRefusedError, ingest
from forestock.pipeline.replaying_stored import store_replay
from forestock.records import audit
from forestock.records.batches import Batch
from forestock.records.decisions import Approval, Decision, Override
from forestock.serving.web.alert_list import find_alert
from forestock.serving.web.desk import Desk
from forestock.serving.web.errors import ConflictError, NotFoundError
from forestock.serving.web.view import View
from forestock.training.registry.kind import Kind

if TYPE_CHECKING:
    from forestock.training.registry import versions

LONGEST_WAIT_SECONDS = 3600


class ReceivedFile:
    """A copy of an uploaded file, which outlasts its request."""

    def __init__(self, filename: str, content: BinaryIO) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, _plain_name(filename))
        with self.path.open("wb") as copy:
            shutil.copyfileobj(content, copy)


@dataclass(frozen=True)
class Upload:
    batch: Batch
    notes: list[str]
    """What was understood, as `forestock ingest` would say it."""


class Changes:
    def __init__(self, desk: Desk, author: str) -> None:
        self._desk, self._workspace, self._author = desk, desk.workspace, author

    def override(
        self,
        selection: Mapping[str, str],
        *,
        expires: date,
        reason: str,
        starts: date | None = None,
        factor: float | None = None,
        quantity: float | None = None,
    ) -> tuple[Override, int]:
        """The override, and the number of series that it covers."""
        change, count = buying_decisions.override(
            self._workspace,
            selection,
            expires=expires,
            starts=starts,
            factor=factor,
            quantity=quantity,
            author=self._author,
            reason=reason,
        )
        self._desk.refresh()
        return change, count

    def approve(
        self,
        skus: Sequence[str] = (),
        *,
        location: str | None = None,
        supplier: str | None = None,
        quantity: float | None = None,
        reference: str = "",
        reason: str = "",
        version: str | None = None,
    ) -> list[Approval]:
        """Approve the current suggestions. With a `version`, only if they are still that view's."""
        with self.deciding(version) as view:
            quantities = buying_decisions.matching(view.orders, skus, location, supplier, quantity)
            return self.approve_lines(view, quantities, reference, reason)

    @contextmanager
    def deciding(self, version: str | None) -> Iterator[View]:
        """The current view, which stays current until the block makes its decision."""
        with self._desk.deciding:
            self._desk.refresh()
            view = self._desk.required_view()
            if version not in (None, view.version):
                raise ConflictError("The suggestions have changed since you saw them. Look again.")
            yield view

    def approve_lines(
        self, view: View, quantities: pd.Series, reference: str = "", reason: str = ""
    ) -> list[Approval]:
        """`quantities` are indexed by position."""
        approved = buying_decisions.approve_lines(
            view.run, view.orders, quantities, self._author, reference, reason
        )
        self._desk.refresh()
        return approved

    def withdraw(self, kind: Decision, number: int) -> None:
        try:
            buying_decisions.withdraw(self._workspace, kind, number, self._author)
        except (InputError, OverflowError):
            raise NotFoundError(f"No {kind} {number} is in force.") from None
        self._desk.refresh()

    def acknowledge(self, alert_id: int, note: str = "") -> None:
        self._require_alert(alert_id)
        alert_decisions.acknowledge(self._workspace, [alert_id], self._author, note)

    def snooze(self, alert_id: int, days: int, note: str = "") -> None:
        self._require_alert(alert_id)
        alert_decisions.snooze(self._workspace, [alert_id], days, self._author, note)

    def promote(self, number: int, kind: Kind, force: bool = False) -> list["versions.Decision"]:
        from forestock.pipeline.promotion import promote

        with self._writing():
            outcomes = promote(self._workspace, number, kind, force)
        details = (f"{kind} model version {each.version}: {each.outcome}" for each in outcomes)
        self._done("force promotion" if force else "promote", *details)
        self._desk.live.refresh()
        return outcomes

    def roll_back(self, kind: Kind, champion: int | None = None) -> "versions.Version":
        """This also runs the day again. With a `champion`, only if it is still that version."""
        from forestock.pipeline.promotion import roll_back

        with self._writing():
            before = self._desk.registry.champions().get(kind)
            if champion not in (None, before):
                raise ConflictError("The champion has changed since you saw it. Look again.")
            try:
                return roll_back(self._workspace, kind)
            finally:  # The champion may have moved even if the run then failed.
                if (after := self._desk.registry.champions().get(kind)) != before:
                    self._done("roll back", f"{kind} model from version {before} to {after}")
                    self._desk.live.refresh()

    def run(self) -> None:
        """The daily cycle, now."""
        with self._writing():
            run = run_day(self._workspace)
        self._done("run", f"Run {run.id}, as of {run.as_of}")

    def replay(self, days: int) -> None:
        run = self._desk.required_view().run
        store_replay(run, days)
        self._done("replay", f"The {days} days before {run.as_of}")

    def upload(self, table: str, file: ReceivedFile, force: bool = False) -> Upload:
        """A refused file is a result, not an error: its batch gives the reason."""
        with file.folder, self._writing(), _notices() as notes:
            try:
                batch = ingest(self._workspace, table, [file.path], force=force)
            except BatchRefusedError as refusal:
                batch = refusal.batch
        detail = f"Batch {batch.id} of {table}, {batch.source}: {batch.state}"
        self._done("force upload" if force else "upload", detail)
        alerting.watch(self._workspace)
        return Upload(batch, notes)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """No request waits for this, so it can outlast a scheduled run that holds the lock."""
        with self._workspace.lock(LONGEST_WAIT_SECONDS):
            self._desk.reload_settings()
            yield

    def _require_alert(self, number: int) -> None:
        with self._workspace.records.connect() as connection:
            find_alert(connection, number)

    def _done(self, action: str, *details: str) -> None:
        with self._workspace.records.begin() as connection:
            audit.note(connection, self._author, action, *details)
        self._desk.refresh()


def _plain_name(filename: str) -> str:
    """The end of an uploaded file's name, with nothing that a path or a pattern would act on."""
    name = re.sub(r"[^\w .()-]", "_", re.split(r"[/\\]", filename)[-1])
    return name[-60:].lstrip(". ") or "upload.csv"


@contextmanager
def _notices() -> Iterator[list[str]]:
    """Collects what this thread logs."""
    lines: list[str] = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                lines.append(record.getMessage())

    log, collector = logging.getLogger("forestock"), Collector(logging.INFO)
    log.setLevel(min(log.getEffectiveLevel(), logging.INFO))
    log.addHandler(collector)
    try:
        yield lines
    finally:
        log.removeHandler(collector)
