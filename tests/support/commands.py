"""The `forestock` command: what it offers, and running it inside the test's own process."""

import io
import logging
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import cache

import pytest
from typer.main import get_command

from forestock.cli.main import app, main


@cache
def every_command():
    """Each command and group, by the words that follow `forestock`."""

    def below(words, command):
        yield words, command
        for name, child in getattr(command, "commands", {}).items():
            yield from below((*words, name), child)

    return dict(below((), get_command(app)))


def forestock(*arguments):
    """Run a command as the installed script does. Gives its exit code and all that it said."""
    said, logger = io.StringIO(), logging.getLogger("forestock")
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(said), redirect_stderr(said):
        for name in ("handlers", "propagate", "level"):  # `main` sets these for the whole process.
            patch.setattr(logger, name, getattr(logger, name))
        patch.setattr(sys, "argv", ["forestock", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
    return end.value.code, said.getvalue()
