"""`forestock users`, `forestock tokens` and `forestock audit`."""

import getpass
import logging
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from forestock.cli.options import WorkspaceOption

if TYPE_CHECKING:
    from forestock.pipeline.accounts import Accounts
    from forestock.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

app = typer.Typer()
users_app = typer.Typer(help="Who may sign in to the dashboard.", no_args_is_help=True)
tokens_app = typer.Typer(help="The tokens with which programs call the API.", no_args_is_help=True)
app.add_typer(users_app, name="users")
app.add_typer(tokens_app, name="tokens")

RIGHTS = "--read-only/--write"
ReadOnly = Annotated[bool, typer.Option(RIGHTS, help="Whether changes are refused.")]


@users_app.command("add")
def add_user(name: str, read_only: ReadOnly = False, workspace: WorkspaceOption = Path()) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    _accounts(workspace).add_user(name, _password(), read_only)
    log.info("Added %s.", name)


@users_app.command()
def password(name: str, workspace: WorkspaceOption = Path()) -> None:
    """Set a user's password, and end their sessions."""
    _accounts(workspace).set_password(name, _password())
    log.info("Changed the password of %s.", name)


@users_app.command()
def rights(name: str, read_only: ReadOnly, workspace: WorkspaceOption = Path()) -> None:
    """Set whether a user may change anything, and end their sessions."""
    _accounts(workspace).set_rights(name, read_only)
    log.info("Changed the rights of %s.", name)


@users_app.command()
def link(
    name: str,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="The server, as the user sees it.")
    ] = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Print a link that signs a user in, once, within 12 hours."""
    address = (url or _open(workspace).settings.web.url).rstrip("/")
    typer.echo(_accounts(workspace).link(name, address))


@users_app.command()
def remove(name: str, workspace: WorkspaceOption = Path()) -> None:
    """Remove a user, and end their sessions."""
    _accounts(workspace).remove_user(name)
    log.info("Removed %s.", name)


@users_app.command("list")
def list_users(workspace: WorkspaceOption = Path()) -> None:
    """List the users."""
    from forestock.pipeline.accounts import rights
    from forestock.records import users

    with _open(workspace).records.connect() as connection:
        everyone = users.all_users(connection)
    for user in everyone:
        way = "password" if user.password_hash else "link only"
        typer.echo(f"{user.name:24} {rights(user.read_only):10} {way}")
    if not everyone:
        log.info("There are no users. Add one with `forestock users add NAME`.")


@tokens_app.command("add")
def add_token(
    name: str,
    read_only: ReadOnly = True,
    days: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=36500, help="Default: it never expires.")
    ] = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Print a new token. It cannot be shown again."""
    typer.echo(_accounts(workspace).add_token(name, read_only, days))


@tokens_app.command()
def revoke(name: str, workspace: WorkspaceOption = Path()) -> None:
    """End a token, at once."""
    _accounts(workspace).revoke_token(name)
    log.info("Revoked %s.", name)


@tokens_app.command("list")
def list_tokens(workspace: WorkspaceOption = Path()) -> None:
    """List the tokens."""
    from forestock.pipeline.accounts import rights
    from forestock.records import users

    opened = _open(workspace)
    with opened.records.connect() as connection:
        tokens = users.live_keys(connection, users.KeyKind.TOKEN)
    for token in tokens:
        end = f"expires {_clock(opened, token.expires_at)}" if token.expires_at else "never expires"
        typer.echo(f"{token.name:24} {rights(token.read_only):10} {end}")
    if not tokens:
        log.info("There are no tokens. Make one with `forestock tokens add NAME`.")


@app.command()
def audit(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="The newest.")] = 50,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Show who signed in, approved, overrode or changed access."""
    from forestock.records.audit import trail

    opened = _open(workspace)
    with opened.records.connect() as connection:
        entries, _ = trail(connection, limit)
    for entry in reversed(entries):
        line = f"{_clock(opened, entry.at)}  {entry.author:16} {entry.action:18} {entry.detail}"
        typer.echo("".join(letter if letter.isprintable() else " " for letter in line))


def _password() -> str:
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")


def _open(folder: Path) -> "Workspace":
    from forestock.pipeline.workspace import Workspace

    return Workspace.open(folder)


def _accounts(folder: Path) -> "Accounts":
    from forestock.pipeline.accounts import Accounts

    return Accounts(_open(folder).records, f"shell:{getpass.getuser()}")


def _clock(workspace: "Workspace", moment: datetime) -> str:
    return f"{moment.astimezone(workspace.timezone):%Y-%m-%d %H:%M}"
