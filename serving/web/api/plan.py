"""The published run, its risks and its suggestions."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from forestock.core.frequency import Frequency
from forestock.serving.web.api.schemas import PREFIX, ChosenDep, PagingDep, PlanPage
from forestock.serving.web.dependencies import ViewDep

router = APIRouter(prefix=PREFIX, tags=["plan"])
Action = Literal[
    "buy", "make", "transfer", "expedite", "chase", "review", "expiring", "surplus", "none"
]


class PublishedRun(BaseModel):
    run: int
    as_of: date
    version: str
    published_at: datetime
    data_version: str
    models: dict[str, int]
    frequency: Frequency
    horizon: int
    series: int
    labels: list[str] = Field(description="The names that `label` filters take.")
    promotions: list[str] = Field(description="The names that a what-if takes.")


class Line(BaseModel):
    sku: str
    location: str
    description: str | None = None
    supplier: str
    on_hand: float
    backordered: float
    on_order: float
    overdue: float
    expected_demand: float
    lead_time_days: int
    units_short: float
    money_short: float | None
    reason: str


class Risk(Line):
    probability: float = Field(description="Of any unmet demand within `window_days`.")
    at_risk: bool
    window_days: int
    run_out_date: date | None
    next_receipt_date: date | None
    stock_age_days: int
    action: str


class Suggestion(Line):
    action: Action
    quantity: float = Field(description="To order today, beyond what is approved.")
    approved: float = Field(description="Units approved that the ERP does not show yet.")
    order_by: date | None
    arrives: date | None
    unit_price: float | None
    cost: float | None
    expedite_order: str
    expedite_by: date | None
    expiring: float
    surplus: float
    bulk_extra: float | None = None
    bulk_saving: float | None = None
    next_tier_quantity: float | None = None
    next_tier_price: float | None = None
    next_tier_saving: float | None = None
    next_tier_risk: float | None = None


@router.get("/run")
def get_run(view: ViewDep) -> PublishedRun:
    """The run that is being served."""
    return PublishedRun.model_validate(
        {
            **vars(view.run.record),
            "run": view.run.id,
            "version": view.version,
            "frequency": view.panel.frequency,
            "horizon": view.horizon,
            "series": len(view.labels),
            "labels": list(view.labels),
            "promotions": view.promotions,
        }
    )


@router.get("/risks", response_model=PlanPage[Risk])
def list_risks(
    view: ViewDep, chosen: ChosenDep, paging: PagingDep, at_risk: bool | None = None
) -> Any:
    """The series whose stock is known, the most money short first."""
    wanted = view.risks.index.isin(chosen)
    if at_risk is not None:
        wanted &= view.risks["at_risk"].to_numpy() == at_risk
    return paging.of_frame(view.risks[wanted], view)


@router.get("/suggestions", response_model=PlanPage[Suggestion])
def list_suggestions(
    view: ViewDep,
    chosen: ChosenDep,
    paging: PagingDep,
    action: Annotated[list[Action] | None, Query()] = None,
) -> Any:
    """The lines that call for something or were approved, by supplier and then money short."""
    lines = view.suggestions(chosen)
    return paging.of_frame(lines[lines["action"].isin(action)] if action else lines, view)
