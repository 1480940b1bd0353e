import os
import shutil
from datetime import UTC, datetime, time

import pytest
from support.shop import day, sales, stock, units_by_day
from support.workspaces import add, make_workspace

from forestock.core.errors import ForestockError
from forestock.data.inbox import Inbox, table_named_in
from forestock.pipeline import ingest
from forestock.pipeline.collecting import check_feeds, collect
from forestock.pipeline.feeds import feeds
from forestock.records.batches import State

AT_ONCE = {"schedule": {"settle_seconds": 0}}


@pytest.fixture
def shop(tmp_path):
    return make_workspace(tmp_path / "shop", AT_ONCE, sales=sales(0, 69))


def drop(workspace, name, rows):
    path = workspace.folder("inbox") / name
    path.parent.mkdir(exist_ok=True)
    rows.to_csv(path, index=False)
    return path


def stale_from(workspace, table):
    """The first day on which a feed is stale."""
    return next(
        number
        for number in range(60, 200)
        if any(feed.stale for feed in feeds(workspace, day(number)) if feed.table == table)
    )


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("sales", "sales"),
        ("2024-03-01 Sales (2).xlsx", "sales"),
        ("Customer Orders.csv", "customer_orders"),
        ("orders20240301.csv", "orders"),
        ("sales_orders.csv", None),
        ("backorders.csv", None),
    ],
)
def test_a_name_tells_the_table(name, table):
    assert table_named_in(name) == table


def test_the_inbox_is_loaded_sales_first_and_archived(shop):
    drop(shop, "inventory/today.csv", stock())
    drop(shop, "sales-$(date) {{ ds }}.csv", sales(70))
    others = {
        drop(shop, name, sales(71)) for name in ("export.csv", "sales.csv.part", "~$sales.xlsx")
    }
    assert [batch.table for batch in collect(shop)] == ["sales", "inventory"]
    assert shop.pin().as_of == day(71)
    assert set(shop.tables().inventory["date"].dt.date) == {day(70)}
    assert set(shop.root.glob("inbox/**/*.*")) == others
    assert len(list(shop.root.glob("archive/**/*.csv"))) == 2


def test_a_file_waits_until_it_has_stopped_changing(shop):
    inbox, path = Inbox(shop.root, settle_seconds=600), drop(shop, "sales.csv", sales(70))
    assert inbox.fingerprint() is None
    os.utime(path, (0, 0))
    assert inbox.fingerprint() is not None
    drop(shop, "sales-west.csv", sales(70))
    assert inbox.fingerprint() is None


def test_a_file_that_grows_while_it_is_read_is_not_taken(shop, monkeypatch):
    path, read = drop(shop, "sales.csv", sales(70)), ingest.read

    def read_while_the_sender_resumes(*arguments):
        reading = read(*arguments)
        sales(71).to_csv(path, mode="a", header=False, index=False)
        return reading

    with monkeypatch.context() as patch:
        patch.setattr(ingest, "read", read_while_the_sender_resumes)
        assert collect(shop) == []
    collect(shop)
    assert shop.pin().as_of == day(72)


def test_a_refused_file_is_kept_and_holds_the_run_until_a_good_one_comes(shop):
    written = drop(shop, "sales.csv", sales(70).assign(quantity=0)).read_bytes()
    (refused,) = collect(shop)
    kept = shop.root / "quarantine" / f"{refused.id}-sales"
    assert (kept / "sales.csv").read_bytes() == written
    assert "under 1/4" in (kept / "why-refused.txt").read_text()
    assert collect(shop) == []
    assert "refused batch 2" in check_feeds(shop, day(71)).refusals[0]
    drop(shop, "sales.csv", sales(70))
    collect(shop)
    assert check_feeds(shop, day(71)).refusals == []


def test_a_query_is_read_from_shortly_before_the_sales_end(tmp_path):
    def fill(rows):
        rows.to_sql("lines", f"sqlite:///{tmp_path / 'erp.db'}", if_exists="replace", index=False)

    sql = "SELECT date, location, sku, quantity FROM lines WHERE date >= :since"
    query = {"url": f"sqlite:///{tmp_path}/erp.db", "sql": sql, "overlap_days": 2}
    workspace = make_workspace(tmp_path / "shop", {"reading": {"queries": {"sales": query}}})
    with pytest.raises(ForestockError, match="no such table"):
        collect(workspace)
    assert check_feeds(workspace, None).refusals == [], "a database that is down may be retried"

    fill(sales(0, 29))
    collect(workspace)
    later = sales(0, 31)
    later.loc[later["date"].dt.date == day(28), "quantity"] += 1
    fill(later)
    assert [(batch.first_day, batch.last_day) for batch in collect(workspace)] == [
        (day(27), day(31))
    ]
    assert units_by_day(workspace.tables().sales) == units_by_day(later)
    collect(workspace)
    assert [batch.state for batch in collect(workspace)] == [State.UNCHANGED]


def test_a_query_leaves_todays_unfinished_sales_for_tomorrow(tmp_path):
    sql = " UNION ".join(
        f"SELECT date('now', '{offset} day') AS date, 'a' AS sku, 1 AS quantity"
        for offset in (-1, 0)
    )
    queries = {"sales": {"url": "sqlite://", "sql": sql}}
    workspace = make_workspace(tmp_path, {"reading": {"queries": queries}})
    assert [batch.rows for batch in collect(workspace)] == [1]


def test_daily_sales_may_be_one_day_late(shop):
    assert stale_from(shop, "sales") == 72
    assert f"nothing since {day(69)}" in check_feeds(shop, day(72)).refusals[0]


def test_a_weekend_does_not_make_a_weekday_business_late(tmp_path):
    rows = sales(0, 67)
    workspace = make_workspace(tmp_path, sales=rows[rows["date"].dt.weekday < 5])
    assert stale_from(workspace, "sales") == 72


def test_weekly_totals_are_due_weekly(tmp_path):
    assert stale_from(make_workspace(tmp_path, sales=sales(0, 63, step=7)), "sales") == 78


def test_daily_rows_that_come_weekly_are_due_weekly(shop):
    add(shop, "sales", sales(70, 76))
    assert stale_from(shop, "sales") == 85


def test_stale_stock_is_a_warning(shop):
    for number in range(62, 66):
        add(shop, "inventory", stock(date=day(number)), datetime.combine(day(number), time(), UTC))
    verdict = check_feeds(shop, day(70))
    assert verdict.refusals == []
    assert f"inventory feed has had nothing since {day(65)}" in verdict.warnings[0]


def test_only_sales_that_ended_long_ago_are_taken_for_a_past_history(shop):
    assert "live = false" not in check_feeds(shop, day(80)).refusals[0]
    assert "live = false" in check_feeds(shop, day(400)).refusals[0]


def test_a_history_that_has_ended_is_never_late(tmp_path):
    workspace = make_workspace(tmp_path, {"schedule": {"live": False}}, sales=sales(0, 9))
    assert check_feeds(workspace, workspace.today()).refusals == []


def test_a_file_that_a_fault_left_behind_is_not_loaded_again_alone(shop, monkeypatch):
    def once(source, target):
        monkeypatch.setattr(shutil, "move", lambda *_: 1 / 0)
        source.replace(target)

    drop(shop, "sales north.csv", sales(70, stores=["north", "south"]))
    drop(shop, "sales west.csv", sales(70, stores=["west"]))
    monkeypatch.setattr(shutil, "move", once)
    with pytest.raises(ZeroDivisionError):
        collect(shop)
    monkeypatch.undo()

    assert collect(shop) == []
    assert len(list(shop.root.glob("archive/2-sales/*.csv"))) == 2
