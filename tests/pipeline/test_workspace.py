import stat
import subprocess
import sys
from datetime import UTC, datetime, time

import numpy as np
import pandas as pd
import pytest
from support.shop import SKUS, STORES, day, sales, stock, units_by_day
from support.workspaces import add, make_workspace

from forestock.core.errors import WorkspaceError
from forestock.data.merging import merge
from forestock.data.orders import outstanding
from forestock.data.reading import read_table
from forestock.pipeline.feeds import feeds
from forestock.pipeline.ingest import undo
from forestock.pipeline.workspace import Workspace


def on(number, hour=6):
    return datetime.combine(day(number), time(hour), UTC)


@pytest.fixture
def shop(tmp_path):
    return make_workspace(tmp_path / "shop [1]", sales=sales(0, 19))


def test_settings_are_written_privately_and_read_back(tmp_path):
    settings = {"reading": {"columns": {"quantity": 'Menge "netto"'}}, "forecast": {"seed": 4}}
    Workspace.create(tmp_path, settings)
    workspace = Workspace.open(tmp_path)
    assert workspace.settings.reading.columns == {"quantity": 'Menge "netto"'}
    assert stat.S_IMODE((tmp_path / "forestock.toml").stat().st_mode) == 0o600
    with pytest.raises(WorkspaceError, match="a workspace already"):
        Workspace.create(tmp_path)


def test_a_folder_that_is_no_workspace_is_left_alone(tmp_path):
    with pytest.raises(WorkspaceError, match="forestock init"):
        Workspace.open(tmp_path)
    assert not any(tmp_path.iterdir())


def test_the_lock_keeps_a_second_writer_out_and_dies_with_its_process(tmp_path):
    workspace = Workspace.create(tmp_path, {"schedule": {"lock_wait_seconds": 0}})
    script = (
        "import sys, pathlib; from forestock.pipeline.workspace import Workspace\n"
        "with Workspace.open(pathlib.Path(sys.argv[1])).lock(): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(WorkspaceError, match="Another Forestock command"), workspace.lock():
            pass
        writer.kill()
    with workspace.lock(), workspace.lock():
        pass


def test_rows_come_back_as_they_were_read(tmp_path):
    frames = {
        "sales": sales(0, 3, skus=["007", "7"]).assign(in_stock=True, price=1.5),
        "items": pd.DataFrame({"sku": ["007", "7"], "colour": ["=red", None], "unit_cost": 2}),
    }
    tables = make_workspace(tmp_path, **frames).tables()
    for name, frame in frames.items():
        pd.testing.assert_frame_equal(getattr(tables, name), read_table(name, frame).frame)


def test_by_default_all_is_known_as_of_the_day_after_the_history(shop):
    add(shop, "sales", sales(20))
    assert shop.pin().as_of == day(21)
    assert units_by_day(shop.tables().sales) == units_by_day(sales(0, 20))


def test_a_restated_day_replaces_only_the_locations_it_covers(shop):
    add(shop, "sales", sales(10, stores=["north"], skus=["001"]).assign(quantity=99.0))
    rows = shop.tables().sales
    restated = (rows["date"].dt.date == day(10)) & (rows["location"] == "north")
    assert rows.loc[restated, "quantity"].tolist() == [99]
    assert (~restated).sum() == len(sales(0, 19)) - len(SKUS)


@pytest.mark.parametrize("seed", range(3))
def test_the_warehouse_agrees_with_the_readers_rule_for_overlapping_batches(shop, seed):
    random, frames = np.random.default_rng(seed), [read_table("sales", sales(0, 19)).frame]
    for extra in ({"in_stock": False}, {"customer": "acme"}, {"price": 2.5}, {}):
        first, stores = random.integers(20), random.choice([*STORES, "east"], 2, replace=False)
        rows = sales(first, first + 6, stores=stores).assign(**extra)
        rows = rows.sample(frac=0.3, random_state=seed)
        add(shop, "sales", rows)
        frames.append(read_table("sales", rows).frame)
    stored, expected = shop.tables().sales, merge("sales", frames)
    pd.testing.assert_frame_equal(stored, expected, check_like=True)


def test_an_earlier_date_sees_what_was_known_then(shop):
    add(shop, "sales", sales(10).assign(quantity=1.0), known_at=on(15))
    assert units_by_day(shop.tables(day(14)).sales) == units_by_day(sales(0, 13))
    assert units_by_day(shop.tables(day(15)).sales)[day(10)] == 36


def test_a_correction_outranks_by_when_it_was_known_not_when_it_was_loaded(shop):
    add(shop, "sales", sales(10).assign(quantity=2.0), known_at=on(16))
    add(shop, "sales", sales(10).assign(quantity=1.0), known_at=on(15))
    assert units_by_day(shop.tables().sales)[day(10)] == 72


def test_the_day_a_batch_became_known_is_the_businesss_own(tmp_path):
    settings = {"business": {"timezone": "Pacific/Auckland"}}
    workspace = make_workspace(tmp_path, settings, sales=sales(0, 19))
    add(workspace, "sales", sales(10), known_at=on(15, hour=20))
    assert (workspace.pin(day(15)).batches, workspace.pin(day(16)).batches) == ((1,), (1, 2))


def test_a_weeks_total_is_known_only_when_the_week_closes(tmp_path):
    workspace = make_workspace(tmp_path, sales=sales(0, 63, step=7))
    add(workspace, "sales", sales(70), known_at=on(77))
    assert workspace.pin().as_of == day(77)
    assert workspace.tables(day(38)).sales["date"].max().date() == day(28)


def test_a_pin_reads_the_same_after_loads_and_undos(shop):
    add(shop, "sales", sales(20))
    pin, before = shop.pin(), shop.tables().sales
    undo(shop)
    assert shop.pin().as_of == day(20)
    add(shop, "sales", sales(5).assign(quantity=1.0))
    pd.testing.assert_frame_equal(shop.tables(pin).sales, before)


def test_the_data_version_follows_the_rows_and_not_their_order(shop, tmp_path):
    shuffled = make_workspace(tmp_path / "other", sales=sales(0, 19).sample(frac=1, random_state=0))
    assert shuffled.pin().version == shop.pin().version != shop.pin(day(10)).version
    add(shuffled, "sales", sales(5).assign(quantity=1.0))
    assert shuffled.pin().version != shop.pin().version


def test_stock_without_dates_stays_at_the_day_it_was_loaded_for(shop):
    add(shop, "inventory", stock())
    add(shop, "sales", sales(20))
    assert set(shop.tables().inventory["date"].dt.date) == {day(19)}
    assert shop.tables(day(15)).inventory is None


def test_this_mornings_stock_may_come_before_yesterdays_sales(shop):
    add(shop, "inventory", stock(), known_at=on(21))
    add(shop, "sales", sales(20), known_at=on(21, hour=7))
    assert set(shop.tables().inventory["date"].dt.date) == {day(20)}


def test_an_item_missing_from_a_locations_newest_count_has_no_stock(shop):
    add(shop, "inventory", stock(50.0, date=day(18)))
    add(shop, "inventory", stock(40.0, stores=["north"], skus=SKUS[1:], date=day(19)))
    add(shop, "inventory", stock(60.0, date=day(17)))
    counts = shop.tables().inventory.sort_values("date")
    assert counts.query("sku == '002' and location == 'north'")["on_hand"].tolist() == [60, 50, 40]
    latest = counts.groupby(["location", "sku"], observed=True)["on_hand"].last()
    assert (latest["north", "001"], latest["south", "001"]) == (0, 50)


def test_a_weekly_business_is_replanned_from_newer_stock(tmp_path):
    workspace = make_workspace(tmp_path, sales=sales(0, 63, step=7), inventory=stock(date=day(72)))
    assert workspace.pin().as_of == day(73)


def test_an_order_is_open_until_it_is_received_or_absent(shop):
    orders = pd.DataFrame(
        {"order_id": ["a", "b", "c"], "sku": "001", "location": "north", "quantity": 10.0}
    ).assign(due=day(25), ordered=[day(2), day(3), day(15)], received=[day(12), None, None])

    def still_to_come(as_of=None):
        rows = shop.tables(as_of).orders
        return set(rows.loc[outstanding(rows) > 0, "order_id"])

    add(shop, "orders", orders)
    assert (still_to_come(day(10)), still_to_come()) == ({"a", "b"}, {"b", "c"})
    add(shop, "orders", orders[2:])
    assert still_to_come() == {"c"}
    assert len(shop.tables().orders) == 3


def test_a_lost_file_is_named_with_a_remedy(shop):
    next(shop.root.glob("warehouse/sales/*.rows.parquet")).unlink()
    with pytest.raises(WorkspaceError, match=r"is missing.*--undo 1"):
        shop.tables()
    assert feeds(shop, day(30))[0].stale, "alerts can still be worked out and sent"
