"""Options and exit codes that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

EXIT_REFUSED = 3
"""Validation refused the data, so trying again cannot help."""
EXIT_NOTHING_TO_DO = 99

WorkspaceOption = Annotated[
    Path,
    typer.Option(
        "--workspace",
        envvar="FORESTOCK_WORKSPACE",
        metavar="FOLDER",
        help="The workspace, if it is not the current folder.",
        show_default=False,
    ),
]
Author = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who decides. Default: your login name.")
]


def day_option(name: str, description: str) -> Any:
    return typer.Option(name, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=description)


AsOfOption = Annotated[
    datetime | None,
    day_option(
        "--as-of",
        "Use what was known on this day. Default: everything, as of the day after it ends.",
    ),
]
