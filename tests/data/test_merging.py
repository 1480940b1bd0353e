"""Later files and batches replace earlier ones, and nothing counts twice."""

import pandas as pd
import pytest
from support.exports import sales_of

from forestock.core.errors import InputError
from forestock.data.merging import merge
from forestock.data.orders import outstanding
from forestock.data.reading import read_table


def clean(table, frame):
    return read_table(table, pd.DataFrame(frame)).frame


def units(sales):
    return sales.groupby("sku", observed=True)["quantity"].agg(list).to_dict()


def test_a_file_sent_twice_counts_once_and_keeps_its_equal_lines():
    day = pd.concat([sales_of({"A": [2]})] * 2)
    assert units(read_table("sales", [day, day]).frame) == {"A": [2, 2]}


def test_where_files_overlap_the_later_one_holds():
    reading = read_table("sales", [sales_of({"A": [1, 2]}), sales_of({"A": [5, 3]}, "2024-01-02")])
    assert units(reading.frame) == {"A": [1, 5, 3]}
    assert "replace 1 row" in reading.notes[-1]


def test_files_of_different_items_on_the_same_days_all_count():
    files = [sales_of({"A": [1, 2]}), sales_of({"B": [3, 4]})]
    assert units(read_table("sales", files).frame) == {"A": [1, 2], "B": [3, 4]}


def test_files_of_different_unnamed_shops_are_refused():
    with pytest.raises(InputError, match="Add a location column"):
        read_table("sales", [sales_of({"A": [1] * 9}), sales_of({"A": [2] * 9})])


def test_a_later_batch_restates_each_day_of_a_location_whole():
    north, south = (sales_of({"A": [1, 2], "B": [3, 4]}, location=place) for place in "NS")
    first = clean("sales", pd.concat([north, south]))
    later = clean("sales", sales_of({"C": [9]}, "2024-01-02", location="N", in_stock=False))
    merged = merge("sales", [first, later])
    assert units(merged) == {"A": [1, 1, 2], "B": [3, 3, 4], "C": [9]}
    assert merged["in_stock"].tolist() == [True] * 6 + [False]
    assert merged["sku"].dtype == "category"


def test_stock_is_a_snapshot_of_each_location_that_it_lists():
    first = clean("inventory", {"sku": ["A", "B", "A"], "location": list("NNS"), "on_hand": 5})
    later = clean("inventory", {"sku": ["A"], "location": ["N"], "on_hand": [1]})
    assert merge("inventory", [first, later]).to_numpy().tolist() == [["A", "S", 5], ["A", "N", 1]]


def test_an_open_order_that_is_absent_has_closed():
    first = clean("orders", {"order_id": [1, 2], "sku": "A", "quantity": 5, "due": "2024-01-09"})
    merged = merge("orders", [first, first.iloc[1:].assign(quantity=7.0)])
    assert outstanding(merged).tolist() == [0, 7]
    assert outstanding(merge("orders", [first, first.iloc[:0]])).tolist() == [0, 0]


def test_later_items_replace_by_key_and_the_others_stay():
    first = clean("items", {"sku": ["A", "B"], "unit_cost": [1, 2]})
    later = clean("items", {"sku": ["B"], "unit_cost": [3], "supplier": ["S"]})
    assert merge("items", [first, later])["unit_cost"].tolist() == [1, 3]
