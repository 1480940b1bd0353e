"""The monitoring step: live accuracy, the diagnosis, Evidently's reports, and their alerts."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import pandas as pd

from forestock.core.alert_kind import AlertKind
from forestock.core.errors import InputError
from forestock.monitoring import accuracy
from forestock.monitoring.diagnosis import as_findings, diagnose, without_echoes
from forestock.monitoring.retraining import reason_to_retrain
from forestock.monitoring.symptoms import WINDOWS
from forestock.pipeline.buying_cycle import overridden_forecast
from forestock.pipeline.runs import Run, StoredRun, complete_run, published_run, published_runs
from forestock.pipeline.workspace import Workspace
from forestock.records import accuracy as stored_accuracy
from forestock.records import alerts, runs, stockouts
from forestock.records.stockouts import TrackRecord
from forestock.training.evaluation.segments import segments
from forestock.training.registry.kind import Kind


def monitor(run: Run) -> None:
    """Judge the newest data and forecasts, and raise or resolve the alerts about them."""
    from forestock.monitoring import reports
    from forestock.monitoring.inspections import inspect_accuracy, inspect_data, inspect_forecast

    panel, settings, earlier = run.panel, run.settings.monitoring, run.earlier()
    scores = _score_forecasts(run, earlier)
    inspections = list(inspect_data(panel, settings))
    if earlier:
        inspections += inspect_forecast(run.forecast, earlier[-1].forecast, settings)
        inspections += inspect_accuracy(panel, earlier[-1].forecast, settings)
    reports.save(reports_folder(run.workspace), run.as_of, inspections)

    symptoms = [*diagnose(panel, settings), *accuracy.decay(scores, panel, settings.decay)]
    symptoms += [symptom for inspection in inspections for symptom in inspection.symptoms]
    symptoms = without_echoes(symptoms, panel)
    with run.workspace.records.begin() as connection:
        for kind in (AlertKind.DATA, AlertKind.DRIFT, AlertKind.ACCURACY):
            findings = as_findings([s for s in symptoms if s.cause.kind is kind], panel)
            alerts.report(connection, kind, findings, run.as_of, run.settings.alerts, run.id)


def retraining_due(workspace: Workspace) -> str | None:
    """Why the demand model should be retrained now, if it should."""
    if (run := published_run(workspace)) is None:
        return None
    with workspace.records.connect() as connection:
        return reason_to_retrain(
            alerts.unresolved(connection),
            run.as_of,
            runs.last_training(connection, Kind.DEMAND),
            run.forecast.calendar.frequency,
            workspace.settings.monitoring.cool_down_days,
        )


def live_accuracy(
    workspace: Workspace, by: str | None = None, days: int | None = None
) -> tuple[pd.DataFrame, TrackRecord]:
    """How the stored forecasts and the shortage alerts of the last days have turned out."""
    run = complete_run(workspace)
    frequency = run.forecast.calendar.frequency
    since = run.as_of - timedelta(days or WINDOWS[frequency].reference * frequency.days)
    with workspace.records.connect() as connection:
        scores = stored_accuracy.scores(connection, since)
        record = stockouts.track_record(connection, since)
    dimensions = sorted(set(scores["dimension"]) - {accuracy.ALL})
    if by and dimensions and by not in dimensions:
        raise InputError(f'Accuracy is not kept by "{by}". Choose from: {", ".join(dimensions)}.')
    return accuracy.summary(scores, by or accuracy.ALL), record


def reports_folder(workspace: Workspace) -> Path:
    return workspace.folder("evidently")


def prune_reports(workspace: Workspace, keep: set[int]) -> None:
    """Remove the reports of every day but those of the given runs."""
    from forestock.monitoring import reports

    days = {run.as_of for run in published_runs(workspace) if run.id in keep}
    reports.prune(reports_folder(workspace), days)


def _score_forecasts(run: Run, earlier: Sequence[StoredRun]) -> pd.DataFrame:
    """Score the periods that are new or corrected. Returns all scores of the reference window."""
    panel, records = run.panel, run.workspace.records
    since = panel.calendar.first_day(panel.periods - WINDOWS[panel.frequency].reference)
    with records.connect() as connection:
        done = stored_accuracy.checksums(connection, since)
    made = {past.as_of: past for past in earlier}
    due = [
        check
        for check in accuracy.checks(panel, made, run.horizon)
        if (panel.calendar.first_day(check.period), check.horizon, check.checksum) not in done
    ]
    labels = segments(panel) if due else pd.DataFrame()
    for day, checks in groupby(sorted(due, key=attrgetter("made_on")), attrgetter("made_on")):
        # A fresh object, so that only one day's forecast is in memory at a time.
        past = StoredRun(run.workspace, made[day].record)
        final = overridden_forecast(past)
        for check in checks:
            scores = accuracy.score(panel, check, past.forecast, final, labels)
            with records.begin() as connection:
                stored_accuracy.store(connection, scores)
    with records.connect() as connection:
        return stored_accuracy.scores(connection, since)
