"""How the records are opened when they are a file."""

import sqlite3
from contextlib import ExitStack
from typing import Any

from sqlalchemy import Engine, event
from sqlalchemy.pool import ConnectionPoolEntry


def configure_sqlite(engine: Engine) -> None:
    """Readers do not wait for a writer, and can read on a full disk."""
    event.listen(engine, "do_connect", _connect)
    event.listen(engine, "checkin", _let_others_in)


def _connect(
    _: object, entry: ConnectionPoolEntry, arguments: list[Any], options: dict[str, Any]
) -> sqlite3.Connection:
    try:
        return _open(arguments, options, "NORMAL")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE:
            raise
    # There is no room for the index that connections share. One that is alone keeps it in memory.
    entry.info["alone"] = True
    return _open(arguments, options, "EXCLUSIVE")


def _open(arguments: list[Any], options: dict[str, Any], locking: str) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        connection: sqlite3.Connection = sqlite3.connect(*arguments, **options)
        on_failure.callback(connection.close)
        for pragma in ("busy_timeout = 30000", "foreign_keys = ON", f"locking_mode = {locking}"):
            connection.execute(f"PRAGMA {pragma}")
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            # Of two first starts that ask at once, SQLite turns one away. The other sets it.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        on_failure.pop_all()
    return connection


def _let_others_in(_: object, entry: ConnectionPoolEntry) -> None:
    if entry.info.pop("alone", False):
        entry.invalidate()
