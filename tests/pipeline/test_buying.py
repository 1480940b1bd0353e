import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import forestock
from forestock.cli.main import app
from forestock.core.errors import InputError


@pytest.fixture(scope="module")
def sales():
    """Two items that sell about 10 a day."""
    days = pd.date_range("2025-01-01", periods=150)
    frame = pd.MultiIndex.from_product([days, ["007", "7"]], names=["date", "sku"]).to_frame(False)
    return frame.assign(quantity=np.random.default_rng(0).poisson(10, len(frame)))


def test_day_one_needs_only_sales_and_a_stock_list(sales, tmp_path):
    sales.to_csv(tmp_path / "sales.csv", index=False)
    (tmp_path / "stock.csv").write_text("sku,on_hand\n007,100\n7,400\nidle,5\n")
    arguments = ["plan", tmp_path / "sales.csv", "--inventory", tmp_path / "stock.csv"]
    arguments += ["--lead-time-days", 10, "--output", tmp_path / "plan.csv"]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    lines = pd.read_csv(tmp_path / "plan.csv", dtype={"sku": str}, index_col="sku")
    assert 70 < lines["quantity"]["007"] < 130
    assert lines["quantity"][["7", "idle"]].tolist() == [0, 0]
    assert lines["arrives"]["007"] == "2025-06-10"
    assert lines["defaults"]["007"] == "lead_time_days, service_level"


def test_an_item_is_named_by_the_items_table_or_else_by_most_of_its_sales(sales):
    named = sales.assign(Description=sales["sku"].map({"007": "Mug", "7": "Jug"}))
    named.loc[named.index[-2:], "Description"] = ["damaged", None]
    assert sorted(forestock.plan(named)["description"]) == ["Jug", "Mug"]
    items = pd.DataFrame({"sku": ["007", "7"], "description": [None, "Water jug"]})
    assert sorted(forestock.plan(named, items=items)["description"]) == ["Mug", "Water jug"]


def test_stock_at_a_location_in_another_letter_case_is_not_bought_again(sales):
    stock = pd.DataFrame({"sku": ["007", "7"], "location": ["North", "NORTH"], "on_hand": 500})
    with pytest.raises(InputError, match='"NORTH" in inventory is "North" in the sales'):
        forestock.plan(sales.assign(location="North"), inventory=stock)


def test_a_slow_supplier_and_a_new_item_are_planned_for(sales, caplog):
    items = pd.DataFrame(
        {"sku": ["007", "new"], "lead_time_days": [112, 14], "launch": [None, "2025-06-16"]}
    )
    lines = forestock.plan(sales, items=items, unmet="backordered").set_index("sku")
    assert lines["expected_demand"]["007"] == pytest.approx(1190, rel=0.1)
    assert lines["quantity"]["new"] > 0
    assert "No stock is known" in caplog.text
    assert lines["reason"]["new"].startswith("Opening order for the launch on 16 June.")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"service_level": 95}, "Cannot use 95 for service_level"),
        ({"review_days": 0}, "Cannot use 0 for review_days"),
        ({"unmet": "gone"}, "'lost' or 'backordered'"),
        ({"as_of": "2025-03-01"}, "Plan as of 2025-05-31 or later"),
    ],
)
def test_a_mistaken_option_is_named(sales, option, message):
    with pytest.raises(InputError, match=message):
        forestock.plan(sales, **option)
