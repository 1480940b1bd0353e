import pytest
from support.commands import forestock
from support.shop import day, sales


@pytest.fixture(autouse=True)
def _in_a_new_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert forestock("init")[0] == 0


def test_load_refuse_and_undo():
    sales(0, 29).rename(columns={"quantity": "Stk"}).to_csv("history.csv", index=False)
    sales(30).assign(quantity=0).to_csv("zeros.csv", index=False)
    assert forestock("ingest", "sales", "history.csv", "--column", "quantity=Stk")[0] == 0

    code, said = forestock("ingest", "sales", "zeros.csv")
    assert (code, "Refused zeros.csv (batch 2)" in said) == (3, True)
    said = forestock("status")[1]
    assert "Refused: batch 2" in said
    assert "Unresolved alerts: 1" in said
    assert forestock("check", "--as-of", str(day(30)))[0] == 3

    assert forestock("ingest", "sales", "zeros.csv", "--force", "--known-at", str(day(31)))[0] == 0
    assert forestock("check", "--as-of", str(day(31)))[0] == 0
    assert f"{day(31)} 00:00" in forestock("status", "--batches")[1]
    assert forestock("ingest", "sales", "other.csv", "--undo")[0] == 1
    assert "Took back batch 3" in forestock("ingest", "--undo")[1]
    assert str(day(29)) in forestock("status")[1]


def test_the_options_of_one_file_are_offered_as_settings_for_the_next(tmp_path):
    for name, rows in {"first.csv": sales(0, 29), "next.csv": sales(30)}.items():
        rows.rename(columns={"quantity": "Stk"}).to_csv(name, index=False)
    said = forestock("ingest", "sales", "first.csv", "--column", "sales.quantity=Stk")[1]
    with (tmp_path / "forestock.toml").open("a") as settings:
        settings.write(said[said.index("[reading]") :])
    assert forestock("ingest", "sales", "next.csv")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["init"], "a workspace already"),
        (["init", "other", "--timezone", "Mars"], "time zone"),
        (["status", "--workspace", "nowhere"], "is not a workspace"),
        (["ingest", "sale", "forestock.toml"], 'no table "sale"'),
        (["ingest", "sales", "missing.csv"], "no file missing.csv"),
        (["ingest", "sales"], "Name a file"),
        (["ingest", "May.csv"], "`forestock ingest sales May.csv`"),
        (["ingest", "sales", "forestock.toml", "--known-at", "today"], "takes a date"),
        (["ingest", "--undo"], "no such batch"),
    ],
)
def test_a_mistake_gets_one_message(arguments, message):
    code, said = forestock(*arguments)
    assert (code, len(said.splitlines())) == (1, 1)
    assert message in said
