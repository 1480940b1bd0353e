import logging
import re
from datetime import UTC, date, datetime, time, timedelta

import pandas as pd
import pytest
from support.shop import SKUS, START, STORES, day, sales, stock, units_by_day
from support.workspaces import add, make_workspace

from forestock.core.errors import InputError
from forestock.pipeline.ingest import BatchRefusedError, ingest, undo
from forestock.records import batches
from forestock.records.batches import State


@pytest.fixture
def shop(tmp_path, caplog):
    caplog.set_level(logging.INFO, "forestock")
    return make_workspace(tmp_path / "shop", sales=sales(0, 69))


def scaled(rows, factor):
    return rows.assign(quantity=rows["quantity"] * factor)


def refusals(workspace):
    with workspace.records.connect() as connection:
        return batches.refused_since_last_load(connection)


def test_a_further_day_of_an_old_history_loads_without_a_warning(shop, caplog):
    ingest(shop, "sales", [sales(70)])
    assert shop.pin().as_of == day(71)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


BAD_SALES = {
    "It has no rows": sales(70)[:0],
    "lines sold are under 1/4": sales(70, skus=SKUS[:1]),
    "units sold are under 1/4": scaled(sales(70), 0.01),
    "over 4 times": pd.concat([sales(64, 69), scaled(sales(70), 12)]),
    "usually report have no rows: south, west": sales(70, stores=["north"]),
    "never been seen, such as 1, 2, 3": sales(70, skus=[sku.lstrip("0") for sku in SKUS]),
    "names no location": sales(60, stores=["north"]).drop(columns="location"),
    "more than a year ahead": sales(70, start=date(2021, 1, 3)),
    "in the future": sales(0, start=date.today() + timedelta(days=30)),
    '"quantity"': sales(70).assign(quantity="many"),
}


@pytest.mark.parametrize("reason", BAD_SALES)
def test_a_bad_batch_is_refused_whole(shop, reason):
    before = shop.pin()
    with pytest.raises(BatchRefusedError, match=reason):
        ingest(shop, "sales", [BAD_SALES[reason]])
    assert shop.pin() == before
    assert [reason in batch.reason for batch in refusals(shop)] == [True]
    assert len(list(shop.root.glob("warehouse/sales/*.rows.parquet"))) == 1


def test_a_refused_batch_can_be_forced_and_then_taken_back(shop):
    with pytest.raises(BatchRefusedError, match="--force"):
        ingest(shop, "sales", [scaled(sales(70), 0)])
    forced = ingest(shop, "sales", [scaled(sales(70), 0)], force=True)
    assert (shop.pin().as_of, refusals(shop)) == (day(71), [])
    assert undo(shop, "sales").id == forced.id
    assert shop.pin().as_of == day(70)
    with pytest.raises(InputError, match="no such batch"):
        undo(shop, forced.id)


def test_one_silent_store_is_named_and_the_others_load(shop, caplog):
    ingest(shop, "sales", [sales(70, stores=STORES[:2])])
    assert "1 of 3 locations that usually report: west" in caplog.text
    ingest(shop, "sales", [sales(70, stores=["west"])])
    assert len(shop.tables().sales) == len(sales(0, 70))


def test_stores_may_each_send_their_own_file(shop):
    ingest(shop, "sales", [sales(70, stores=["north"])], force=True)
    for number, store in [(70, "south"), (70, "west"), (71, "north")]:
        assert ingest(shop, "sales", [sales(number, stores=[store])]).state is State.LOADED


def test_christmas_day_may_sell_nothing(tmp_path):
    start = date(2011, 12, 25) - timedelta(days=70)
    workspace = make_workspace(tmp_path, sales=sales(0, 69, start=start))
    closed = scaled(sales(70, start=start, stores=["north"]), 0)
    assert ingest(workspace, "sales", [closed]).state is State.LOADED


def test_a_closure_excuses_a_quiet_day_but_a_routine_event_does_not(shop):
    pay_days = pd.DataFrame({"date": [day(number) for number in range(0, 300, 7)], "event": "pay"})
    add(shop, "events", pay_days)
    with pytest.raises(BatchRefusedError):
        ingest(shop, "sales", [scaled(sales(70), 0)])
    refit = {"date": [day(70)], "end": [day(90)], "event": ["refit"], "closed": [True]}
    add(shop, "events", pd.DataFrame(refit))
    assert ingest(shop, "sales", [scaled(sales(70), 0)]).state is State.LOADED


def test_a_public_holiday_excuses_a_quiet_day(tmp_path):
    start = date(2011, 7, 4) - timedelta(days=70)
    settings = {"business": {"country": "US"}}
    workspace = make_workspace(tmp_path, settings, sales=sales(0, 69, start=start))
    assert ingest(workspace, "sales", [scaled(sales(70, start=start), 0)]).state is State.LOADED


def test_one_great_order_is_lumpy_demand(shop, caplog):
    rows = sales(70)
    rows.loc[0, "quantity"] = 80_000
    ingest(shop, "sales", [rows])
    assert "unusually high" in caplog.text


def test_an_empty_weekend_export_of_a_weekday_business_is_no_fault(tmp_path):
    history = sales(0, 67)
    workspace = make_workspace(tmp_path, sales=history[history["date"].dt.weekday < 5])
    monday, tuesday = (datetime.combine(day(number), time(5), UTC) for number in (70, 71))
    assert START.weekday() == 0
    assert ingest(workspace, "sales", [history[:0]], monday).state is State.UNCHANGED
    with pytest.raises(BatchRefusedError, match="no rows"):
        ingest(workspace, "sales", [history[:0]], tuesday)


def test_a_correction_says_what_it_replaces_and_the_old_file_cannot_undo_it(shop, caplog):
    ingest(shop, "sales", [sales(70)])
    ingest(shop, "sales", [scaled(sales(70), 2)])
    assert f"replaces 36 earlier rows, of {day(70)}" in caplog.text
    corrected = shop.pin()
    assert ingest(shop, "sales", [scaled(sales(70), 2)]).state is State.UNCHANGED
    assert "--undo" not in caplog.text
    assert ingest(shop, "sales", [sales(70)]).state is State.UNCHANGED
    assert "`forestock ingest --undo 3`" in caplog.text
    assert shop.pin() == corrected


def test_several_files_are_one_batch(shop, tmp_path):
    sales(70, 72).to_csv(tmp_path / "a.csv", index=False)
    sales(72, 73).to_parquet(tmp_path / "b.parquet")
    ingest(shop, "sales", [tmp_path / "a.csv", tmp_path / "b.parquet"])
    assert units_by_day(shop.tables().sales) == units_by_day(sales(0, 73))
    assert len(shop.loaded("sales")) == 2


def test_a_few_bad_rows_are_quarantined_where_the_user_can_see_them(shop):
    rows = sales(70, 75).astype({"quantity": object})
    rows.loc[7, "quantity"] = "twelve"
    batch = ingest(shop, "sales", [rows])
    listed = pd.read_csv(shop.root / f"quarantine/{batch.id}-sales/set-aside.csv")
    assert batch.quarantined == len(listed) == 1
    assert "twelve" in listed["text"][0]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (stock(skus=SKUS[:2]), "6 lines in stock, where the last snapshot had 36"),
        (stock(0.0), "0 lines in stock"),
        (stock(skus=list("abcdefghijkl")), "never been seen"),
        (stock(stores=["north"]).drop(columns="location"), "each row of inventory needs one"),
    ],
)
def test_stock_that_would_be_bought_again_is_refused(shop, rows, reason):
    add(shop, "inventory", stock())
    with pytest.raises(BatchRefusedError, match=reason):
        ingest(shop, "inventory", [rows])


def test_the_last_few_orders_may_close_but_not_many_at_once(shop):
    orders = stock().drop(columns="on_hand").assign(order_id="a", quantity=5.0, due=day(80))
    add(shop, "orders", orders)
    with pytest.raises(BatchRefusedError, match="0 open lines"):
        ingest(shop, "orders", [orders[:0]])
    ingest(shop, "orders", [orders[:9]])
    assert ingest(shop, "orders", [orders[:0]]).state is State.LOADED


def test_data_docs_show_the_finding_as_text_and_load_nothing_from_outside(shop):
    ingest(shop, "sales", [sales(70, stores=[*STORES, "<script>$1</script>"])])
    index = (shop.root / "data-docs/index.html").read_text()
    (link,) = re.findall(r'href="([^"]+)">batch-2<', index)
    page = (shop.root / "data-docs" / link).read_text()
    assert "locations are new: &lt;script&gt;" in page
    assert not re.search(r"<script|https?://", index + page)


def test_data_docs_keep_only_the_latest_results(shop, monkeypatch):
    monkeypatch.setattr("forestock.data.validation.checkpoint.RESULTS_KEPT", 2)
    for number in (70, 71, 72):
        ingest(shop, "sales", [sales(number)])
    pages = shop.root.glob("data-docs/validations/*/*/*/*.html")
    assert sorted(page.parts[-3] for page in pages) == ["batch-3", "batch-4"]


def test_a_late_line_beside_a_new_day_does_not_replace_its_whole_day(shop):
    late = sales(66, stores=["south"], skus=SKUS[:1])
    with pytest.raises(BatchRefusedError, match=f"a few lines.*{day(66)} at south"):
        ingest(shop, "sales", [pd.concat([late, sales(70)])])


def test_a_cancelled_order_may_leave_a_workshop_s_day_with_one_line(tmp_path):
    usual = sales(0, 70, stores=["works"], skus=SKUS[:1])
    order = sales(66, stores=["works"], skus=SKUS[1:6])
    workshop = make_workspace(tmp_path, sales=pd.concat([usual[:70], order]))
    with pytest.raises(BatchRefusedError, match="a few lines"):  # It may begin in mid-day.
        ingest(workshop, "sales", [usual[66:]])
    assert ingest(workshop, "sales", [usual[60:]]).state is State.LOADED


def test_a_busy_shop_s_day_is_kept_from_a_hole_in_the_middle_of_an_export(shop):
    hole = [sales(60, 65), sales(66, skus=SKUS[:2]), sales(67, 70)]
    with pytest.raises(BatchRefusedError, match=f"a few lines.*{day(66)} at north"):
        ingest(shop, "sales", [pd.concat(hole)])


def test_each_location_s_stock_is_held_to_its_own_last_count(shop):
    for store in STORES:
        add(shop, "inventory", stock(stores=[store]))
    cut_short = stock(40.0)[: len(SKUS) + 2]
    with pytest.raises(BatchRefusedError, match=r"2 lines in stock at south, where .* had 12"):
        ingest(shop, "inventory", [cut_short])
