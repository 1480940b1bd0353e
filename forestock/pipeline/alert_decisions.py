"""Acknowledging and snoozing alerts: all that are named or none, and in the audit trail."""

from collections.abc import Iterable
from datetime import date, timedelta

from forestock.core.errors import InputError
from forestock.pipeline.workspace import Workspace
from forestock.records import alerts, audit
from forestock.records.schema import now

LONGEST_SNOOZE_DAYS = 366


def acknowledge(workspace: Workspace, numbers: Iterable[int], author: str, note: str = "") -> None:
    with workspace.records.begin() as connection:
        for number in numbers:
            alerts.acknowledge(connection, number, author, note)
            title = alerts.find(connection, number).title
            audit.note(connection, author, "acknowledge", f"Alert {number}: {title}")


def snooze(
    workspace: Workspace, numbers: Iterable[int], days: int, author: str, note: str = ""
) -> date:
    """Returns the day on which they wake."""
    if not 1 <= days <= LONGEST_SNOOZE_DAYS:
        raise InputError(f"Snooze for 1 to {LONGEST_SNOOZE_DAYS} days.")
    until = now() + timedelta(days=days)
    day = workspace.day_of(until)
    with workspace.records.begin() as connection:
        for number in numbers:
            alerts.snooze(connection, number, until, author, note)
            title = alerts.find(connection, number).title
            audit.note(connection, author, "snooze", f"Alert {number}, until {day}: {title}")
    return day
