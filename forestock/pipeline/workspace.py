"""A workspace: one business's settings and everything stored for it."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

from filelock import FileLock, Timeout
from sqlalchemy import URL

from forestock.core.errors import WorkspaceError
from forestock.core.settings.root import (
    SETTINGS_FILE,
    check_settings,
    find_workspace,
    load_settings,
)
from forestock.records import batches
from forestock.records.batches import Batch
from forestock.records.database import open_records

if TYPE_CHECKING:
    import pandas as pd

    from forestock.data.tables import Tables
    from forestock.data.warehouse import Warehouse

log = logging.getLogger(__name__)

PREAMBLE = """\
# Forestock's settings. Each has a default, and a variable such as
# FORESTOCK_BUSINESS__TIMEZONE overrides what is written here. docs/settings.md lists them all.
#
# [schedule]
# daily_at = "05:00"
# live = false    # for a history that has ended
#
# [planning]
# review_days = 7    # days until you can order again
#
# [alerts.routes.buyers]
# url = "mailtos://user:password@mail.example.com?to=buyers@example.com"
"""


@dataclass(frozen=True)
class Pin:
    """Names some data exactly: it reads back the same whatever is loaded or undone later."""

    as_of: date
    batches: tuple[int, ...]
    """In the order they became known."""
    version: str
    """The data version: the same rows at the same date have the same one, in any workspace."""


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.settings = load_settings(root)
        url = self.settings.services.records_url
        embedded = URL.create("sqlite", database=str(root / "records.sqlite"))
        self.records = open_records(url.get_secret_value() if url else embedded)
        self._lock = FileLock(root / ".lock")

    @classmethod
    def create(cls, folder: Path, settings: Mapping[str, Mapping[str, Any]] | None = None) -> Self:
        """Make a workspace whose settings file holds the given sections."""
        path = folder / SETTINGS_FILE
        if path.exists():
            raise WorkspaceError(f"{folder.resolve()} is a workspace already.")
        sections = settings or {}
        check_settings(dict(sections))
        folder.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # It may come to hold passwords.
        text = (f"\n[{name}]\n{as_toml(section)}" for name, section in sections.items())
        path.write_text(PREAMBLE + "".join(text), encoding="utf-8")
        return cls.open(folder)

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(find_workspace(folder))

    def folder(self, *names: str) -> Path:
        path = self.root.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def private_folder(self, *names: str) -> Path:
        """A folder that only its owner can enter."""
        path = self.folder(*names)
        path.chmod(0o700)
        return path

    @property
    def mlflow_url(self) -> str:
        if url := self.settings.services.mlflow_url:
            return url.get_secret_value()
        return f"sqlite:///{self.folder('mlflow') / 'mlflow.sqlite'}"

    @property
    def timezone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.business.timezone)

    def today(self) -> date:
        return datetime.now(self.timezone).date()

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.timezone).date()

    @contextmanager
    def lock(self, least_wait_seconds: float = 0) -> Iterator[None]:
        """Be the one writer. The lock is re-entrant, and dies with its process."""
        try:
            self._lock.acquire(max(self.settings.schedule.lock_wait_seconds, least_wait_seconds))
        except Timeout:
            raise WorkspaceError(
                f"Another Forestock command is writing to {self.root}. Try again when it has ended."
            ) from None
        try:
            yield
        finally:
            self._lock.release()

    @property
    def warehouse(self) -> "Warehouse":
        # Imported late, so that commands which only read the records start without pandas.
        from forestock.data.warehouse import Warehouse

        return Warehouse(self.root / "warehouse")

    def loaded(self, table: str | None = None, known_by: date | None = None) -> list[Batch]:
        """The batches in force, or those of them that were known by the end of a day."""
        with self.records.connect() as connection:
            return [
                batch
                for batch in batches.loaded(connection, table)
                if not (known_by and batch.known_at) or self.day_of(batch.known_at) <= known_by
            ]

    def sales_end(self) -> date | None:
        """The last day that the sales cover."""
        return max(_last_days(self.loaded(), "sales"), default=None)

    def pin(self, as_of: date | None = None) -> Pin:
        """What was known on a day. By default everything, as of the day after the sales end."""
        known = self.loaded(known_by=as_of)
        sales = [batch for batch in known if batch.table == "sales"]
        if not any(batch.first_day and batch.first_day < (as_of or date.max) for batch in sales):
            raise WorkspaceError(
                f"No sales before {as_of} were known on that day. Choose a later date."
                if as_of and self.loaded("sales")
                else "There are no sales yet. Load some with `forestock ingest sales FILE`."
            )
        if later := len(self.loaded()) - len(known):
            log.info("Leaving out what became known after %s: %d of the batches.", as_of, later)
        as_of = as_of or self._morning_after(known)
        contents = [str(as_of), *(f"{batch.table} {batch.digest}" for batch in known)]
        version = hashlib.sha256("\n".join(contents).encode()).hexdigest()[:16]
        return Pin(as_of, tuple(batch.id for batch in known), version)

    def table(self, name: str, as_of: date | Pin | None = None) -> "pd.DataFrame | None":
        """One table, or None if no batch of it was known."""
        pin = as_of if isinstance(as_of, Pin) else self.pin(as_of)
        with self.records.connect() as connection:
            ledger = {batch.id: batch for batch in batches.ledger(connection)}
        pinned = [ledger[number] for number in pin.batches]
        sales_ends = _last_days(pinned, "sales")
        # Stock without dates that came before any sales belongs to the end of the first ones.
        chosen = [
            replace(batch, last_day=batch.last_day or sales_ends[0])
            for batch in pinned
            if batch.table == name
        ]
        if not chosen:
            return None
        looking_back = pin.as_of <= max(sales_ends)
        rows = self.warehouse.read(chosen, before=pin.as_of if looking_back else None)
        return None if name == "inventory" and rows.empty else rows

    def tables(self, as_of: date | Pin | None = None) -> "Tables":
        from forestock.data.series import located
        from forestock.data.tables import Tables

        pin = as_of if isinstance(as_of, Pin) else self.pin(as_of)
        frames: dict[str, Any] = {
            table.name: self.table(table.name, pin) for table in fields(Tables)
        }
        return located(Tables(**frames))

    def _morning_after(self, known: list[Batch]) -> date:
        """The day after the sales end, or after stock that was counted in the month since."""
        end = max(_last_days(known, "sales"))
        latest = min(end + timedelta(days=31), self.today() - timedelta(days=1))
        counts = [day for day in _last_days(known, "inventory") if day <= latest]
        return max([end, *counts]) + timedelta(days=1)


def _last_days(known: list[Batch], table: str) -> list[date]:
    return [batch.last_day for batch in known if batch.table == table and batch.last_day]


def as_toml(section: Mapping[str, Any], prefix: str = "") -> str:
    """JSON spells text, numbers, flags and lists of them as TOML does."""
    return "".join(
        as_toml(value, f"{prefix}{key}.")
        if isinstance(value, Mapping)
        else f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in section.items()
        if value is not None
    )
