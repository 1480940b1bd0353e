"""A planner's morning, in real Chromium."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from support.web import PASSWORD, serving
from support.workspaces import add

from forestock.records import audit

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 90_000

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="There is no chromium on PATH.")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def page(browser, app, desk):
    """Signed in by password. The test fails on any console error or outside request."""
    desk.accounts.add_user("pat", PASSWORD)
    errors, requests = [], []
    with serving(app) as url, browser.new_context(base_url=url) as context:
        context.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        context.on("request", lambda request: requests.append(request.url))
        context.on("console", lambda line: line.type == "error" and errors.append(line.text))
        context.on("weberror", lambda error: errors.append(error.error))
        page = context.new_page()
        page.goto("/")
        page.get_by_label("Name").fill("pat")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Today")).to_be_visible()
        yield page
    assert errors == []
    assert f"{url}/plotly/plotly.min.js" in requests
    assert [each for each in requests if not each.startswith(f"{url}/")] == []


def settle(page):
    page.wait_for_load_state()
    expect(page.locator("[aria-busy], .chart:not(:has(.main-svg))")).to_have_count(0)


def test_a_planner_goes_from_the_top_alert_to_a_downloaded_order(page, desk):
    worst = desk.view.risks.query("at_risk").iloc[0]
    page.locator(".worklist .name").first.click()
    expect(page).to_have_title(f"{worst.sku} at {worst.location} · Forestock")
    settle(page)
    quantity = page.get_by_label("Quantity of")
    before = float(quantity.input_value())

    form = page.get_by_role("form", name="Override the forecast")
    form.get_by_label("Amount").fill("400")
    form.get_by_label("Reason").fill("A tender was won")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text("The suggested order went from")
    after = float(quantity.input_value())
    assert after > before
    settle(page)
    expect(page.get_by_text("Without overrides").first).to_be_visible()

    page.get_by_role("button", name="Approve", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download order").click()
    order = pd.read_excel(download.value.path(), engine="calamine")
    assert order[["sku", "location", "quantity"]].to_numpy().tolist() == [
        [worst.sku, worst.location, after]
    ]
    settle(page)
    with desk.workspace.records.connect() as connection:
        trail = [(entry.author, entry.action) for entry in audit.trail(connection, 2)[0]]
    assert trail == [("pat", "approve"), ("pat", "override")]


def test_a_phone_can_read_every_page_edit_an_order_and_try_a_what_if(page, desk):
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("/", "/alerts", "/items", "/accuracy", "/models", "/data", "/audit", "/buy"):
        page.goto(path)
        settle(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path

    page.get_by_label("Quantity of").first.fill("777")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text("Approved 1 line")
    [approval] = desk.view.approvals
    assert approval.quantity == 777

    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type(f"{approval.sku}\n")
    page.locator("#list .name").first.click()
    settle(page)
    page.get_by_role("form", name="What if").get_by_label("Stock").fill("100000")
    page.keyboard.press("Enter")
    expect(page.locator("#what-if tr", has_text="Run-out risk").locator("td").last).to_have_text(
        "0%"
    )
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_planner_waits_for_a_run_then_takes_the_next_price_tier(page, desk):
    sku, location = desk.view.suggestions().query("action == 'buy'").iloc[0][["sku", "location"]]
    tier = {"sku": [sku], "minimum_quantity": 90_000.0, "unit_price": 0.25}
    add(desk.workspace, "price_tiers", pd.DataFrame(tier))
    settle(page)
    page.reload()
    with desk.workspace.lock():
        page.get_by_role("button", name="Plan again now").click()
        expect(page.get_by_role("heading", name="Making the plan")).to_be_visible()
    expect(page.locator(".notice")).to_contain_text("The plan is up to date")
    settle(page)

    page.goto("/buy")
    row = page.locator("tbody", has=page.get_by_label(f"Approve {sku} for {location}"))
    row.get_by_role("button", name="Use 90,000").click()
    page.get_by_role("button", name="Approve ticked lines").click()
    expect(page.locator(".notice")).to_contain_text("Approved 1 line, worth 22,500")
    assert desk.view.order()[["sku", "quantity"]].to_numpy().tolist() == [[sku, 90_000]]
