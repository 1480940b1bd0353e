import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.buying import at_main, forecast_of, on, risk_of, situation_of, table

from forestock.planning.risk import project_risks, ranked, risk_table

STEADY = {"A": 20}


def test_a_risk_says_what_runs_out_when_and_what_to_do():
    risk = risk_of(
        STEADY,
        {"lead_time_days": 14},
        items=table(sku="A", unit_cost=2),
        inventory=at_main(on_hand=50),
        orders=at_main(order_id="PO-1182", quantity=500, due=12),
    )
    assert risk.at_risk
    assert (risk.run_out_date, risk.next_receipt_date) == (on(2), on(12))
    assert (risk.units_short, risk.money_short) == pytest.approx((190, 380))
    assert risk.reason == "50 in stock, about 240 will sell before PO-1182 arrives on 14 March."
    assert risk.action == "Expedite PO-1182: it is needed by 4 March."


def test_with_no_order_the_action_is_to_buy():
    risk = risk_of(STEADY, inventory=at_main(on_hand=50), items=table(sku="A", supplier="Acme"))
    assert risk.action == "Buy more from Acme today, to arrive on 9 March."


def test_a_shortage_that_the_next_order_prevents_is_no_risk():
    risk = risk_of(STEADY, inventory=at_main(on_hand=200))
    assert (risk.probability, risk.action) == (0, "Nothing to do.")


def test_unknown_stock_raises_no_alarm():
    assert not risk_of(STEADY).at_risk


def test_the_probability_is_that_of_the_demand_distribution():
    risk = risk_of(forecast_of({"A": 1}, noise=1), inventory=at_main(on_hand=9))
    assert risk.probability == pytest.approx(stats.poisson.sf(9, 8), abs=0.01)


def test_several_receipts_agree_with_a_simulation():
    due = {5: 16, 10: 15, 15: 17}
    orders = at_main(*({"order_id": str(d), "due": d, "quantity": q} for d, q in due.items()))
    risk = risk_of(
        forecast_of({"A": 3}, noise=1, level=0.02),
        {"lead_time_days": 19},
        inventory=at_main(on_hand=18),
        orders=orders,
    )
    rng = np.random.default_rng(0)
    demand = rng.poisson(3 * rng.gamma(50, 0.02, (40_000, 1)), (40_000, 20)).cumsum(axis=1)
    supply = 18 + np.cumsum([due.get(day, 0) for day in range(20)])
    short = (demand - supply).max(axis=1).clip(0)
    assert risk.probability == pytest.approx((short > 0).mean(), abs=0.03)
    assert risk.units_short == pytest.approx(short.mean(), rel=0.15)


def late_supplier(*delays):
    rows = [{"order_id": f"R{n}", "received": -90 + delay} for n, delay in enumerate(delays)]
    return at_main(*rows, sku="other", supplier="Acme", quantity=1, due=-90)


def test_a_suppliers_lateness_is_a_risk():
    order = at_main(order_id="PO-1", supplier="Acme", quantity=500, due=4)
    tables = {"inventory": at_main(on_hand=110), "orders": order}
    assert risk_of(STEADY, **tables).probability == 0
    tables["orders"] = pd.concat([late_supplier(*[0] * 7, *[6] * 3), order], ignore_index=True)
    risk = risk_of(STEADY, **tables)
    assert risk.probability == pytest.approx(0.3, abs=0.05)
    assert risk.run_out_date == on(5)
    assert "It is due on 6 March, but deliveries are often late." in risk.reason


def test_an_overdue_order_is_not_assumed_to_come_today():
    order = at_main(order_id="PO-1", supplier="Acme", quantity=500, due=-2)
    orders = pd.concat([late_supplier(0, 0, 0, 0, 6), order], ignore_index=True)
    risk = risk_of(STEADY, inventory=at_main(on_hand=30), orders=orders)
    assert risk.at_risk
    assert risk.next_receipt_date == on(4)


def test_expiry_and_customer_orders_take_stock():
    assert risk_of(STEADY, inventory=at_main(on_hand=900, expires=3)).run_out_date == on(4)
    firm = at_main(quantity=1000, due=5)
    risk = risk_of(STEADY, inventory=at_main(on_hand=900), customer_orders=firm)
    assert (risk.run_out_date, risk.units_short) == (on(5), pytest.approx(100))


def test_ranking_falls_back_to_units():
    situation = situation_of(
        {"few": 20, "many": 90, "dear": 20},
        items=table(sku="dear", unit_cost=0.5),
        inventory=at_main(sku="few", on_hand=0),
    )
    risks = ranked(risk_table(situation, project_risks(situation)))
    assert risks["sku"].tolist() == ["dear", "many", "few"]
    assert risks["value_basis"].tolist() == ["unit_cost", "units", "units"]
