"""Help names every command, reads cleanly, and loads no heavy library."""

import re
import subprocess
import sys
from importlib import metadata

from support.commands import every_command
from typer.testing import CliRunner

from forestock.cli.main import app


def said(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_the_first_page_lists_every_command_once():
    listed = re.findall(r"^  ([a-z-]+)  ", said("--help").partition("Try it")[2], re.MULTILINE)
    shown = [name for name, command in every_command()[()].commands.items() if not command.hidden]
    assert sorted(listed) == sorted(shown)


def test_no_page_cuts_a_sentence_or_doubles_its_brackets():
    for words in every_command():
        page = said(*words, "--help")
        assert not re.search(r"[a-z,]\.\.\.$|\[\[|\.\.\.[]}]\.\.\.", page, re.MULTILINE), page


def test_the_version_is_the_installed_one():
    assert said("--version") == f"forestock {metadata.version('forestock')}\n"


def test_declaring_the_commands_imports_no_heavy_library():
    script = "import sys, forestock.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "pydantic", "rich", "sqlalchemy"} & set(modules)
