"""Sets a new batch beside what the workspace holds, and puts it to the checkpoint."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import pandas as pd

from forestock.core.frequency import Frequency
from forestock.data.periods import Timeline, day_counts, timeline
from forestock.data.series import located
from forestock.data.tables import Tables
from forestock.data.validation.check import Check, Verdict, single
from forestock.data.validation.sales import sales_checks
from forestock.data.validation.tables import SNAPSHOTS, item_checks, row_checks, snapshot_check
from forestock.data.warehouse import totals_of
from forestock.pipeline.feeds import sales_rhythm
from forestock.pipeline.workspace import Workspace
from forestock.records.batches import Batch

CATALOGUES = ("items", "components", "inventory")
"""With the sales, the tables that make an item known."""
REFER_TO_ITEMS = ("sales", "prices", *SNAPSHOTS)
ONE_DAY = timedelta(days=1)


def screen(workspace: Workspace, batch: Batch, rows: pd.DataFrame) -> Verdict:
    table, today = batch.table, _day_known(workspace, batch)
    checks = list(row_checks(table, rows, batch.quarantined, max(today, workspace.today())))
    if table == "sales" and len(rows):
        checks += _sales_checks(workspace, rows, today)
    if table in SNAPSHOTS:
        checks += _snapshot_checks(workspace, table, rows)
    if table in REFER_TO_ITEMS and len(rows):
        checks += _item_checks(workspace, table, rows)
    return run_checkpoint(workspace, table, f"batch-{batch.id}", checks)


def run_checkpoint(workspace: Workspace, suite: str, run: str, checks: list[Check]) -> Verdict:
    # Great Expectations takes seconds to import, and a file that changes nothing never needs it.
    from forestock.data.validation.checkpoint import validate

    return validate(suite, run, checks, workspace.folder("data-docs"))


def days_covered(
    workspace: Workspace, batch: Batch, rows: pd.DataFrame
) -> tuple[date | None, date | None]:
    """The first and last day that sales or stock report on."""
    if batch.table not in ("sales", "inventory"):
        return None, None
    if "date" not in rows or rows["date"].isna().all():
        return None, _day_of_undated_stock(workspace, batch)
    first, last = rows["date"].min().date(), rows["date"].max().date()
    if batch.table == "sales":
        periods = _timeline(workspace, rows["date"]).rows
        last = periods.first_day(int(periods.periods_of(last)) + 1) - ONE_DAY
    return first, last


def has_been_closed(workspace: Workspace, batch: Batch) -> bool:
    """Whether whole days have passed since the sales end, and none was a day of trading."""
    end, today = workspace.sales_end(), _day_known(workspace, batch)
    return bool(end and end + ONE_DAY < today and not sales_rhythm(workspace).missed_days(today))


def _day_known(workspace: Workspace, batch: Batch) -> date:
    return workspace.day_of(batch.known_at or batch.received_at)


def _day_of_undated_stock(workspace: Workspace, batch: Batch) -> date | None:
    """The history's last day; or yesterday, for fresh stock whose sales are still to come."""
    end, yesterday = workspace.sales_end(), _day_known(workspace, batch) - ONE_DAY
    if end is None or batch.known_at is None or yesterday <= end:
        return end
    frequency: Frequency = sales_rhythm(workspace).calendar.frequency
    return yesterday if (yesterday - end).days <= frequency.days else end


def _timeline(workspace: Workspace, dates: pd.Series) -> Timeline:
    """One week's rows do not show that they are weekly, so the history's dates count too."""
    days = [pd.Series(day_counts(dates)[0].astype("datetime64[ns]"))]
    if earlier := workspace.loaded("sales"):
        days.append(workspace.warehouse.totals(earlier)["date"])
    return timeline(pd.concat(days), workspace.settings.business)


def _sales_checks(workspace: Workspace, rows: pd.DataFrame, today: date) -> Iterator[Check]:
    totals, calendar = totals_of(rows), _timeline(workspace, rows["date"]).rows
    if workspace.loaded("sales"):
        past = sales_rhythm(workspace, calendar)
        yield from sales_checks(totals, past, today, workspace.settings.validation)
    else:
        problem = "None of its quantities is above zero."
        yield Check("lines sold", single(totals["lines"].sum()), problem, minimum=1)


def _snapshot_checks(workspace: Workspace, table: str, rows: pd.DataFrame) -> Iterator[Check]:
    if sales := workspace.loaded("sales"):
        # Raises now, rather than in the next run, if the rows need a location and lack one.
        snapshot: dict[str, Any] = {table: rows}
        located(Tables(workspace.warehouse.totals(sales), **snapshot))
    earlier = map(workspace.warehouse.rows, reversed(workspace.loaded(table)))
    yield snapshot_check(table, rows, earlier, workspace.settings.validation)


def _item_checks(workspace: Workspace, table: str, rows: pd.DataFrame) -> Iterator[Check]:
    warehouse, known, novelty = workspace.warehouse, [], 1.0
    for name in CATALOGUES:
        if batches := workspace.loaded(name):
            listed = warehouse.rows(batches[-1]) if name == "inventory" else warehouse.read(batches)
            known += [codes for _, codes in listed.filter(["sku", "component"]).items()]
    if sales := workspace.loaded("sales"):
        spans = warehouse.item_spans(sales)
        known.insert(0, spans["sku"])
        lately = spans["last"].max() - pd.Timedelta(days=6)
        novelty = (spans["first"] >= lately).sum() / (spans["last"] >= lately).sum()
        if table == "sales" and _opens_new_ground(workspace, rows, spans["first"].min()):
            novelty = 1.0
    if known and len(codes := pd.Index(pd.concat(known).unique())):
        skus = pd.Index(rows["sku"].unique()).astype(object)
        yield from item_checks(table, skus, codes, novelty, workspace.settings.validation)


def _opens_new_ground(workspace: Workspace, rows: pd.DataFrame, start: pd.Timestamp) -> bool:
    """Earlier years, and locations never seen before, may well have other items."""
    locations = workspace.warehouse.totals(workspace.loaded("sales"))["location"]
    return bool(rows["date"].min() < start or not rows["location"].isin(locations.unique()).any())
