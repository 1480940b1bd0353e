"""Files, workbooks, frames and databases, and the limits on them."""

import gzip
from datetime import date
from decimal import Decimal

import pandas as pd
import pytest
import xlsxwriter
from support.exports import days_in, demand_of, read_text, sales_of

from forestock.core.errors import InputError
from forestock.core.settings.reading import ReadingSettings
from forestock.data.reading import Query, limits, read_table
from forestock.pipeline.inputs import load

SALES = [["date", "sku", "qty"], ["2024-01-01", "A", 1]]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("sku", ["Café crème", "Größe 5 – £9", "½ l"])  # noqa: RUF001
@pytest.mark.parametrize("plain_rows", [0, 2000])
def test_western_text_survives_windows_encodings(tmp_path, encoding, sku, plain_rows):
    text = "date;sku;qty\r\n" + "2024-01-01;A;1\r\n" * plain_rows + f"2024-01-01;{sku};1\r\n"
    assert read_text(tmp_path, text.encode(encoding)).frame["sku"].iloc[-1] == sku


def test_another_code_page_is_named(tmp_path):
    data = "date,sku,qty\n2024-01-01,Молоко,1".encode("cp1251")
    with pytest.raises(InputError, match="--encoding"):
        read_text(tmp_path, data)
    assert read_text(tmp_path, data, encoding="cp1251").frame["sku"].tolist() == ["Молоко"]


def test_a_stored_number_is_not_mistaken_for_thousands(tmp_path):
    rows = [SALES[0], ["2024-01-01", 7, 1.234], ["2024-01-01", "007", "2,5"]]
    sales = read_table("sales", workbook(tmp_path / "a.xlsx", Data=rows)).frame
    assert sales[["sku", "quantity"]].to_numpy().tolist() == [["7", 1.234], ["007", 2.5]]


def test_an_error_cell_is_a_fault(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, SALES[0])
        sheet.write_row(1, 0, SALES[1][:2])
        sheet.write_formula(1, 2, "=1/0", None, "#DIV/0!")
    with pytest.raises(InputError, match='"#DIV/0!" in row 2'):
        read_table("sales", tmp_path / "a.xlsx")


def test_each_table_finds_its_own_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Notes=[["Hi"]], Data=SALES, Items=[["sku"], ["B"]])
    assert read_table("sales", path).frame["sku"].tolist() == ["A"]
    assert read_table("items", path).frame["sku"].tolist() == ["B"]


def test_several_fitting_sheets_are_asked_about(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Old=SALES, New=[SALES[0], ["2024-01-02", "A", 2]])
    with pytest.raises(InputError, match=r'"Old", "New".*--sheet'):
        read_table("sales", path)
    both = read_table("sales", path, ReadingSettings(sheets=["Old", "New"]))
    assert both.frame["quantity"].tolist() == [1, 2]


def test_a_mistyped_sheet_does_not_leave_its_year_out(tmp_path):
    later = [SALES[0], ["2024-01-02", "A", 2]]
    path, named = workbook(tmp_path / "a.xlsx", Old=SALES, New=later), ["Old", "Next"]
    with pytest.raises(InputError, match=r'no sheet "Next".*"New"'):
        read_table("sales", path, ReadingSettings(sheets=named))
    paths = [path, workbook(tmp_path / "b.xlsx", Next=later)]
    assert len(read_table("sales", paths, ReadingSettings(sheets=named)).frame) == 2
    # A workspace's settings may name more sheets than one day's file has.
    assert len(read_table("sales", paths[1], ReadingSettings(sheets=named)).frame) == 1


def test_a_frame_may_hold_any_types_and_is_left_as_it_was():
    frame = pd.DataFrame(
        {
            "sku": [7, "007", 8.0],
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "qty": [Decimal("1.234"), None, Decimal(3)],
            "store": pd.Categorical([1, 1, 2]),
            "tags": [["a"], [], None],
        }
    ).set_index("sku")
    before = frame.copy()
    sales = read_table("sales", frame).frame
    assert days_in(sales["date"]) == ["2024-01-01", "2024-02-01", "2024-03-01"]
    assert sales.iloc[:, 1:].to_numpy()[::2].tolist() == [["7", "1", 1.234], ["8", "2", 3]]
    pd.testing.assert_frame_equal(frame, before)


@pytest.fixture
def database(tmp_path):
    # By URL: on a bare connection, pandas changes how the whole process reads SQLite's time stamps.
    url = f"sqlite:///{tmp_path}/erp.db"
    sales_of({"007": [1, 2.5, 3]}).astype({"date": str}).to_sql("lines", url, index=False)
    return url


def test_a_query_reads_from_a_date_on(database):
    sql = "select * from lines where date >= :since"
    assert read_table("sales", Query(database, sql)).frame["quantity"].tolist() == [1, 2.5, 3]
    later = read_table("sales", Query(database, sql, date(2024, 1, 2))).frame
    assert later[["sku", "quantity"]].to_numpy().tolist() == [["007", 2.5], ["007", 3]]
    assert read_table("sales", Query(database, sql, date(2025, 1, 1))).frame.empty


def test_a_query_changes_nothing(database):
    with pytest.raises(InputError):
        read_table("sales", Query(database, "delete from lines"))
    assert len(read_table("sales", Query(database, "select * from lines")).frame) == 3


def test_a_failed_query_gives_the_reason_and_never_the_password(database):
    with pytest.raises(InputError, match="no such table: typo"):
        read_table("sales", Query(database, "select * from typo"))
    for url in ("postgres//me:secret@erp", "nosuchdb://me:secret@erp/db"):
        with pytest.raises(InputError) as error:
            read_table("sales", Query(url, "select 1"))
        assert "secret" not in f"{error.value} {Query(url, '')}"


def test_the_three_m5_files_load_as_published(tmp_path):
    days = pd.date_range("2011-01-29", periods=14)
    pd.DataFrame(
        {
            "date": days,
            "wm_yr_wk": [11101] * 7 + [11102] * 7,
            "d": [f"d_{day}" for day in range(1, 15)],
            "event_name_1": [None] * 8 + ["SuperBowl"] + [None] * 5,
            "snap_CA": [1] + [0] * 13,
        }
    ).to_csv(tmp_path / "calendar.csv", index=False)
    header = "id,item_id,dept_id,store_id," + ",".join(f"d_{day}" for day in range(1, 15))
    (tmp_path / "sales.csv").write_text(
        f"{header}\nx,OLD,FOODS,CA_1{',1' * 14}\ny,NEW,FOODS,CA_1{',0' * 8}{',2' * 6}\n"
    )
    (tmp_path / "prices.csv").write_text(
        "store_id,item_id,wm_yr_wk,sell_price\nCA_1,OLD,11101,2.5\nCA_1,NEW,11102,4\n"
    )
    files = {"prices": tmp_path / "prices.csv", "events": tmp_path / "calendar.csv"}
    panel = load(tmp_path / "sales.csv", **files).panel
    assert demand_of(panel, "NEW", "CA_1") == [None] * 7 + [0] + [2] * 6
    assert panel.attributes["dept_id"].tolist() == ["FOODS", "FOODS"]
    assert panel.plans.price.at(7).tolist() == [4, 2.5]
    assert panel.plans.events["SNAP"].at(0).all()
    assert panel.plans.events["SuperBowl"].at(8).all()
    (tmp_path / "calendar.csv").unlink()
    with pytest.raises(InputError, match="--calendar"):
        load(tmp_path / "sales.csv")


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(b"date,sku,qty\n" * 99)[:-12],
        b"PAR1 and no more",
        b"PK\x03\x04 and no more",
        b"\xd0\xcf\x11\xe0 and no more",
        bytes(range(256)) * 20,
    ],
    ids=["gzip", "parquet", "xlsx", "xls", "binary"],
)
def test_a_damaged_file_is_named(tmp_path, data):
    with pytest.raises(InputError, match=r"sales\.csv"):
        read_text(tmp_path, data)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*nowhere.csv: No such file"):
        read_table("sales", tmp_path / "nowhere.csv")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="more than the limit of 4,096 MB"):
        read_table("sales", tmp_path / "huge.csv")


def test_a_small_file_that_unpacks_to_gigabytes_is_refused(tmp_path):
    with pytest.raises(InputError, match="unpacks to more than the limit of 256 MB"):
        read_text(tmp_path, gzip.compress(b"0" * 2**22) * 260)


def test_a_cell_in_the_far_corner_of_a_sheet_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "sku")
        sheet.write("XFD1048576", "x")
    with pytest.raises(InputError, match="cells"):
        read_table("items", tmp_path / "a.xlsx")
