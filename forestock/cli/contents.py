"""The first page of help: the commands, by what they are for."""

from typing import Any

import typer
from typer.core import TyperGroup

HEADINGS = {
    "Try it": "demo",
    "Straight from files": "forecast plan backtest replay risk",
    "Set up a workspace": "init ingest run up serve status users tokens",
    "Plan and buy": "alerts export approve override decisions withdraw",
    "Look after the models": "accuracy reports train models promote rollback",
    "Operate": "runs audit backup restore check catch-up stage",
}


class Contents(TyperGroup):
    """Lists each command with its whole first sentence, where Typer would cut it short."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in HEADINGS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                        for name in names.split()
                    ]
                )


def print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        typer.echo(f"forestock {metadata.version('forestock')}")
        raise typer.Exit
