"""Accuracy and drift: how earlier forecasts and alerts turned out."""

from datetime import timedelta
from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Form, Request, Response

from forestock.core.alert_kind import AlertKind
from forestock.monitoring.accuracy import ALL, summary
from forestock.monitoring.symptoms import WINDOWS
from forestock.pipeline.replaying_stored import stored_replay
from forestock.records import accuracy, stockouts
from forestock.serving.web.alert_list import find_alerts
from forestock.serving.web.dependencies import ChangesDep, DeskDep, ViewDep
from forestock.serving.web.pages import charts
from forestock.serving.web.pages.alerts import with_items
from forestock.serving.web.pages.rendering import render, rows_of
from forestock.serving.web.pages.waiting import Answer, notice, once_in_background
from forestock.serving.web.reports import evidently_reports

DRIFT = [AlertKind.DRIFT, AlertKind.ACCURACY, AlertKind.DATA]
ALERTS_SHOWN = 5

router = APIRouter(prefix="/accuracy")


@router.get("")
def accuracy_page(
    request: Request, desk: DeskDep, view: ViewDep, by: str = "abc", ahead: int = 0
) -> Response:
    frequency = view.panel.frequency
    periods = WINDOWS[frequency].reference
    since = view.as_of - timedelta(periods * frequency.days)
    with desk.workspace.records.connect() as connection:
        scores = accuracy.scores(connection, since)
        record = stockouts.track_record(connection, since)
        drift, drifts = find_alerts(connection, kinds=DRIFT, limit=ALERTS_SHOWN)
    replay = stored_replay(desk.workspace)
    return render(
        request,
        "accuracy",
        view=view,
        periods=periods,
        record=record,
        drift=with_items(view, drift),
        drifts=drifts,
        replay=replay,
        policies=rows_of(replay.table) if replay else [],
        scored=_scored(scores, by, ahead) if len(scores) else None,
    )


@router.post("/replay")
def start_replay(
    request: Request, changes: ChangesDep, days: Annotated[int, Form(ge=1, le=3650)]
) -> Response:
    def play() -> Answer:
        changes.replay(days)
        return notice("The replay has ended.", "/accuracy#replay")

    return once_in_background(request, "Replaying the past", play)


@router.get("/reports")
def reports(request: Request, desk: DeskDep, view: ViewDep) -> Response:
    """Apart from the page, as Evidently takes seconds to import."""
    return render(request, "reports", names=evidently_reports(desk.workspace, view.as_of))


def _scored(scores: pd.DataFrame, by: str, ahead: int) -> dict[str, object]:
    """Every horizon in all; and one, by default that with the most periods, in detail."""
    horizons = summary(scores)
    if ahead not in set(horizons["horizon"]):
        ahead = int(scores.groupby("horizon")["period"].nunique().idxmax())
    chosen = scores[scores["horizon"] == ahead]
    dimensions = sorted(set(chosen["dimension"]) - {ALL})
    by = by if by in dimensions else dimensions[0]
    whole = chosen[chosen["dimension"] == ALL]
    trend = summary(whole.assign(dimension="date", segment=whole["period"]), "date")
    return {
        "ahead": ahead,
        "by": by,
        "dimensions": dimensions,
        "overall": rows_of(horizons[horizons["horizon"] == ahead])[0],
        "horizons": rows_of(horizons),
        "segments": rows_of(summary(chosen, by)),
        "error": charts.error_trend(trend),
        "bias": charts.bias_trend(trend),
    }
