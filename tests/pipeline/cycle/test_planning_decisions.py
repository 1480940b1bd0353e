"""Approvals and overrides, through the command line and the real daily cycle."""

from datetime import timedelta

import pandas as pd
import pytest
from support.workspaces import add
from typer.testing import CliRunner

from forestock.cli.main import app
from forestock.core.errors import InputError
from forestock.pipeline.buying_cycle import overridden_forecast
from forestock.pipeline.cycle import advance, start
from forestock.pipeline.runs import published_run
from forestock.pipeline.stages import Stage
from forestock.records import audit

SERIES = ["sku", "location"]


@pytest.fixture
def command(workspace):
    def run(*arguments):
        arguments = [*map(str, arguments), "--workspace", str(workspace.root)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


def replanned(workspace, as_of=None):
    with workspace.lock():
        run = start(workspace, as_of)
        advance(run, Stage.SCORE)
    return run


def lines_of(run):
    return run.read("orders").set_index(SERIES).sort_index()


def test_a_rerun_never_orders_twice(workspace, command, business, tmp_path):
    first = lines_of(published_run(workspace))
    assert (first["quantity"] > 0).any()
    command("approve", "--all", "--output", tmp_path / "approved.csv")
    with pytest.raises(InputError, match="approved already"):
        command("approve", "--all")
    second = lines_of(replanned(workspace))
    assert not second["quantity"].any()
    assert second["on_order"].equals(first["on_order"] + first["quantity"])

    approved = pd.read_csv(tmp_path / "approved.csv", parse_dates=["due"])
    assert approved["description"].isin(business["items"]["description"]).all()
    placed = approved[[*SERIES, "supplier", "quantity", "due"]].assign(order_id="ERP-1").iloc[1:]
    add(workspace, "orders", pd.concat([business["orders"], placed]))
    run = replanned(workspace)
    assert lines_of(run)["on_order"].equals(second["on_order"])
    unplaced = approved["id"][0]
    assert command("decisions").startswith(f"Approval {unplaced}: ")
    assert run.read("approvals")["id"].tolist() == [unplaced]
    assert run.read("unmatched_approvals").empty

    later = replanned(workspace, run.as_of + timedelta(days=8))
    assert later.read("unmatched_approvals")["id"].tolist() == [unplaced]


def test_an_override_changes_every_plan_until_it_is_withdrawn(workspace, command):
    before = lines_of(published_run(workspace))
    sku = before["expected_demand"].idxmax()[0]
    command("override", sku, "--factor", 3, "--until", "2026-12-31", "--reason", "A tender")
    run = replanned(workspace)
    after = lines_of(run)
    assert after.loc[sku, "need"].sum() > before.loc[sku, "need"].sum()
    assert after.drop(sku)["need"].equals(before.drop(sku)["need"])
    assert overridden_forecast(run).mean.sum() > run.forecast.mean.sum()

    command("withdraw", "override", 1)
    assert lines_of(replanned(workspace))["need"].equals(before["need"])


def test_what_is_exported_and_approved_follows_an_override_at_once(workspace, command, tmp_path):
    def exported(*options):
        command("export", "orders", "--output", tmp_path / "orders.csv", *options)
        return pd.read_csv(tmp_path / "orders.csv", index_col="sku").loc[
            [sku], ["quantity", "approved"]
        ]

    sku = lines_of(published_run(workspace))["quantity"].idxmax()[0]
    before = exported().sum()
    command("override", sku, "--factor", 3, "--until", "2026-12-31", "--reason", "A tender")
    after = exported().sum()
    assert after["quantity"] > before["quantity"]
    command("approve", sku)
    assert exported().sum().tolist() == [0, after["quantity"]]
    assert exported("--run", 1).sum().equals(before)
    with workspace.records.connect() as connection:
        assert {entry.action for entry in audit.trail(connection)[0]} == {"override", "approve"}


def test_an_override_without_an_end_is_refused_before_it_can_stop_every_run(command):
    with pytest.raises(InputError, match="day on which the override ends"):
        command("override", "--location=north", "--factor=2", "--until=9999-12-31", "--reason=x")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nothing --factor 2", 'No item in the forecast has sku "nothing"'),
        ("--group colour=red --factor 2", 'There is no column "colour"'),
        ("--factor 2", "Name the item"),
        ("A --factor nan", "The factor must be"),
        ("A --factor 2 --quantity 5", "either a factor or a quantity"),
        ("A --factor 2 --from 2027-02-01", "would end on 2026-12-31"),
    ],
)
def test_a_mistaken_override_is_refused(command, arguments, message):
    with pytest.raises(InputError, match=message):
        command("override", *arguments.split(), "--until", "2026-12-31", "--reason", "test")
    assert command("decisions") == "No decision is in force.\n"
