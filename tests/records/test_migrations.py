import pkgutil
import subprocess
import sys
from importlib import import_module
from subprocess import PIPE

import alembic.command
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

import forestock.records
from forestock.core.errors import WorkspaceError
from forestock.records import batches
from forestock.records.batches import Batch, State
from forestock.records.database import VERSION_TABLE, open_records, revisions
from forestock.records.runs import all_runs
from forestock.records.schema import metadata


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/records.sqlite"


def test_revisions_build_the_tables_that_the_code_expects(url):
    for module in pkgutil.iter_modules(forestock.records.__path__):
        import_module(f"forestock.records.{module.name}")
    with open_records(url).connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == revisions()[-1]


def test_records_of_a_newer_release_are_refused(url):
    with open_records(url).begin() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(WorkspaceError, match="newer release"):
        open_records(url)


def test_processes_may_start_at_once_and_later_ones_never_load_alembic(url):
    script = (
        "import sys; from forestock.records.database import open_records;"
        "open_records(sys.argv[1]); print('alembic' in sys.modules)"
    )
    command = [sys.executable, "-c", script, url]
    starts = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [start.wait() for start in starts] == [0, 0]
    assert subprocess.check_output(command, text=True).strip() == "False"


def test_a_damaged_database_is_named(tmp_path, url):
    (tmp_path / "records.sqlite").write_text("not a database, though long enough to be read as one")
    with pytest.raises(WorkspaceError, match=r"Cannot open the records at .*records\.sqlite"):
        open_records(url)


def test_a_mistyped_url_does_not_show_its_password():
    with pytest.raises(WorkspaceError, match="records_url") as refusal:
        open_records("postgresql//user:hunter2@localhost/records")
    assert "hunter2" not in str(refusal.value)


def test_first_starts_at_once_on_postgresql_take_turns(postgres):
    script = (
        "import sys, alembic.command, psycopg; from forestock.records.database import open_records;"
        "print(flush=True); input(); open_records(sys.argv[1])"
    )
    command = [sys.executable, "-c", script, postgres.new_database()]
    starts = [subprocess.Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0) for _ in range(2)]
    for start in starts:
        start.stdout.readline()
    for start in starts:
        start.stdin.write(b"\n")
    assert [(start.communicate(), start.returncode)[1] for start in starts] == [0, 0]


def test_records_of_an_earlier_release_are_upgraded_and_keep_their_rows(url, monkeypatch):
    upgrade = alembic.command.upgrade
    with monkeypatch.context() as patch:
        patch.setattr("alembic.command.upgrade", lambda config, _: upgrade(config, revisions()[0]))
        with open_records(url).begin() as connection:
            batch = batches.record(connection, Batch("sales", "sales.csv", State.LOADED))
            assert not inspect(connection).has_table("runs")
    with open_records(url).connect() as connection:
        assert (batches.ledger(connection), all_runs(connection)) == ([batch], [])
