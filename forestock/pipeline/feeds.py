"""How fresh each feed is, by its own cadence."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from statistics import median_high
from typing import TYPE_CHECKING

from forestock.core.errors import WorkspaceError
from forestock.pipeline.workspace import Workspace
from forestock.records import batches
from forestock.records.batches import Batch, State

if TYPE_CHECKING:
    from forestock.core.calendar import Calendar
    from forestock.data.validation.rhythm import Rhythm

REGULAR = ("sales", "inventory", "orders", "customer_orders")
"""The tables that are expected to keep coming. Others are, if the settings give a cadence."""
RECENT_DELIVERIES = 8
FEWEST_GAPS = 3
ENDED_DAYS = 90
"""Sales this old are more likely a past history than a late feed."""


@dataclass(frozen=True)
class Feed:
    table: str
    last_day: date
    """The last day that sales or stock report on; for other tables, the day they last came."""
    cadence_days: int | None
    """None if the feed keeps to no cadence, and so is never late."""
    age_days: int
    """Days since `last_day` with no word. For daily sales, only days of trading count."""
    allowed_days: int | None

    @property
    def stale(self) -> bool:
        return self.allowed_days is not None and self.age_days > self.allowed_days

    @property
    def problem(self) -> str:
        every = "every day" if self.cadence_days == 1 else f"every {self.cadence_days} days"
        late = f"The {self.table} feed has had nothing since {self.last_day}. It is due {every}."
        ended = " For a history that has ended, set `live = false` under [schedule]."
        return late + (ended if self.table == "sales" and self.age_days > ENDED_DAYS else "")


def feeds(workspace: Workspace, as_of: date | None) -> list[Feed]:
    """Every table that has rows, on the morning of `as_of`. With no date, none is late."""
    with workspace.records.connect() as connection:
        ledger = batches.ledger(connection)
    heard = [batch for batch in ledger if batch.state in (State.LOADED, State.UNCHANGED)]
    tables = dict.fromkeys(batch.table for batch in heard if batch.state is State.LOADED)
    day = as_of if workspace.settings.schedule.live else None
    return [_feed(workspace, [b for b in heard if b.table == table], day) for table in tables]


def sales_rhythm(workspace: Workspace, calendar: "Calendar | None" = None) -> "Rhythm":
    from forestock.data.periods import timeline
    from forestock.data.validation.rhythm import Rhythm

    business, warehouse = workspace.settings.business, workspace.warehouse
    totals, events = warehouse.totals(workspace.loaded("sales")), workspace.loaded("events")
    return Rhythm(
        totals,
        calendar or timeline(totals["date"], business).rows,
        warehouse.read(events) if events else None,
        business.country,
    )


def _feed(workspace: Workspace, heard: Sequence[Batch], as_of: date | None) -> Feed:
    table, settings = heard[0].table, workspace.settings.validation
    reported = {batch.last_day for batch in workspace.loaded(table) if batch.last_day}
    arrived = {workspace.day_of(batch.known_at or batch.received_at) for batch in heard}
    deliveries = sorted(reported or arrived)
    gaps = [(later - earlier).days for earlier, later in pairwise(deliveries)][-RECENT_DELIVERIES:]
    cadence = median_high(gaps) if table in REGULAR and len(gaps) >= FEWEST_GAPS else None
    age = max((as_of - deliveries[-1]).days - 1, 0) if as_of else 0
    if table == "sales":
        # A history loaded a year at a time is no cadence.
        cadence = median_high([gap for gap in gaps if gap <= 31] or [1])
        # Alerts wait on this, and must still go out when the warehouse has lost a file.
        with suppress(WorkspaceError):
            rhythm = sales_rhythm(workspace)
            cadence = max(cadence, rhythm.usual_gap_days())
            age = rhythm.missed_days(as_of) if as_of else 0
    cadence = settings.cadence_days.get(table, cadence)
    # Closing a month takes longer than closing a day.
    allowed = cadence and cadence - 1 + settings.grace_days + cadence // 10
    return Feed(table, deliveries[-1], cadence, age, allowed)
