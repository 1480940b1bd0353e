"""Commands that save a workspace to one file, and make a workspace from that file."""

from pathlib import Path
from typing import Annotated

import typer

from forestock.cli.options import WorkspaceOption

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new file, such as shop-2026-07-01.zip.")],
    workspace: WorkspaceOption = Path(),
) -> None:
    """Save the settings, data, records, models and results, all as of one moment."""
    from forestock.pipeline.backup import back_up
    from forestock.pipeline.workspace import Workspace

    back_up(Workspace.open(workspace), file)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="What `forestock backup` wrote.")],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
) -> None:
    """Make a workspace from a backup. It overwrites nothing, and resends no alert.

    The copy keeps everything in its folder, unless FORESTOCK_SERVICES__ variables name empty
    servers for it.
    """
    from forestock.pipeline import restore as restoring

    restoring.restore(file, folder)
