"""The stored reports: a workspace that Evidently's UI opens."""

import secrets
import shutil
import tempfile
import uuid
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path

from evidently.core.report import Snapshot
from evidently.sdk.models import DashboardModel, DashboardTabModel, PanelMetric, ProjectModel
from evidently.sdk.panels import line_plot_panel
from evidently.ui.storage.local.base import LocalState

from forestock.core.errors import WorkspaceError
from forestock.core.files import replacing
from forestock.monitoring.inspections import SHARES, Inspection

PROJECT = uuid.uuid5(uuid.NAMESPACE_OID, "forestock")
TRENDS: dict[str, tuple[str, Sequence[str | None]]] = {
    "data-drift": ("ValueDrift", ["sold", "log_size", "log_price"]),
    "prediction-drift": ("ValueDrift", ["log_forecast"]),
    "data-quality": ("MeanValue", SHARES),
    "live-accuracy": ("RMSE", [None]),
}
"""Each report, with the metric and the columns that the dashboard plots from it."""


def save(folder: Path, day: date, inspections: Sequence[Inspection]) -> None:
    """Store a day's reports in place of any that the day already has."""
    # Evidently's Workspace class reads every stored report when it opens, and picks random ids.
    # Its store writes in place, and one file that is cut short keeps its UI from starting.
    with tempfile.TemporaryDirectory() as scratch:
        store = LocalState(scratch)
        store.write_project(ProjectModel(id=PROJECT, name="Forestock"))
        store.write_dashboard(PROJECT, _dashboard())
        for inspection in inspections:
            model = inspection.snapshot.to_snapshot_model()
            model.name, model.tags = inspection.name, [inspection.name]
            model.timestamp = datetime.combine(day, time())
            store.write_snapshot(PROJECT, _snapshot_id(day, inspection.name), model)
        for file in Path(scratch).rglob("*.json"):
            with replacing(folder / file.relative_to(scratch)) as draft:
                shutil.copyfile(file, draft)


def prune(folder: Path, keep: set[date]) -> None:
    store = LocalState(str(folder))
    kept = {_snapshot_id(day, name) for day in keep for name in TRENDS}
    if PROJECT in store.list_projects():
        for snapshot_id in set(store.list_snapshots(PROJECT)) - kept:
            store.delete_snapshot(PROJECT, snapshot_id)


def names_on(folder: Path, day: date) -> list[str]:
    """The reports that a day has."""
    store = LocalState(str(folder))
    stored = set(store.list_snapshots(PROJECT)) if PROJECT in store.list_projects() else set()
    return [name for name in TRENDS if _snapshot_id(day, name) in stored]


def save_page(folder: Path, day: date, name: str, path: Path) -> None:
    """Write one stored report as a page of HTML."""
    try:
        model = LocalState(str(folder)).read_snapshot(PROJECT, _snapshot_id(day, name))
    except FileNotFoundError:
        raise WorkspaceError(f"The run of {day} had too little to make a {name} report.") from None
    Snapshot.load_model(model).save_html(str(path))


def serve(folder: Path, port: int) -> None:
    """Run Evidently's UI on loopback. Nobody knows its secret, which makes it read-only."""
    from evidently.ui.service.app import run_local

    run_local("127.0.0.1", port, str(folder), secret=secrets.token_urlsafe())


def _snapshot_id(day: date, name: str) -> uuid.UUID:
    return uuid.uuid5(PROJECT, f"{day} {name}")


def _dashboard() -> DashboardModel:
    panels = [
        line_plot_panel(
            title=name.replace("-", " ").capitalize(),
            values=[
                PanelMetric(
                    legend=column or metric,
                    metric=metric,
                    tags=[name],
                    metric_labels={"column": column} if column else {},
                )
                for column in columns
            ],
            size="half",
        )
        for name, (metric, columns) in TRENDS.items()
    ]
    tab = DashboardTabModel(title="Trends", panels=[panel.id for panel in panels])
    return DashboardModel(tabs=[tab], panels=panels)
