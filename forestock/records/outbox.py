"""Messages that wait for delivery. A route is stored by its name, never by its URL."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from forestock.records.alerts import Alert, State, alerts, ranked
from forestock.records.schema import UtcTime, metadata, now

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("route", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("queued", UtcTime, nullable=False),
    sa.Column("sent", UtcTime),
)
# Which message told a route of each raising of an alert. The key makes a second telling impossible.
notices = sa.Table(
    "notices",
    metadata,
    sa.Column("alert_id", sa.ForeignKey("alerts.id"), primary_key=True),
    sa.Column("raising", sa.Integer, primary_key=True),
    sa.Column("route", sa.Text, primary_key=True),
    sa.Column("message_id", sa.ForeignKey("outbox.id"), nullable=False),
)


@dataclass(frozen=True)
class Message:
    id: int
    route: str
    subject: str
    body: str
    failures: int
    """Earlier attempts that were refused, or whose end is not known."""


def untold(connection: sa.Connection, route: str) -> list[Alert]:
    """Open alerts that the route has not heard of since they were last raised."""
    told = sa.exists().where(
        notices.c.alert_id == alerts.c.id,
        notices.c.raising == alerts.c.times_raised,
        notices.c.route == route,
    )
    return ranked(connection, alerts.c.resolved.is_(None), alerts.c.state == State.OPEN, ~told)


def enqueue(
    connection: sa.Connection, route: str, subject: str, body: str, about: Iterable[Alert]
) -> None:
    insert = outbox.insert().values(route=route, subject=subject, body=body, failures=0)
    message_id = connection.scalar(insert.values(queued=now()).returning(outbox.c.id))
    connection.execute(
        notices.insert().values(route=route, message_id=message_id),
        [{"alert_id": alert.id, "raising": alert.times_raised} for alert in about],
    )


def waiting(connection: sa.Connection) -> list[Message]:
    """Unsent messages, the oldest first."""
    query = sa.select(*outbox.c["id", "route", "subject", "body", "failures"]).order_by(outbox.c.id)
    return [Message(*row) for row in connection.execute(query.where(outbox.c.sent.is_(None)))]


def record_attempt(connection: sa.Connection, message: Message) -> None:
    """An attempt counts as a failure from its start, since a killed sender records nothing."""
    _update(connection, message, failures=message.failures + 1)


def record_sent(connection: sa.Connection, message: Message) -> None:
    _update(connection, message, failures=message.failures, sent=now())


def _update(connection: sa.Connection, message: Message, **values: object) -> None:
    connection.execute(outbox.update().where(outbox.c.id == message.id).values(values))
