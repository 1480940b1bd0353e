"""Alerts, and taking them in hand."""

from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from forestock.core.alert_kind import AlertKind
from forestock.pipeline.alert_decisions import LONGEST_SNOOZE_DAYS
from forestock.records import alerts
from forestock.records.alerts import Change, State
from forestock.serving.web.alert_list import find_alert, find_alerts
from forestock.serving.web.api.schemas import PREFIX, Body, Id, Page, PagingDep, Text
from forestock.serving.web.dependencies import ChangesDep, DeskDep

router = APIRouter(prefix=PREFIX, tags=["alerts"])


class Alert(BaseModel):
    id: int
    kind: AlertKind
    state: State
    title: str
    action: str
    sku: str | None
    location: str | None
    money: float | None
    opened: date
    last_seen: date
    resolved: date | None
    snoozed_until: datetime | None
    times_raised: int


class AlertWithHistory(Alert):
    history: list[Change]


class Acknowledgement(Body):
    note: Text = ""


class Snooze(Acknowledgement):
    days: int = Field(7, ge=1, le=LONGEST_SNOOZE_DAYS)


@router.get("/alerts", response_model=Page[Alert])
def list_alerts(
    desk: DeskDep,
    paging: PagingDep,
    state: Annotated[list[State] | None, Query(description="Default: all but resolved.")] = None,
    kind: Annotated[list[AlertKind] | None, Query()] = None,
    sku: Text | None = None,
    location: Text | None = None,
    q: Annotated[Text, Query(description="Words of the title.")] = "",
) -> Any:
    """Faults of the whole platform first, then by money at risk."""
    with desk.workspace.records.connect() as connection:
        found, total = find_alerts(
            connection, state or (), kind or (), q, sku, location, paging.limit, paging.offset
        )
    return paging.page(list(map(vars, found)), total)


@router.get("/alerts/{id}", response_model=AlertWithHistory)
def get_alert(desk: DeskDep, id: Id) -> Any:
    with desk.workspace.records.connect() as connection:
        return vars(find_alert(connection, id)) | {"history": alerts.history(connection, id)}


@router.post("/alerts/{id}/acknowledge", response_model=AlertWithHistory)
def acknowledge_alert(
    desk: DeskDep, changes: ChangesDep, id: Id, body: Acknowledgement | None = None
) -> Any:
    """It stays quiet unless it gets worse."""
    changes.acknowledge(id, body.note if body else "")
    return get_alert(desk, id)


@router.post("/alerts/{id}/snooze", response_model=AlertWithHistory)
def snooze_alert(desk: DeskDep, changes: ChangesDep, id: Id, body: Snooze) -> Any:
    """Set it aside for some days, or until it gets worse."""
    changes.snooze(id, body.days, body.note)
    return get_alert(desk, id)
