"""Today: whether the plan can be trusted, what is at stake, and what to do first."""

from typing import Any

from fastapi import APIRouter, Request, Response

from forestock.records import batches, runs
from forestock.serving.web.alert_list import find_alerts
from forestock.serving.web.dependencies import ChangesDep, DeskDep
from forestock.serving.web.pages.alerts import with_items
from forestock.serving.web.pages.buy import by_supplier
from forestock.serving.web.pages.data import current_feeds
from forestock.serving.web.pages.items import trend_chart
from forestock.serving.web.pages.rendering import render, rows_of
from forestock.serving.web.pages.waiting import Answer, in_background, notice
from forestock.serving.web.view import View

WORKLIST = 10
SUPPLIERS = 6

router = APIRouter()


@router.get("/")
def today(request: Request, desk: DeskDep) -> Response:
    workspace, view = desk.workspace, desk.view
    with workspace.records.connect() as connection:
        worklist, waiting = find_alerts(connection, ["open"], limit=WORKLIST)
        latest, refused = runs.latest_run(connection), batches.refused_since_last_load(connection)
    loaded = {batch.id for batch in workspace.loaded()}
    return render(
        request,
        "today",
        view=view,
        feeds=current_feeds(workspace),
        refused=refused,
        latest=latest,
        unreadable="plan" in desk.troubles,
        new_data=bool(view and loaded != set(view.run.record.batches)),
        worklist=with_items(view, worklist),
        waiting=waiting,
        **(_at_stake(view) if view else {}),
    )


@router.post("/run")
def run_now(request: Request, changes: ChangesDep) -> Response:
    def run() -> Answer:
        changes.run()
        return notice("The plan is up to date.", "/")

    return in_background(request, "Making the plan", run)


def _at_stake(view: View) -> dict[str, Any]:
    suppliers = by_supplier(view.suggestions())
    return {
        "totals": view.figures[["sold", "forecast", "at_risk", "money_short"]].sum(min_count=1),
        "to_order": suppliers[["lines", "cost"]].sum(min_count=1),
        "suppliers": rows_of(suppliers[suppliers["lines"] > 0].head(SUPPLIERS)),
        "trend": trend_chart(view, view.search(), horizons=3),
    }
