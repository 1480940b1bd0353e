import io
import time
from datetime import timedelta
from typing import get_args

import pandas as pd
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance
from support import shop
from support.web import serving, with_token
from support.workspaces import add, make_workspace

from forestock.pipeline.cycle import advance, start
from forestock.pipeline.exporting import result_table
from forestock.pipeline.replanning import CurrentPlan
from forestock.pipeline.stages import Stage
from forestock.planning.lines import ACTIONS
from forestock.serving.web.api.plan import Action
from forestock.serving.web.app import create_app
from forestock.serving.web.changes import Changes, ReceivedFile

KEYS = ["sku", "location"]
EXAMPLES = 8


@pytest.fixture
def api(app):
    client = with_token(app)
    client.base_url = client.base_url.join("/api/v1/")
    return client


def everything(api, path, **params):
    rows, offset = [], 0
    while offset is not None:
        page = api.get(path, params=params | {"limit": 7, "offset": offset}).json()
        rows, offset = rows + page["items"], page["next_offset"]
    assert len(rows) == page["total"]
    return rows


def first_buy(api):
    line = api.get("suggestions", params={"action": "buy"}).json()["items"][0]
    return line, {key: line[key] for key in KEYS}


def override(api, selection, **change):
    body = {"selection": selection, "expires": "2026-12-31", "reason": "A fair"} | change
    return api.post("overrides", json=body)


def publish(workspace):
    run = start(workspace)
    advance(run, Stage.SCORE)
    return run


def test_pages_add_up_to_the_exports(api, workspace):
    exported = result_table(workspace, "forecasts")
    forecasts = everything(api, "forecasts")
    assert [mean for each in forecasts for mean in each["mean"]] == exported["mean"].tolist()
    assert [q for each in forecasts for q in each["quantiles"]["0.9"]] == exported["q0.9"].tolist()
    assert forecasts[0]["dates"] == exported["date"][:28].astype(str).tolist()

    columns = [*KEYS, "probability", "reason"]
    risks = pd.DataFrame(everything(api, "risks"))
    pd.testing.assert_frame_equal(risks[columns], result_table(workspace, "risks")[columns])
    assert len(everything(api, "risks", at_risk=True)) == risks["at_risk"].sum() > 0
    orders = result_table(workspace, "orders").query("action != 'none'")
    suggested = pd.DataFrame(everything(api, "suggestions"))
    assert set(suggested[[*KEYS, "quantity"]].itertuples(index=False)) == set(
        orders[[*KEYS, "quantity"]].itertuples(index=False)
    )


def test_series_are_found_by_words_and_labels(api, desk):
    first = everything(api, "series")[0]
    labels = first["labels"]
    words = " ".join(labels["description"].upper().replace(",", "").split()[::-1])
    assert first in everything(api, "series", q=words)
    found = everything(api, "series", label=[f"abc={labels['abc']}", "location=north"])
    assert {(each["location"], each["labels"]["abc"]) for each in found} == {
        ("north", labels["abc"])
    }
    assert everything(api, "series", q=".*") == []
    assert "category" in api.get("series", params={"label": "colour=red"}).json()["detail"]
    assert "Name a location" in api.get("history", params={"sku": first["sku"]}).json()["detail"]
    assert api.get("history", params={"sku": "nothing"}).status_code == 404

    view = desk.view
    sold = view.tables.sales.query("date > '2026-06-02' and in_stock").groupby("location")
    totals = view.totals("location").set_index("location")
    assert totals["sold"].to_dict() == pytest.approx(sold["quantity"].sum().to_dict(), rel=0.02)
    assert view.trend(view.search())["forecast"].sum() == pytest.approx(totals["forecast"].sum())


def test_an_override_changes_the_suggestion_at_once_and_that_is_what_is_approved(api):
    before, series = first_buy(api)
    seen = api.get("run").json()["version"]
    assert override(api, series, factor=4).json()["series"] == 1
    after = api.get("suggestions", params=series).json()["items"][0]
    forecast = api.get("forecasts", params=series).json()["items"][0]
    assert after["quantity"] > before["quantity"]
    assert forecast["mean"] == pytest.approx([4 * m for m in forecast["model_mean"]], abs=1e-4)

    line = {"skus": [series["sku"]], "location": series["location"]}
    assert api.post("approvals", json=line | {"version": seen}).status_code == 409
    [approval] = api.post("approvals", json=line).json()
    assert approval["quantity"] == approval["suggested"] == after["quantity"]
    now = api.get("suggestions", params=series).json()["items"][0]
    assert (now["quantity"], now["approved"]) == (0, after["quantity"])
    assert api.post("approvals", json=line).status_code == 400
    order = pd.read_csv(io.BytesIO(api.get("order").content))
    assert order[["sku", "quantity"]].to_numpy().tolist() == [[series["sku"], after["quantity"]]]

    assert api.delete(f"approvals/{approval['id']}").status_code == 204
    assert api.delete("overrides/1").status_code == 204
    assert api.delete("overrides/1").status_code == 404
    assert api.get("suggestions", params=series).json()["items"] == [before]
    trail = [(entry["author"], entry["action"]) for entry in everything(api, "audit")]
    actions = ["withdraw", "withdraw", "approve", "override"]
    assert trail[:4] == [("token:erp", action) for action in actions]


def test_an_edited_quantity_is_priced_at_the_tier_that_it_reaches(api, desk):
    tiers = desk.view.tables.price_tiers
    tier = tiers[tiers["price_group"].isna()].nlargest(1, "minimum_quantity").iloc[0]
    for location, short in (("north", 0), ("centre", 1)):
        line = {"skus": [tier.sku], "location": location, "quantity": tier.minimum_quantity - short}
        [approval] = api.post("approvals", json=line).json()
        price = round(approval["cost"] / approval["quantity"], 3)
        assert price > tier.unit_price if short else price == tier.unit_price


def test_the_classifiers_risk_stands_until_a_decision_moves_the_projection(api, desk):
    risks = desk.view.run.read("risks")
    risks.loc[0, ["source", "probability"]] = "classifier", 0.4321
    desk.view.run.write("risks", risks)
    series = risks.loc[0, KEYS].to_dict()

    def probability():
        return api.get("risks", params=series).json()["items"][0]["probability"]

    override(api, series, factor=2, starts="2026-12-01")
    assert probability() == 0.4321
    override(api, series, factor=0)
    assert probability() == 0


def test_weekly_sales_alone_are_served(tmp_path):
    settings = {"forecast": {"model": "moving-average"}}
    publish(workspace := make_workspace(tmp_path, settings, sales=shop.sales(0, 280, step=7)))
    app = create_app(workspace)
    app.state.desk.refresh()
    api, series = with_token(app), {"sku": "001", "location": "north"}
    api.base_url = api.base_url.join("/api/v1/")
    before = api.get("suggestions", params=series).json()["items"][0]["quantity"]
    assert override(api, series, factor=2).status_code == 201
    assert api.get("suggestions", params=series).json()["items"][0]["quantity"] > before
    assert everything(api, "risks") == []
    assert api.get("forecasts").json()["items"][0]["frequency"] == "weekly"
    assert api.get("what-if", params=series | {"on_hand": 999}).json()["scenario"]["quantity"] == 0
    assert "prices table" in api.get("what-if", params=series | {"price": 2}).json()["detail"]


@pytest.mark.parametrize(
    "change",
    [
        {"quantity": 1e12, "expires": "2026-07-01"},
        {"quantity": 1e-300, "starts": "0001-01-01", "expires": "9999-12-30"},
        {"factor": 0},
        {"factor": 1000},
    ],
)
def test_the_widest_overrides_still_give_a_plan(api, change):
    _, series = first_buy(api)
    assert override(api, series, **change).status_code == 201
    for path in ("forecasts", "risks", "suggestions", "what-if"):
        assert api.get(path, params=series).status_code == 200


def test_the_api_knows_every_action_that_a_plan_can_name():
    assert list(get_args(Action)) == ACTIONS


def test_nothing_is_approved_by_leaving_a_field_out_or_mistyping_it(api):
    assert api.post("approvals", json={}).status_code == 400
    assert api.post("approvals", json={"sku": "x", "location": "north"}).status_code == 422
    assert everything(api, "approvals") == []


def test_the_live_plan_is_what_the_next_run_gives(api, desk, workspace):
    line, series = first_buy(api)
    override(api, {"category": desk.view.groups["category"][0]}, factor=2.5)
    api.post("approvals", json={"supplier": line["supplier"]})
    override(api, series, quantity=5000)
    stored = desk.view.run.read("orders")
    exported = {name: result_table(workspace, name) for name in ("forecasts", "risks", "orders")}
    live, restarted = desk.view.plan, CurrentPlan.of(desk.view.run)

    run = publish(workspace)
    assert not run.read("orders").equals(stored)
    for name, table in exported.items():
        ours, theirs = (
            t.replace({None: float("nan")}) for t in (table, result_table(workspace, name))
        )
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, atol=1e-3)
    assert exported["orders"]["approved"].sum() == desk.view.order()["quantity"].sum() > 0
    for plan in (live, restarted):
        for name in ("orders", "risks"):
            ours, theirs = (
                frame.sort_values(KEYS, ignore_index=True).replace({None: float("nan")})
                for frame in (getattr(plan, name), run.read(name))
            )
            pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


def test_a_new_run_is_served_without_a_restart_and_earlier_forecasts_are_kept(app, api, workspace):
    old = app.state.desk.view
    sales = old.tables.sales.query("date == '2026-06-23'")
    with serving(app):
        add(workspace, "sales", sales.assign(date=sales["date"] + timedelta(days=8)))
        run = publish(workspace)
        deadline = time.monotonic() + 120
        while api.get("run").json()["run"] != run.id and time.monotonic() < deadline:
            time.sleep(0.1)
    view = app.state.desk.view
    assert (view.run.id, view.as_of) == (run.id, old.as_of + timedelta(days=1))
    [past] = view.item(4).past_forecasts().itertuples()
    assert past.mean == old.item(4).forecast()["mean"][0]
    assert past.actual == view.item(4).history()["quantity"].iloc[-1]


def test_a_run_that_cannot_be_read_leaves_the_earlier_one_served(app, api, desk, workspace):
    override(api, {"location": "north"}, factor=2)
    publish(workspace).forecast_file.write_bytes(b"damaged")
    with desk.following():
        assert api.get("run").json()["run"] == 1
        assert api.get("http://127.0.0.1/health").json() == {"status": "degraded"}


def test_projected_stock_is_stock_plus_receipts_less_the_forecast(desk):
    view = desk.view
    ample = view.risks.query("probability < 0.001 and on_order > 0").index[0]
    item = view.item(ample)
    stock, receipts = item.projected_stock(7), item.receipts()
    coming = stock["received"].cumsum() - item.forecast(7)["mean"].cumsum()
    assert stock["expected"].tolist() == pytest.approx(item.line["on_hand"] + coming, abs=0.01)
    assert (stock["low"] <= stock["high"]).all()
    assert receipts["quantity"].sum() == item.line["on_order"]


def test_alerts_are_filtered_acknowledged_and_snoozed(api):
    found = everything(api, "alerts", kind="shortage")
    assert [each["money"] for each in found] == sorted((a["money"] for a in found), reverse=True)
    top = found[0]
    taken = api.post(f"alerts/{top['id']}/acknowledge", json={"note": "Called"}).json()
    assert (taken["state"], taken["history"][-1]["author"]) == ("acknowledged", "token:erp")
    assert api.post(f"alerts/{top['id']}/snooze", json={"days": 2}).json()["state"] == "snoozed"
    assert [a["id"] for a in everything(api, "alerts", state="snoozed", q=top["sku"])] == [
        top["id"]
    ]
    assert everything(api, "alerts", q="%%%_") == everything(api, "alerts", state="resolved") == []
    assert api.get("alerts/9999").status_code == 404


def test_an_upload_is_loaded_or_refused_with_what_was_understood(desk):
    changes = Changes(desk, "pat")
    file = ReceivedFile("../../[x]*.csv", io.BytesIO(b"Store,region\nnorth,hills\n"))
    good = changes.upload("locations", file)
    assert not file.path.exists()
    assert (good.batch.state, good.batch.source) == ("loaded", "_x__.csv")
    assert any("Store" in note for note in good.notes)
    bad = changes.upload("sales", ReceivedFile("sales.csv", io.BytesIO(b"a,b\n1,2\n")))
    assert bad.batch.state == "refused"
    assert "sales.csv" in bad.batch.reason


def test_metrics_count_by_route_and_describe_the_run(api, desk):
    api.get("alerts/1"), api.get("alerts/2")
    families = text_string_to_metric_families(api.get("http://127.0.0.1/metrics").text)
    samples = {(s.name, s.labels.get("route")): s.value for f in families for s in f.samples}
    assert samples["forestock_request_seconds_count", "/api/v1/alerts/{id}"] == 2
    assert samples["forestock_series_at_risk", None] == desk.view.risks["at_risk"].sum()


def test_before_the_first_run_the_api_says_what_to_do(tmp_path):
    app = create_app(make_workspace(tmp_path))
    app.state.desk.refresh()
    api = with_token(app)
    answer = api.get("/api/v1/forecasts")
    assert (answer.status_code, "forestock run" in answer.text) == (503, True)
    assert api.get("/metrics").status_code == api.get("/health").status_code == 200


def test_schemathesis_finds_no_server_error(app, desk):
    schema = schemathesis.openapi.from_dict(app.openapi())
    headers = {"Authorization": f"Bearer {desk.accounts.add_token('fuzz', read_only=False)}"}
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    series, statuses = desk.view.labels.loc[0, KEYS].to_dict(), set()

    def fuzz(operation, mode, url):
        @given(operation.as_strategy(generation_mode=mode))
        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        def call(case):
            # Made-up items are all unknown, which would leave the code behind the look-up untried.
            if operation.path.endswith(("what-if", "history")):
                case.query = {**case.query, **series}
            if isinstance(case.body, dict) and "selection" in case.body:
                case.body |= {"selection": series}
            answer = case.call_and_validate(base_url=url, headers=headers, checks=checks)
            statuses.add(answer.status_code)

        call()

    with serving(app) as url:
        for operation in (result.ok() for result in schema.get_all_operations()):
            fuzz(operation, schemathesis.GenerationMode.POSITIVE, url)
            if list(operation.iter_parameters()) or operation.body:
                fuzz(operation, schemathesis.GenerationMode.NEGATIVE, url)
    assert {200, 400, 404, 422} <= statuses
