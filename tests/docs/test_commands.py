"""The commands of the README and the guides, run as they are written, on a simulated business.

The demo and the servers are only parsed here, since each has a test of its own.
"""

import io
import shutil
from contextlib import chdir
from datetime import date
from itertools import pairwise
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from support.commands import every_command, forestock
from support.manual import fenced, shell_commands

from forestock.pipeline.demo_business import simulate_business

NEXT_DAY = date(2026, 7, 1)
FROM_FILES = ("forecast", "plan", "backtest", "replay")
SERVERS = ("demo", "up")
WRITES = ("--output", "--report")


def write_exports(folder):
    tables = simulate_business(items=5, days=120, last_day=NEXT_DAY)
    sales, stock = tables["sales"], tables["inventory"]
    is_next = sales["date"] == pd.Timestamp(NEXT_DAY)
    tables["sales"], tables[f"sales-{NEXT_DAY}"] = sales[~is_next], sales[is_next]
    # Low enough that there are alerts to take and orders to approve.
    tables["inventory"] = stock[["sku", "location"]].drop_duplicates().assign(on_hand=2)
    tables["orders"] = tables["orders"].query("received < @NEXT_DAY")
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def run(words):
    """One command, in the current folder. Gives what it said."""
    match words:
        case ["uv", "run", "pytest"]:
            pass
        case ["uv", "run", *command]:
            return run(command)
        case ["cp", source, target]:
            shutil.copy(source, target)
        case ["forestock", name, *options] if name in SERVERS:
            every_command()[name,].make_context(name, options)
        case ["forestock", *arguments]:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("sys.stdin", io.StringIO("a long password\n"))
                patch.setenv("FORESTOCK_SCHEDULE__SETTLE_SECONDS", "0")
                code, said = forestock(*arguments)
            assert code == 0, f"{words}: {said}"
            for option, value in pairwise(arguments):
                assert option not in WRITES or "." not in value or Path(value).stat().st_size
            return said
        case _:
            pytest.fail(f"There is no way to run {words}.")
    return ""


def follow(page, exports, folder):
    """Run a page's commands from top to bottom. Gives all that they said."""
    said = []
    for words in (words for block in fenced(page, "sh") for words in shell_commands(block)):
        if words[0] == "cd":
            folder = folder / words[1]
            continue
        with chdir(exports if words[1] in FROM_FILES else folder):
            said.append(run(words))
    return "".join(said)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    write_exports(folder := tmp_path_factory.mktemp("exports"))
    return folder


@pytest.fixture(scope="module")
def readme(exports):
    return follow("README.md", exports, exports)


@pytest.fixture(scope="module")
def operator(exports, readme):
    return follow("docs/operator.md", exports, exports / "shop")


def test_the_readme_ends_with_a_published_run(readme):
    assert "Published run 1, as of 2026-07-01" in readme


def test_the_operator_takes_a_further_day_and_promotes_a_model(operator):
    assert "as of 2026-07-02" in operator
    assert "The demand model version 2 is the champion now" in operator
    assert "The demand model version 1 is the champion again" in operator


def test_the_planner_takes_an_alert_and_approves_an_order(exports, operator):
    said = follow("docs/planner.md", exports, exports / "shop")
    assert "Acknowledged 1" in said
    order = pd.read_excel(exports / "shop/order.xlsx", engine="calamine")
    assert set(order["supplier"]) == {"Garden supplier"}
    assert (order["quantity"] > 0).all()


def test_the_python_examples_give_forecasts(exports, readme, monkeypatch):
    monkeypatch.chdir(exports)
    names = {}
    try:
        for example in fenced("docs/api.md", "python"):
            exec(example, names)
            assert names["forecast"]["mean"].sum() > 0
    finally:
        mlflow.set_tracking_uri(None)
