"""A planner's decisions: approved suggestions and forecast overrides. None is ever deleted."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import date
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from forestock.core.errors import InputError
from forestock.records.schema import UtcTime, metadata, now


def _authorship() -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("made_at", UtcTime, nullable=False),
        sa.Column("withdrawn_by", sa.Text),
        sa.Column("withdrawn_at", UtcTime),
    ]


IN_FORCE = sa.text("withdrawn_at IS NULL")

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("run_id", sa.Integer, nullable=False),
    sa.Column("approved_on", sa.Date, nullable=False),
    sa.Column("sku", sa.Text, nullable=False),
    sa.Column("location", sa.Text, nullable=False),
    sa.Column("supplier", sa.Text, nullable=False),
    sa.Column("suggested", sa.Double, nullable=False),
    sa.Column("quantity", sa.Double, nullable=False),
    sa.Column("cost", sa.Double),
    sa.Column("due", sa.Date, nullable=False),
    sa.Column("reference", sa.Text, nullable=False),
    sa.Column("earlier_orders", sa.JSON, nullable=False),
    sa.Column("matched_order", sa.Text),
    sa.Column("matched_on", sa.Date),
    *_authorship(),
    sa.Index(
        "ix_approvals_once",
        "run_id",
        "sku",
        "location",
        unique=True,
        sqlite_where=IN_FORCE,
        postgresql_where=IN_FORCE,
    ),
)
overrides = sa.Table(
    "overrides",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("selection", sa.JSON, nullable=False),
    sa.Column("starts", sa.Date, nullable=False),
    sa.Column("expires", sa.Date, nullable=False),
    sa.Column("factor", sa.Double),
    sa.Column("quantity", sa.Double),
    *_authorship(),
)


class Decision(StrEnum):
    APPROVAL = "approval"
    OVERRIDE = "override"


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A line of a plan that someone has undertaken to order."""

    id: int | None = None
    run_id: int
    approved_on: date
    """The plan's as-of date."""
    sku: str
    location: str
    supplier: str
    suggested: float
    quantity: float
    cost: float | None
    due: date
    reference: str
    """The order number that it should have in the ERP."""
    earlier_orders: list[str]
    """The series' orders that the plan already knew of, none of which can be this one."""
    matched_order: str | None = None
    matched_on: date | None = None
    author: str
    reason: str

    def __str__(self) -> str:
        source = f" from {self.supplier}" if self.supplier else ""
        return (
            f"Approval {self.id}: {self.quantity:,.10g} of {self.sku} for {self.location}{source}, "
            f"due {self.due} ({self.author}, {self.approved_on})"
        )


@dataclass(frozen=True, kw_only=True)
class Override:
    """A change to the forecast from `starts` to `expires`, both included."""

    id: int | None = None
    selection: dict[str, str]
    """The values that a series must have, such as its `sku`, `location` or `category`."""
    starts: date
    expires: date
    factor: float | None = None
    """A multiple of the model's forecast."""
    quantity: float | None = None
    """Or the units in all, over those days and series."""
    author: str
    reason: str

    def __str__(self) -> str:
        series = ", ".join(f"{column} {value}" for column, value in self.selection.items())
        change = f"x {self.factor:g}" if self.quantity is None else f"{self.quantity:,.10g} units"
        return (
            f"Override {self.id}: {series}: {change} from {self.starts} to {self.expires} "
            f"({self.author}: {self.reason})"
        )


def add_approvals(connection: sa.Connection, approved: Iterable[Approval]) -> list[int]:
    try:
        return [_add(connection, approvals, approval) for approval in approved]
    except sa.exc.IntegrityError:
        raise InputError("Some of these lines have been approved already.") from None


def add_override(connection: sa.Connection, override: Override) -> int:
    """One that repeats the newest is that one: its author could not tell that it was stored."""
    for newest in overrides_in_force(connection, override.starts)[-1:]:
        if newest.id is not None and newest == replace(override, id=newest.id):
            return newest.id
    return _add(connection, overrides, override)


def approvals_in_force(connection: sa.Connection, matched_since: date) -> list[Approval]:
    """Those that wait for their order, or found it on or after a day. Oldest first."""
    recent = approvals.c.matched_on.is_(None) | (approvals.c.matched_on >= matched_since)
    query = _in_force(approvals, Approval).where(recent)
    return [Approval(**row) for row in connection.execute(query).mappings()]


def overrides_in_force(connection: sa.Connection, as_of: date) -> list[Override]:
    """Oldest first."""
    query = _in_force(overrides, Override).where(overrides.c.expires >= as_of)
    return [Override(**row) for row in connection.execute(query).mappings()]


def record_matches(connection: sa.Connection, orders: Mapping[int, str], day: date) -> None:
    """Note the ERP's order for each approval, as that order may later drop out of the exports."""
    if orders:
        update = approvals.update().where(approvals.c.id == sa.bindparam("approval"))
        rows = [{"approval": number, "matched_order": order} for number, order in orders.items()]
        connection.execute(update.values(matched_on=day), rows)


def withdraw(connection: sa.Connection, kind: Decision, number: int, author: str) -> None:
    table = approvals if kind is Decision.APPROVAL else overrides
    update = table.update().where(table.c.id == number, IN_FORCE)
    if not connection.execute(update.values(withdrawn_by=author, withdrawn_at=now())).rowcount:
        raise InputError(f"No {kind} {number} is in force. `forestock decisions` lists them.")


def decisions_version(connection: sa.Connection) -> str:
    """Changes whenever a person makes or withdraws a decision, and only then."""
    counts = (
        connection.execute(sa.select(sa.func.count(t.c.id), sa.func.count(t.c.withdrawn_at))).one()
        for t in (approvals, overrides)
    )
    return " ".join(f"{made}-{withdrawn}" for made, withdrawn in counts)


def withdrawn_approvals(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count(approvals.c.withdrawn_at))).scalar_one()


def _add(connection: sa.Connection, table: sa.Table, decision: Approval | Override) -> int:
    values = {name: value for name, value in asdict(decision).items() if name != "id"}
    insert = table.insert().returning(table.c.id)
    return int(connection.execute(insert, values | {"made_at": now()}).scalar_one())


def _in_force(table: sa.Table, kind: type[Approval | Override]) -> sa.Select[Any]:
    columns = [table.c[field.name] for field in fields(kind)]
    return sa.select(*columns).where(IN_FORCE).order_by(table.c.id)
