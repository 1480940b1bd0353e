"""The dashboard's pages and forms, without a browser."""

import html
import io
import json
import re
from datetime import date, timedelta

import pandas as pd
import pytest
from support.web import signed_in
from support.workspaces import add, make_workspace

from forestock.pipeline.cycle import run_day
from forestock.pipeline.replaying_stored import stored_replay
from forestock.pipeline.training import DemandChoice, train
from forestock.pipeline.workspace import Workspace
from forestock.records import accuracy
from forestock.serving.web.app import create_app
from forestock.serving.web.pages import charts, rendering, wording
from forestock.training.registry.kind import Kind

MARKUP = '<img src=x onerror="alert(1)">'
PAGES = ["/", "/alerts", "/items", "/buy", "/accuracy", "/models", "/data", "/audit"]


def words(answer):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", answer.text)).split())


def links(answer):
    found = re.findall(r'(?:href|data-part)="(/[^"#]*)', answer.text)
    return {html.unescape(each) for each in found if not each.startswith("/reports/")}


def to_order(view):
    return view.suggestions().query("quantity > 0")


def approve(client, view, quantities, **fields):
    lines = {"line": [*quantities], "chosen": [*quantities], "quantity": [*quantities.values()]}
    return client.post("/buy/approve", data=lines | {"version": view.version} | fields)


def override(client, selection, **fields):
    days = {"starts": "2026-07-01", "expires": "2026-07-28"}
    form = {"selection": json.dumps(selection), "way": "percent", "amount": 50, "reason": "Fair"}
    return client.post("/overrides", data=days | form | fields)


def test_every_kind_of_link_leads_to_a_page_that_offers_a_reader_no_change(app):
    reader, waiting, seen = signed_in(app, read_only=True), list(PAGES), set()
    while waiting:
        address = waiting.pop()
        shape = re.sub(r"\d+|(?<=[?&])(sku|location|supplier|f\.\w+)=[^&]*", "", address)
        if shape not in seen and address.count("&") < 2:
            seen.add(shape)
            answer = reader.get(address)
            assert answer.status_code == 200, address
            assert set(re.findall(r'method="post" action="(.*?)"', answer.text)) <= {"/sign-out"}
            waiting += sorted(links(answer))
    assert {"/item/drivers?&", "/item/past?&", "/alerts/", "/data/", "/models/demand/"} <= seen


def test_today_totals_the_plan(client, desk):
    page = words(client.get("/"))
    assert f"Money at risk {desk.view.risks['money_short'].sum():,.0f}" in page
    assert f"To order {desk.view.orders['cost'].sum():,.0f}" in page
    assert "Run succeeded" in page


def test_an_empty_workspace_says_how_to_begin(tmp_path):
    client = signed_in(create_app(Workspace.create(tmp_path)))
    assert "Upload your sales" in client.get("/").text
    for path in PAGES:
        answer = client.get(path)
        assert answer.status_code == 200 or "Nothing has been published" in answer.text, path


def test_weekly_sales_alone_give_every_page_and_claim_no_risk(tmp_path):
    weeks = pd.date_range("2025-01-06", periods=60, freq="7D")
    sales = pd.DataFrame({"date": weeks, "sku": "A/1", "location": "shop", "quantity": 5.0})
    settings = {"forecast": {"model": "moving-average"}, "schedule": {"live": False}}
    client = signed_in(create_app(make_workspace(tmp_path, settings, sales=sales)))
    assert "Upload your stock to see it" in client.post("/run").text
    for path in [*PAGES, "/item?sku=A%2F1", "/item/drivers?sku=A%2F1", "/buy?supplier="]:
        answer = client.get(path)
        assert answer.status_code == 200, path
        assert not re.search(r"\b(nan|None|NaT)\b", words(answer)), path
    assert "Stock is unknown" in answer.text
    assert client.app.state.desk.view.totals("location")["cost"].isna().all()


def test_users_text_stays_text(client, desk):
    items = desk.view.tables.items
    named = {name: MARKUP + items[name] for name in ("description", "supplier", "category")}
    add(desk.workspace, "items", items.assign(**named))
    assert "New data has arrived" in client.get("/").text
    assert "New data has arrived" not in client.post("/run").text
    line = to_order(desk.view).iloc[0]
    answers = [
        override(client, {"sku": line.sku}, reason=MARKUP),
        client.post("/alerts/1/acknowledge", data={"note": MARKUP}),
        *(client.get(path) for path in ("/items", "/buy", "/audit", "/alerts/1")),
        *(client.get(path, params={"q": MARKUP}) for path in ("/items", "/alerts", "/buy")),
        client.get("/item", params={"sku": line.sku, "location": line.location}),
        client.get("/item", params={"sku": MARKUP}),
    ]
    for answer in answers:
        assert "<img src=x" not in answer.text, answer.url
        assert "&lt;img src=x" in answer.text, answer.url
    chart = charts.drivers(pd.DataFrame({"date": [date.today()], f"effect_{MARKUP}": 1}))
    assert "<" not in chart["data"][0]["name"]


def test_an_alert_leaves_the_worklist_once_it_is_snoozed(client):
    referer = {"Referer": "http://127.0.0.1/alerts?kind=shortage"}
    answer = client.post("/alerts/1/snooze", data={"days": 3}, headers=referer)
    assert answer.url == referer["Referer"]
    assert "Snoozed for 3 days" in answer.text
    assert "/alerts/1" not in links(answer) | links(client.get("/"))
    assert "/alerts/1" in links(client.get("/alerts?state=snoozed"))


def test_paging_shows_each_item_once(client, desk, monkeypatch):
    monkeypatch.setattr(rendering, "ROWS", 10)
    pages = [links(client.get("/items", params={"page": page})) for page in (1, 2, 3, 99)]
    shown = [each for page in pages for each in page if each.startswith("/item?")]
    assert len(shown) == len(set(shown)) == len(desk.view.labels)


def test_edited_lines_are_approved_together_or_not_at_all(client, desk):
    view = desk.view
    first, second = map(int, to_order(view).index[:2])
    assert approve(client, view, {first: 5, second: ""}).status_code == 400
    assert approve(client, view, {first: "", second: 5}, chosen=[first]).status_code == 400
    assert approve(client, view, {first: 5}, version="old").status_code == 409
    assert approve(client, view, {10**6: 5}).status_code == 400
    assert client.get("/buy/order.csv").status_code == 400

    assert "Approved 2 lines" in approve(client, view, {first: 5, second: 7}, reference="PO-9").text
    assert approve(client, view, {first: 5}).status_code == 409
    order = pd.read_csv(io.BytesIO(client.get("/buy/order.csv").content))
    assert (sorted(order["quantity"]), set(order["reference"])) == ([5, 7], {"PO-9"})
    assert "Withdraw 7" in client.get("/buy?show=approved").text
    client.post("/withdraw/approval", data={"number": order["id"][0]})
    assert len(desk.view.approvals) == 1


def test_ticked_lines_are_ordered_as_shown_and_no_others(client, desk):
    ticked = to_order(desk.view)["quantity"].iloc[1:].to_dict()
    ticked[min(ticked)] += 1
    approve(client, desk.view, ticked)
    assert desk.view.orders.query("approved > 0")["approved"].to_dict() == ticked


def test_approving_a_supplier_orders_what_its_page_suggested(client, desk):
    supplier, lines = next(iter(to_order(desk.view).groupby("supplier")))
    client.post("/buy/approve-all", data={"supplier": supplier, "version": desk.view.version})
    assert desk.view.order()["quantity"].sum() == lines["quantity"].sum()
    assert "Nothing left to approve" in client.get("/buy", params={"supplier": supplier}).text


def test_approving_all_does_not_take_in_a_line_withdrawn_since_the_page_was_seen(client, desk):
    line = next(to_order(desk.view).itertuples())
    approve(client, desk.view, {line.Index: line.quantity})
    seen = {"supplier": line.supplier, "version": desk.view.version}
    client.post("/withdraw/approval", data={"number": 1})
    assert client.post("/buy/approve-all", data=seen).status_code == 409


def test_a_price_group_approved_together_gets_the_tier_that_an_edit_reaches(client, desk):
    tiers = desk.view.tables.price_tiers.dropna(subset="price_group")
    best = tiers[tiers["minimum_quantity"] == tiers["minimum_quantity"].max()].set_index("sku")
    first, second = desk.view.orders[desk.view.orders["sku"].isin(best.index)].index[:2]
    approve(client, desk.view, {first: 1, second: best["minimum_quantity"].max() - 1})
    order = desk.view.order()
    prices = (order["cost"] / order["quantity"]).tolist()
    assert prices == pytest.approx(best["unit_price"][order["sku"]].tolist())


def test_a_line_shows_what_its_next_price_tier_would_save_and_risk(client, desk):
    tier = {"sku": to_order(desk.view)["sku"].unique(), "minimum_quantity": 90_000.0}
    add(desk.workspace, "price_tiers", pd.DataFrame(tier).assign(unit_price=0.25))
    client.post("/run")
    line = to_order(desk.view).query("next_tier_quantity >= 90_000").iloc[0]
    assert (
        f"{line.next_tier_quantity:,.0f} at 0.25. Saves {line.next_tier_saving:,.0f} if all sell, "
        f"and risks {line.next_tier_risk:,.0f} more"
    ) in words(client.get("/buy"))


def test_an_override_is_a_percentage_or_a_total(client, desk):
    position, selection = 0, desk.view.labels.loc[0, ["sku", "location"]].to_dict()
    model = desk.view.figures["forecast"][position]
    assert override(client, selection, amount=-101).status_code == 400
    override(client, selection, amount=-25)
    assert desk.view.figures["forecast"][position] == pytest.approx(0.75 * model)
    override(client, selection, way="units", amount=90)
    assert desk.view.figures["forecast"][position] == pytest.approx(90)


def test_an_upload_shows_what_was_understood_and_set_aside(client, desk):
    series = desk.view.labels[["sku", "location"]].to_numpy()
    rows = [f"2026-06-{day};{sku};{place};4" for day in range(10, 31) for sku, place in series]
    content = "\n".join(["Date;Item;Store;On hand", *rows, "2026-06-30;X;north;<b>lots</b>"])
    form = {"table": "inventory", "force": "true"}
    answer = client.post("/data", data=form, files={"file": ("stock.csv", content)})
    assert f"Loaded {len(rows)} rows" in answer.text
    assert "What was understood" in answer.text
    assert "&lt;b&gt;lots" in answer.text
    [download] = [each for each in links(answer) if each.endswith(".csv")]
    assert "<b>lots" in client.get(download).text

    refused = client.post("/data", data={"table": "sales"}, files={"file": ("x.csv", "a,b\n1,2")})
    assert "Refused, and nothing was loaded" in refused.text
    assert "1 file refused" in client.get("/").text


def test_accuracy_and_past_forecasts_appear_with_a_later_run(client, desk):
    assert "No forecast has been scored yet" in client.get("/accuracy").text
    workspace, sales = desk.workspace, desk.view.tables.sales
    last = sales[sales["date"] == sales["date"].max()]
    add(workspace, "sales", last.assign(date=last["date"] + timedelta(days=1)))
    run_day(workspace)
    desk.refresh()
    with workspace.records.connect() as connection:
        sums = accuracy.scores(connection, date.min).query("dimension == 'all'")
    error = sums["absolute_error"].sum() / sums["actual"].sum()
    shown = re.search(r"Forecast error ([\d.]+)%", words(client.get("/accuracy?by=location")))
    assert float(shown[1]) == pytest.approx(100 * error, abs=0.06)
    series = last.iloc[0][["sku", "location"]].to_dict()
    assert "Said on 1 Jul" in client.get("/item/past", params=series).text


def test_a_replay_runs_in_the_background_and_is_kept(client, workspace):
    for days, shown in ((3000, "Cannot replay"), (14, "Weeks of cover")):
        assert shown in client.post("/accuracy/replay", data={"days": days}).text
    replay = stored_replay(workspace)
    assert (replay.first_day, replay.last_day) == (date(2026, 6, 17), date(2026, 6, 30))


def test_a_page_answers_while_another_writer_holds_the_lock_and_its_job_waits(
    client, desk, workspace, monkeypatch
):
    monkeypatch.setenv("FORESTOCK_SCHEDULE__LOCK_WAIT_SECONDS", "0")
    desk.reload_settings()
    form, file = {"table": "locations"}, {"file": ("shops.csv", "Store,region\nnorth,hills\n")}
    with Workspace.open(workspace.root).lock():
        job = client.post("/data", data=form, files=file, follow_redirects=False)
        assert "Checking and loading shops.csv is under way" in words(client.get("/"))
    assert "Loaded 1 row" in client.get(job.headers["location"]).text
    assert "shops.csv" not in client.get("/").text
    assert client.get("/jobs/of-an-earlier-server").status_code == 404


def test_a_version_can_be_promoted_and_rolled_back(client, desk):
    train(desk.workspace, None, Kind.DEMAND, DemandChoice("seasonal-naive", {}, False))
    assert "Promote anyway" in client.get("/models").text
    client.post("/models/demand/2/promote", data={"force": "true"})
    assert "Roll back to version 1" in client.get("/models").text
    back, again = (client.post("/models/demand/roll-back", data={"champion": 2}) for _ in range(2))
    assert "Version 1 is the champion again" in back.text
    assert again.status_code == 409
    assert desk.registry.champions()["demand"] == 1


def test_a_file_that_the_inbox_cannot_place_is_shown(client, workspace):
    (workspace.folder("inbox") / "export.csv").touch()
    assert "export.csv is in the inbox under a name that says no table" in words(
        client.get("/data")
    )


def test_a_chart_of_one_day_spans_two_weeks():
    chart = charts.bias_trend(pd.DataFrame({"date": ["2026-07-14"], "bias": 0.1}))
    assert chart["layout"]["xaxis"]["range"] == ["2026-06-30 12:00:00", "2026-07-14 12:00:00"]


def test_figures_read_as_a_planner_writes_them():
    assert [wording.units(n) for n in (1234.56, 12.34, 0.126, 0, None)] == [
        *("1,235", "12.3", "0.13", "0", wording.UNKNOWN)
    ]
    assert [wording.price(n) for n in (1200, 2.5, 0.0425)] == ["1,200.00", "2.50", "0.0425"]
    assert [wording.change(n) for n in (-0.001, 0.25)] == ["0%", "+25%"]
