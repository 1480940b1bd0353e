"""The `forestock` command."""

import atexit
import gc
import logging
import sys
from typing import Annotated, NoReturn

import typer

from forestock.cli import (
    alerts,
    backtest,
    backup,
    cycle,
    decisions,
    demo,
    forecast,
    models,
    plan,
    replay,
    risk,
    serve,
    up,
    users,
    workspace,
)
from forestock.cli.contents import Contents, print_version
from forestock.core.errors import ForestockError
from forestock.core.outages import outage

app = typer.Typer(
    cls=Contents,
    epilog="`forestock COMMAND --help` lists a command's options.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(demo.app)
app.add_typer(forecast.app)
app.add_typer(plan.app)
app.add_typer(decisions.app)
app.add_typer(backtest.app)
app.add_typer(replay.app)
app.add_typer(workspace.app)
app.add_typer(cycle.app)
app.add_typer(models.app)
app.add_typer(risk.app)
app.add_typer(alerts.app)
app.add_typer(backup.app)
app.add_typer(up.app)
app.add_typer(serve.app)
app.add_typer(users.app)


@app.callback()
def forestock(
    version: Annotated[
        bool, typer.Option("--version", callback=print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """What will sell, what will run out and what to buy."""


class Notices(logging.Handler):
    """Writes to whatever standard error is at the time, so that lines pass above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def main() -> None:
    # The libraries make millions of lasting objects as they load: sweeping them, often or at exit,
    # is wasted.
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
    notices = logging.getLogger("forestock")
    notices.handlers = [Notices()]
    notices.setLevel(logging.INFO)
    notices.propagate = False
    try:
        app(prog_name="forestock")
    except ForestockError as error:
        _fail(str(error))
    except OSError as error:
        _fail(outage(error) or str(error))
    except Exception as error:
        if problem := outage(error):
            _fail(problem)
        raise


def _fail(problem: str) -> NoReturn:
    print(f"Error: {problem}", file=sys.stderr)
    sys.exit(1)
