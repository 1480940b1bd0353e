"""The daily step: from a run's forecast and the planners' decisions to risks and orders."""

from datetime import timedelta

import pandas as pd

from forestock.core.forecast import Forecast
from forestock.pipeline.buying_basis import Basis, approvals_table
from forestock.pipeline.pinned import Pinned
from forestock.pipeline.runs import Run, StoredRun
from forestock.planning.announcement import announce
from forestock.planning.situation import days_to_plan
from forestock.records import decisions
from forestock.serving.batch.forecast_file import read_forecast, read_provenance, write_forecast

OVERRIDDEN_FILE = "overridden_forecast.parquet"


def days_needed(data: Pinned) -> int:
    """The days of forecast that planning needs, from the end of the history."""
    panel = data.panel
    return days_to_plan(panel.series, data.tables, data.settings, panel.next_day, data.as_of)


def plan_day(run: Run) -> None:
    """Store the run's `orders`, its `risks` where stock is known, and the approvals it counted."""
    basis = Basis(run)
    (approvals, matches), overrides = basis.approvals(), basis.overrides()
    with run.workspace.records.begin() as connection:
        decisions.record_matches(connection, matches, run.as_of)
    forecast, path = basis.forecast(overrides), run.folder / OVERRIDDEN_FILE
    if overrides:
        write_forecast(forecast, path, {"overrides": [override.id for override in overrides]})
    else:
        path.unlink(missing_ok=True)

    situation = basis.survey(forecast, approvals)
    _, lines, risks = basis.plan(situation)
    run.write("orders", lines)
    if run.tables.inventory is not None:
        run.write("risks", risks)
    waiting = approvals_table(approvals)
    run.write("approvals", waiting)
    too_old = run.as_of - timedelta(days=run.settings.planning.match_days)
    run.write("unmatched_approvals", waiting[waiting["approved_on"] < pd.Timestamp(too_old)])
    announce(situation, lines)


def overridden_forecast(run: StoredRun) -> Forecast | None:
    """The forecast that the run planned from, or None if that was the model's own."""
    path = run.folder / OVERRIDDEN_FILE
    return read_forecast(path) if path.exists() else None


def overrides_counted(run: StoredRun) -> list[int]:
    path = run.folder / OVERRIDDEN_FILE
    return read_provenance(path)["overrides"] if path.exists() else []
