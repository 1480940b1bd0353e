"""A run's results as tables to hand out."""

import pandas as pd

from forestock.core.errors import WorkspaceError
from forestock.core.forecast import Forecast
from forestock.pipeline.runs import StoredRun, complete_run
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


def _forecast_table(run: StoredRun, forecast: Forecast) -> pd.DataFrame:
    """Each row names its model version and its data."""
    horizon = run.workspace.settings.forecast.horizon_for(forecast.calendar.frequency)
    table = forecast.head(horizon).to_frame()
    return table.assign(model_version=run.models[Kind.DEMAND], data_version=run.pin.version)
