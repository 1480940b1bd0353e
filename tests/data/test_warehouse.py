from datetime import date
from itertools import count

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from forestock.data.merging import merge
from forestock.data.reading import read_table
from forestock.data.series import located, positions, series_in
from forestock.data.tables import Tables
from forestock.data.warehouse import MERGE_EVERY, Warehouse, digest_of
from forestock.records.batches import Batch, State

START = pd.Timestamp("2024-01-01")


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path)


def load(warehouse, table, frames):
    """Each frame as a batch, on days that follow one another."""
    batches, days = [], count(START.toordinal())
    for frame in frames:
        rows = read_table(table, frame).frame
        about = {"digest": digest_of(rows), "last_day": date.fromordinal(next(days))}
        batches.append(Batch(table, "a test", State.LOADED, rows=len(rows), **about))
        warehouse.write(batches[-1], rows)
        warehouse.keep_merged(batches)
    return batches


def daily_orders(days):
    """Exports of the open orders, whose columns change now and then."""
    random = np.random.default_rng(0)
    for day in range(days):
        numbers = day + random.choice(6, 3, replace=False)
        rows = pd.DataFrame({"order_id": numbers, "sku": "A", "quantity": day + 1.0, "due": START})
        extra = [{}, {"received": [START, None, None]}, {"status": ["open", "cancelled", None]}]
        yield rows.assign(**extra[day % 3])


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def test_orders_read_the_same_from_a_kept_merge_as_from_every_batch(warehouse):
    batches = load(warehouse, "orders", daily_orders(4 * MERGE_EVERY + 3))
    assert len(list(warehouse.folder.glob("orders/*.merged.parquet"))) == 2
    one_undone = batches[:5] + batches[6:]
    for chosen in (batches, batches[:-3], batches[:-5], batches[:9], one_undone):
        expected = merge("orders", [warehouse.rows(batch) for batch in chosen])
        assert cells(warehouse.read(chosen)) == cells(expected)


def test_a_day_does_not_open_the_batches_that_a_kept_merge_holds(warehouse):
    batches = load(warehouse, "orders", daily_orders(MERGE_EVERY + 1))
    expected = cells(warehouse.read(batches))
    for batch in batches[:MERGE_EVERY]:
        (warehouse.folder / "orders" / f"{batch.digest}.rows.parquet").unlink()
    assert cells(warehouse.read(batches)) == expected


def test_long_sales_are_corrected_across_row_groups_and_past_small_codes(warehouse):
    def sales(skus, locations, days, quantity):
        dates = START + pd.to_timedelta(days, unit="D")
        index = pd.MultiIndex.from_product([locations, [f"S{sku}" for sku in skus], dates])
        return index.to_frame(False, ["location", "sku", "date"]).assign(quantity=quantity)

    frames = [sales(range(100), ["N", "S"], range(5), 1), sales(range(90, 200), ["S"], [1, 5], 2)]
    batches = load(warehouse, "sales", frames)
    path = warehouse.folder / "sales" / f"{batches[0].digest}.rows.parquet"
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(path), path, row_group_size=70)
    expected = merge("sales", [read_table("sales", frame).frame for frame in frames])
    pd.testing.assert_frame_equal(warehouse.read(batches), expected)
    spans = warehouse.item_spans(batches).set_index("sku")
    assert (spans.loc["S95"] - START).dt.days.tolist() == [0, 5]


def test_counts_without_dates_or_locations_pile_up_at_the_only_location(warehouse):
    counts = [{"sku": ["A", "B"], "on_hand": [5, 6]}, {"sku": ["A"], "on_hand": [4]}]
    inventory = warehouse.read(load(warehouse, "inventory", map(pd.DataFrame, counts)))
    rows = located(Tables(pd.DataFrame({"location": ["shop"]}), inventory=inventory)).inventory
    assert cells(rows.assign(date=rows["date"].dt.day)) == {
        "sku": list("ABAB"),
        "on_hand": [5, 6, 4, 0],
        "date": [1, 1, 2, 2],
        "location": ["shop"] * 4,
    }


@pytest.mark.parametrize("length", [10, 1000], ids=["few rows for each series", "many"])
def test_rows_find_their_series_as_a_join_would(length):
    random = np.random.default_rng(0)
    names = {"sku": list("ABCDEFG"), "location": list("NESW")}
    rows = pd.DataFrame({key: random.choice(values, length) for key, values in names.items()})
    assert cells(series_in(rows)) == cells(rows.drop_duplicates())
    series = series_in(rows)[::2].reset_index(drop=True)
    rows = rows.mask(random.random(rows.shape) < 0.2)
    joined = rows.merge(series.reset_index(), how="left")["index"].fillna(-1)
    assert positions(series, rows).tolist() == joined.tolist()
