"""The demo: a simulated business's files, loaded and run as a real business's would be."""

import logging
from datetime import timedelta
from pathlib import Path

from forestock.core.errors import WorkspaceError
from forestock.core.settings.root import SETTINGS_FILE
from forestock.pipeline.cycle import run_day
from forestock.pipeline.demo_business import write_business
from forestock.pipeline.ingest import ingest
from forestock.pipeline.runs import Run, published_run
from forestock.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

INPUTS = "simulated-exports"
TRACK_RECORD = timedelta(days=6)
"""Under a week, after which a refused model would be trained a second time."""


def run_demo(folder: Path) -> Run:
    """Make the demo's workspace, or take it up where it was left, and run its newest day."""
    inputs = folder / INPUTS
    if folder.exists() and not inputs.is_dir() and any(folder.iterdir()):
        raise WorkspaceError(f"{folder} holds something other than the demo. Name a new folder.")
    inputs.mkdir(parents=True, exist_ok=True)
    workspace = (Workspace.open if (folder / SETTINGS_FILE).exists() else Workspace.create)(folder)
    with workspace.lock():
        loaded = {batch.table: batch for batch in workspace.loaded()[::-1]}
        # The sales end yesterday, so that the schedule finds them fresh.
        last_day = loaded["sales"].last_day if "sales" in loaded else None
        log.info("Simulating two years of a small chain of stores, in %s", inputs)
        files = write_business(inputs, last_day=last_day or workspace.today() - timedelta(days=1))
        for table, path in files.items():
            if table not in loaded:
                log.info("Checking and loading %s", path.name)
                ingest(workspace, table, [path])
        if published_run(workspace) is None:
            log.info("Training the models as of last week, so that there is a forecast to judge")
            run_day(workspace, workspace.pin().as_of - TRACK_RECORD)
        log.info("Running the daily cycle: features, forecast, plan, alerts, monitoring")
        return run_day(workspace)
