"""Digests of alerts, and their delivery through Apprise."""

import logging
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from forestock.core.settings.alerts import AlertsSettings, Route
from forestock.records import outbox
from forestock.records.alerts import Alert

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30
LONGEST_LINE = 500
MAY_REPEAT = "\n\nAn earlier attempt to send this was not confirmed, so you may have it already."


def queue_digests(connection: sa.Connection, settings: AlertsSettings) -> None:
    """Put one message in the outbox for each route that has news."""
    for name, route in settings.routes.items():
        if news := [alert for alert in outbox.untold(connection, name) if _wants(route, alert)]:
            outbox.enqueue(connection, name, *digest(news, settings.digest_lines), about=news)


def send_outbox(records: sa.Engine, settings: AlertsSettings) -> None:
    """Try each route's waiting messages, in order. What fails waits for the next call."""
    with records.begin() as connection:
        waiting = outbox.waiting(connection)
    for name, route in settings.routes.items():
        for message in (message for message in waiting if message.route == name):
            with records.begin() as connection:
                outbox.record_attempt(connection, message)
            body = message.body + (MAY_REPEAT if message.failures else "")
            if problem := send(route, message.subject, body):
                log.warning('Route "%s": %s. Its alerts wait in the outbox.', name, problem)
                break
            with records.begin() as connection:
                outbox.record_sent(connection, message)
            log.info('Sent to route "%s": %s', name, message.subject)


def digest(alerts: Sequence[Alert], lines: int) -> tuple[str, str]:
    """The subject and plain text for ranked alerts. No user's text goes in the subject."""
    kinds = Counter(alert.kind for alert in alerts)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    subject = f"Forestock: {counts} alert{'s' * (len(alerts) > 1)}"
    if money := sum(alert.money or 0 for alert in alerts):
        subject += f", {money:,.0f} at risk"
    entries = [_entry(alert) for alert in alerts[:lines]]
    if len(alerts) > lines:
        entries.append(f"And {len(alerts) - lines:,} more: `forestock alerts` lists them all.")
    return subject, "\n\n".join(entries)


def send(route: Route, subject: str, body: str) -> str | None:
    """Deliver plain text now. Returns what went wrong, in words that hold no part of the URL."""
    from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode

    with _logging_off():
        service = Apprise()
        if not service.add(route.url.get_secret_value()):
            return "its url is not one that Apprise knows"
        for target in service:
            # Left whole, a long digest would be refused for ever, and hold up those behind it.
            if target.overflow_mode is OverflowMode.UPSTREAM:
                target.overflow_mode = OverflowMode.SPLIT
        delivered = service.notify(
            body, subject, NotifyType.WARNING, NotifyFormat.TEXT, timeout=TIMEOUT_SECONDS
        )
    return None if delivered else "its server could not be reached, or refused the message"


def _wants(route: Route, alert: Alert) -> bool:
    return (
        alert.kind in route.kinds
        and (route.locations is None or alert.location in (None, *route.locations))
        and (alert.money is None or alert.money >= route.minimum_money)
    )


def _entry(alert: Alert) -> str:
    heading = f"Alert {alert.id}" + (", raised again" if alert.times_raised > 1 else "")
    if alert.money is not None:
        heading += f", {alert.money:,.0f} at risk"
    # Shortening also folds line breaks, so that an item's name cannot pose as another alert.
    lines = (textwrap.shorten(text, LONGEST_LINE) for text in (alert.title, alert.action))
    return "\n".join([heading, *lines])


@contextmanager
def _logging_off() -> Iterator[None]:
    """Apprise and urllib3 log hosts and paths, and a webhook's path is its password."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)
