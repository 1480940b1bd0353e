from datetime import date, timedelta

import numpy as np
import pandas as pd

from forestock.monitoring.rules import run_trouble, shortages, unmatched_approvals
from forestock.records.runs import RunRecord
from forestock.records.schema import now


def run(number, **fields):
    return RunRecord(date(2024, 1, number), [], "", "", "", {}, id=number, **fields)


def keys(*runs, hours_later=0):
    moment = now() + timedelta(hours=hours_later)
    return [finding.key for finding in run_trouble(runs, moment, timedelta(hours=26))]


def test_failures_in_a_row_are_one_alert_and_a_failure_after_a_success_is_another():
    first, second = run(1, error="disk full"), run(2, error="disk full")
    assert keys(first) == keys(first, second) != []
    mended = run(3, published_at=now())
    assert keys(first, second, mended) == []
    assert keys(first, second, mended, run(4, error="disk full")) not in ([], keys(first))


def test_a_run_that_was_killed_is_missing_a_day_later_but_a_new_workspace_is_not():
    assert keys(run(1), hours_later=1) == keys(hours_later=99) == []
    assert keys(run(1), hours_later=27) == ["missing after 0"]


def test_a_shortage_names_its_item_where_it_has_a_description():
    risks = pd.DataFrame({"sku": ["7", "8"], "description": ["Jug", np.nan]}).assign(
        location="main", at_risk=True, reason="None in stock.", action="Buy 3."
    )
    risks[["money_short", "units_short", "expected_demand", "window_days"]] = 3
    titles = [finding.title for finding in shortages(risks)]
    assert titles == ["7 (Jug) at main: None in stock.", "8 at main: None in stock."]


def test_an_approval_with_no_known_cost_is_still_an_alert():
    approval = {"id": 4, "sku": "bolt", "location": "main", "quantity": 1200.0, "cost": np.nan}
    approval |= {"approved_on": pd.Timestamp("2024-01-02"), "author": "buyer"}
    (finding,) = unmatched_approvals(pd.DataFrame([approval]))
    assert finding.money is None
    assert finding.title.startswith("bolt at main: 1,200 approved by buyer on 2024-01-02")
