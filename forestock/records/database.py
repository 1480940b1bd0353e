"""Opens the records, and brings their tables up to date."""

from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, inspect, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from forestock.core.errors import WorkspaceError
from forestock.core.outages import full_disk, root_cause
from forestock.records.embedded import configure_sqlite

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "forestock_version"
"""Not Alembic's usual name, which MLflow and Airflow take when they share the database."""
NEWER_RELEASE = "A newer release of Forestock has written to this workspace. Upgrade to open it."


def open_records(url: str | URL) -> Engine:
    try:
        engine = create_engine(url, pool_pre_ping=True, hide_parameters=True)
    except (ArgumentError, ValueError):
        raise WorkspaceError("services.records_url is not a SQLAlchemy URL.") from None
    except ImportError as error:
        raise WorkspaceError(f"services.records_url needs a driver: {error}.") from None
    if engine.dialect.name == "sqlite":
        configure_sqlite(engine)
    try:
        with engine.begin() as connection:
            _migrate(connection)
    except DBAPIError as error:
        place = engine.url.set(query={})  # A password may be given there too.
        problem = full_disk(error) or f"Cannot open the records at {place}: {root_cause(error)}."
        raise WorkspaceError(problem) from None
    return engine


def revisions() -> list[str]:
    """Read from the file names, because importing Alembic would slow every command."""
    return sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def _migrate(connection: Connection) -> None:
    known, stored = revisions(), None
    if inspect(connection).has_table(VERSION_TABLE):
        stored = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if stored == known[-1]:
        return
    if stored is not None and stored not in known:
        raise WorkspaceError(NEWER_RELEASE)

    from alembic import command
    from alembic.config import Config

    # Of two processes that start at once, the second waits here and then finds nothing to do.
    if connection.dialect.name == "sqlite":
        connection.execute(text("BEGIN IMMEDIATE"))
    elif connection.dialect.name == "postgresql":
        connection.execute(text(f"SELECT pg_advisory_xact_lock(hashtext('{VERSION_TABLE}'))"))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "forestock.records:migrations")
    command.upgrade(config, "head")
