"""Copies the records from one database to another, of any kind."""

import pkgutil
from importlib import import_module

import sqlalchemy as sa

import forestock.records
from forestock.records.schema import metadata

ROWS_AT_ONCE = 10_000


def is_empty(records: sa.Engine) -> bool:
    with records.connect() as connection:
        return not any(connection.scalar(sa.select(table.select().exists())) for table in _tables())


def copy_records(source: sa.Engine, target: sa.Engine) -> None:
    """All rows as of one moment, into empty tables: whole, or not at all."""
    with source.connect() as old, target.begin() as new:
        if old.dialect.name == "sqlite":
            old.execute(sa.text("BEGIN"))  # Its driver begins no transaction for a reader.
        else:
            old.execution_options(isolation_level="REPEATABLE READ")
        for table in _tables():
            rows = old.execute(table.select().execution_options(yield_per=ROWS_AT_ONCE))
            keys = table.c.keys()
            for some in rows.partitions():
                new.execute(table.insert(), [dict(zip(keys, row, strict=True)) for row in some])
            _continue_numbering(new, table)


def _continue_numbering(connection: sa.Connection, table: sa.Table) -> None:
    """PostgreSQL's counters do not notice rows that bring their own numbers."""
    column = table.autoincrement_column
    if connection.dialect.name == "postgresql" and column is not None:
        counter = sa.func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(sa.select(sa.func.setval(counter, sa.func.max(column))))


def _tables() -> list[sa.Table]:
    """Each after those that it refers to. A table is known once its module has loaded."""
    for module in pkgutil.iter_modules(forestock.records.__path__, "forestock.records."):
        import_module(module.name)
    return metadata.sorted_tables
