"""A run's results as tables to hand out."""

import pandas as pd

from forestock.core.errors import WorkspaceError
from forestock.core.forecast import Forecast
from forestock.pipeline.runs import StoredRun, published_run, stored_record
from forestock.pipeline.standing import Results, Standing
from forestock.pipeline.workspace import Workspace
from forestock.training.registry.kind import Kind


def result_table(workspace: Workspace, name: str, number: int | None = None) -> pd.DataFrame:
    """The `forecasts`, `risks` or `orders` as they stand, or as a given run stored them."""
    run = complete_run(workspace, number)
    results = Standing(run) if number is None else Results(run)
    if name == "forecasts":
        return _forecast_table(run, results.forecast())
    if name == "orders":
        return results.orders()
    if (risks := results.risks()) is None:
        raise WorkspaceError(
            f"Run {run.id} has no risks, because no stock was known. "
            "Load it with `forestock ingest inventory FILE`, then `forestock run`."
        )
    return risks


def complete_run(workspace: Workspace, number: int | None = None) -> StoredRun:
    if number is None:
        if run := published_run(workspace):
            return run
        raise WorkspaceError("Nothing has been published yet. Start with `forestock run`.")
    record = stored_record(workspace, number)
    if record.removed:
        raise WorkspaceError(f"The files of run {number} were superseded or too old, and are gone.")
    if record.published_at is None:
        raise WorkspaceError(f"Run {number} did not finish. See `forestock runs`.")
    return StoredRun(workspace, record)


def _forecast_table(run: StoredRun, forecast: Forecast) -> pd.DataFrame:
    """Each row names its model version and its data."""
    horizon = run.workspace.settings.forecast.horizon or forecast.calendar.frequency.usual_horizon
    table = forecast.head(horizon).to_frame()
    return table.assign(model_version=run.models[Kind.DEMAND], data_version=run.pin.version)
