from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import forestock
from forestock.cli.main import app
from forestock.pipeline.buying import planning_settings
from forestock.pipeline.demo_business import simulate_business
from forestock.pipeline.inputs import load
from forestock.pipeline.replaying import compare, play, policies, stage_for
from forestock.pipeline.replaying_foresight import Foresight
from forestock.planning.simulation.accounts import Accounts
from forestock.planning.simulation.simulator import simulate

QUICK = "moving-average"
DAYS = pd.date_range("2025-01-06", periods=84)
STEADY = pd.DataFrame({"date": DAYS, "sku": "A", "quantity": 10})


@pytest.fixture(scope="module")
def business():
    return simulate_business(items=8, days=140)


def staged(tables, days=28, **settings):
    settings = planning_settings(**settings)
    stage = stage_for(load(**tables), settings, days)
    return stage, policies(Foresight(stage, settings, QUICK), 28)


def orders_of(tables):
    stage, contenders = staged(tables)
    return stage, {name: play(stage, policy, name).orders for name, policy in contenders.items()}


def test_policies_order_whole_packs_from_what_was_known_then(business):
    stage, orders = orders_of(business)
    cut, sales, items = pd.Timestamp(stage.date_of(14)), business["sales"], business["items"]
    real = business["orders"]
    other = business | {
        "sales": sales.assign(quantity=sales["quantity"].where(sales["date"] < cut, 90)),
        "items": items.assign(discontinued=items["discontinued"].fillna(cut)),
        "orders": real.assign(quantity=real["quantity"].where(real["ordered"] < cut, 999)),
    }
    _, other_orders = orders_of(other)
    assert len(orders) == 5
    for name, placed in orders.items():
        own = placed.query("placed >= 0")
        assert (own["quantity"] % stage.terms.pack_size[own["series"]] == 0).all()
        assert (own["quantity"] >= stage.terms.minimum_order[own["series"]]).all()
        early = [each.query("0 <= placed <= 14") for each in (placed, other_orders[name])]
        assert len(early[0])
        pd.testing.assert_frame_equal(*early)
        assert not placed.equals(other_orders[name])


@pytest.mark.parametrize("counts", ["all", "latest"])
def test_real_orders_lead_to_the_real_stock(business, counts):
    inventory = business["inventory"]
    latest = inventory[inventory["date"] == inventory["date"].max()]
    sales = business["sales"].drop(columns="in_stock")
    given = {"sales": sales, "inventory": inventory if counts == "all" else latest}
    stage, _ = staged(business | given, days=31)
    closing = stage.history.series.assign(replayed=play(stage, None, "").on_hand[-1]).merge(latest)
    lasting = closing[closing["sku"].isin(["SIM-1001", "SIM-1002", "SIM-1006"])]
    assert lasting["replayed"].tolist() == lasting["on_hand"].tolist()


def test_stock_outs_count_against_the_real_orders(business):
    stage, _ = staged(business, days=70)
    assert 0.9 < compare(stage, {}).table["fill_rate"].item() < 0.999


def test_accounts_by_hand():
    items = pd.DataFrame({"sku": ["A"], "lead_time_days": 7, "unit_cost": 2, "order_cost": 5})
    stage, _ = staged(
        {
            "sales": STEADY,
            "items": items.assign(holding_cost_per_year=3.65, shortage_cost=1),
            "inventory": pd.DataFrame({"sku": ["A"], "on_hand": 50, "date": DAYS[-11]}),
            "price_tiers": pd.DataFrame({"sku": ["A"], "minimum_quantity": 100, "unit_price": 1.5}),
        },
        days=10,
    )
    outcome = simulate(stage.world, lambda stock: np.array([100.0]), [0])
    totals = Accounts(stage).totals(outcome, baseline_price=np.array([2.0]))
    costs = {
        "purchases": 100 * 1.5,
        "ordering": 5,
        "holding": 0.01 * (40 + 30 + 20 + 10 + 90 + 80 + 70),
        "shortage": 20,
        "opening_stock": 50 * 2,
        "unmet_demand": 20 * 2,
        "leftover_credit": -70 * 2,
    }
    assert totals[list(costs)].to_dict() == pytest.approx(costs)
    assert (totals["cost"], totals["fill_rate"]) == pytest.approx((sum(costs.values()), 0.8))

    assert Accounts(stage).totals(simulate(stage.world), np.array([2.0]))["purchases"] == 0

    ending = replace(stage, world=replace(stage.world, obsolete_from=12))
    assert Accounts(ending).totals(outcome, np.array([2.0]))["leftover_credit"] == -20 * 2


def test_an_article_is_replayed_as_its_components():
    parts = pd.DataFrame({"sku": "A", "component": ["bolt", "frame"], "quantity": [4, 1]})
    stock = pd.DataFrame({"sku": ["A", "bolt"], "on_hand": [10, 5], "date": DAYS[-29]})
    stage, _ = staged({"sales": STEADY, "components": parts, "inventory": stock})
    assert stage.history.series["sku"].tolist() == ["bolt", "frame"]
    assert stage.world.demand.sum(axis=0).tolist() == [1120, 280]
    assert stage.world.lots.groupby("series")["quantity"].sum().tolist() == [45, 10]


def test_a_monthly_business_is_reviewed_each_month_in_whole_units():
    months = pd.date_range("2024-01-01", periods=12, freq="MS")
    stage, _ = staged({"sales": pd.DataFrame({"date": months, "sku": "A", "quantity": 7})}, 92)
    assert stage.review_days.tolist() == [0, 31, 61]
    assert set(stage.world.demand.ravel()) == {0, 1}
    assert stage.world.demand.sum() == 21


def test_the_command_needs_only_sales_and_writes_a_table_and_charts(tmp_path):
    sales, table, page = (tmp_path / name for name in ("sales.csv", "table.csv", "page.html"))
    STEADY.to_csv(sales, index=False)
    arguments = [sales, "--model", QUICK, "--output", table, "--report", page]
    result = CliRunner().invoke(app, ["replay", *map(str, arguments)], catch_exceptions=False)
    rows = pd.read_csv(table)
    assert rows["policy"].tolist() == ["min/max", "weeks of cover", "forestock"]
    assert rows["fill_rate"].tolist() == [1, 1, 1]
    assert rows["cost"].idxmin() == 2
    assert "weeks of cover" in result.stdout
    assert page.read_text().count('<div id="plot-') == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"days": 900}, "Cannot replay 900 days"), ({"cover_days": -1}, "days of cover")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(forestock.ForestockError, match=message):
        forestock.replay(STEADY, **options)


def test_a_plan_that_needs_47_buys_50_with_default_settings():
    def planned(on_hand, **more):
        items = pd.DataFrame({"sku": ["A"], "unit_cost": 1.0, "lead_time_days": 0})
        stock = pd.DataFrame({"sku": ["A"], "on_hand": on_hand})
        return forestock.plan(STEADY, items=items, inventory=stock, **more).iloc[0]

    tiers = pd.DataFrame({"sku": "A", "minimum_quantity": [1, 50], "unit_price": [1.0, 0.9]})
    line = planned(planned(0)["need"] - 47, price_tiers=tiers)
    assert line[["need", "quantity", "unit_price", "cost"]].tolist() == [47, 50, 0.9, 45]


def test_a_replay_forecasts_with_the_parameters_that_the_settings_give_its_model(monkeypatch):
    monkeypatch.setenv(
        "FORESTOCK_FORECAST", '{"model": "moving-average", "parameters": {"window": 1}}'
    )
    rising, settings = STEADY.assign(quantity=np.arange(len(DAYS)) + 1), planning_settings()
    stage = stage_for(load(rising), settings, 28)
    assert Foresight(stage, settings).forecast(stage.origin).mean[0, 0] == pytest.approx(
        stage.origin
    )
