"""From rows of sales to the panel, in which each period is a sale, a zero or unknown."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from forestock.core.arrays import Dates, Flags, Floats
from forestock.core.calendar import Calendar
from forestock.core.errors import InputError
from forestock.core.frequency import Frequency
from forestock.core.panel import SERIES, Panel
from forestock.core.plans import Plans, Schedule
from forestock.core.settings.business import BusinessSettings
from forestock.data import silence
from forestock.data.descriptions import attributes_of, describe
from forestock.data.grid import Grid, Mark
from forestock.data.periods import Timeline, timeline
from forestock.data.plans import build_plans
from forestock.data.returns import demanded
from forestock.data.series import all_series, located, positions, predecessors, repeated
from forestock.data.sold_out import sold_out
from forestock.data.tables import Tables

log = logging.getLogger(__name__)

MAX_CELLS = 1_000_000_000
"""With one more period, the number of a cell still fits in 32 bits."""


def build_panel(tables: Tables, business: BusinessSettings | None = None) -> Panel:
    """The finished periods of every series that has been sold, is in stock or is to launch."""
    business, tables = business or BusinessSettings(), located(tables)
    sales, time = tables.sales, timeline(tables.sales["date"], business)
    series = all_series(tables, time.last_day)
    _check_size(len(series), time)
    described = describe(series, tables)
    with ThreadPoolExecutor(1) as beside:  # NumPy lets other threads run.
        calendar, country = time.calendar, business.country
        planned = beside.submit(build_plans, tables, series, calendar, time.periods, country)
        grid, units = Grid.of(sales, series, time), demanded(sales)
        summed = beside.submit(grid.total, units)
        unknown, lapsed = _without_rows(grid, described)
    plans, demand = planned.result(), summed.result()
    _add_off_sale(unknown, plans, demand)
    demand[unknown] = np.nan
    out_of_stock = grid.much_of(~sales["in_stock"].to_numpy()) if "in_stock" in sales else None
    if out_of_stock is None:
        out_of_stock = sold_out(demand, series, tables, time)
    if out_of_stock is not None:
        demand[out_of_stock] = np.nan
    if time.starts_late:
        demand[0] = np.nan
    if time.rows.frequency is not Frequency.DAILY and _cut_short(demand):
        demand[-1] = np.nan
        log.warning(
            f"The {time.rows.frequency.unit} from {time.calendar.first_day(time.periods - 1)} is "
            "far below all before it. It is taken as unfinished, and not learned from."
        )
    return Panel(
        series=series,
        calendar=time.calendar,
        demand=demand,
        attributes=attributes_of(described),
        plans=_ended(plans, lapsed, series, time.periods),
        out_of_stock=out_of_stock,
        price_paid=_price_paid(grid, units),
        customers=_customers(grid, units),
        predecessors=predecessors(series, tables.items),
    )


def last_day(sales: pd.DataFrame, business: BusinessSettings | None = None) -> date:
    """The last day that the sales cover: for weekly or monthly rows, the end of the last period."""
    return timeline(sales["date"], business or BusinessSettings()).last_day


def sold_since(sales: pd.DataFrame, series: pd.DataFrame, since: date | Dates) -> Floats:
    """Each series' demand in rows dated `since` or later: one date, or one for each series."""
    start = np.broadcast_to(np.asarray(since, dtype="datetime64[ns]"), len(series))
    recent = np.flatnonzero(sales["date"].to_numpy() >= pd.Series(start).min())
    if not len(recent):
        return np.zeros(len(series))
    rows = sales.iloc[recent]
    column = positions(series, rows)
    counted = (column >= 0) & (rows["date"].to_numpy() >= start[column])
    units = np.nan_to_num(demanded(sales)[recent][counted])
    return np.bincount(column[counted], weights=units, minlength=len(series)).astype(np.float64)


def _check_size(width: int, time: Timeline) -> None:
    if time.periods * width > MAX_CELLS:
        raise InputError(
            f"{width:,} series of {time.periods:,} {time.calendar.frequency.unit}s, from "
            f"{time.days[0]} to {time.days[-1]}, pass the limit of {MAX_CELLS:,} values. Check "
            "those dates, then use a shorter history, fewer locations or a longer period."
        )


def _without_rows(grid: Grid, described: pd.DataFrame) -> tuple[Flags, Flags]:
    """The cells that are unknown for want of a row, and the series that have lapsed."""
    time, marks = grid.time, grid.marks()
    counted = len(grid.sales) - np.count_nonzero(np.isnan(grid.sales["quantity"].to_numpy()))
    if not counted:
        raise InputError("No row of the sales has a quantity. Check that column of the export.")
    listed, marks = marks.max(axis=0) > 0, marks[:-1]
    written, location = marks > np.uint8(Mark.BLANK), pd.factorize(described["location"])[0]
    if time.rows == time.calendar and np.count_nonzero(written) < counted:
        _report_shared_dates(grid.sales)
    launch = _launch_periods(described, time.calendar)
    first = silence.first_periods(written, listed, launch, location)
    unknown = silence.unreported(grid, marks, np.where(listed, first, time.periods), location)
    lapsed = silence.lapsed(unknown, written, time.calendar.frequency)
    for period, row in enumerate(unknown[: int(first.max())]):
        row |= period < first
    return unknown, lapsed


def _report_shared_dates(sales: pd.DataFrame) -> None:
    """Transaction lines share dates all the time. In a table of totals, it may be a slip."""
    again = repeated(sales[["date", *SERIES]])
    if again.any():
        row = sales.iloc[again.argmax()]
        log.info(
            f"Rows that repeat a series and date are added up: {again.sum():,}, "
            f"such as {row['sku']} at {row['location']} on {row['date']:%Y-%m-%d}"
        )


def _launch_periods(described: pd.DataFrame, calendar: Calendar) -> Floats:
    """The period in which each series was launched, where the items say."""
    if "launch" not in described:
        return np.full(len(described), np.nan)
    return np.where(described["launch"].notna(), calendar.periods_of(described["launch"]), np.nan)


def _add_off_sale(off: Flags, plans: Plans, demand: Floats) -> None:
    """Mark where nothing sold because nothing could. A sale shows that it could."""
    if plans.on_sale is not None:
        shut = Schedule(plans.on_sale.values == 0, plans.on_sale.columns)
        for period, row in enumerate(off):
            row |= shut.at(period) & (demand[period] == 0)
    if plans.price is not None:
        # An item that joins the price list after others, and has yet to sell, was not stocked.
        prices = plans.price.values[: len(demand)]
        opening = next((n for n, row in enumerate(prices) if not np.isnan(row).all()), 0)
        late = np.flatnonzero(np.isnan(plans.price.at(opening)))
        joined = np.isnan(prices[:, plans.price.columns[late]]).argmin(axis=0)
        before = np.arange(len(demand))[:, None] < joined
        off[:, late] |= before & ~(before & (demand[:, late] > 0)).any(axis=0)


def _cut_short(demand: Floats) -> bool:
    """Whether the last total is far below those before, as a month-to-date figure would be."""
    recent = demand[-13:]
    totals = recent[:, ~np.isnan(recent).any(axis=0)].sum(axis=1)
    before, last = totals[:-1], totals[-1]
    if len(before) < 6 or before.min() < 20:
        return False
    usual = np.median(before)
    deviation = 1.48 * np.median(np.abs(before - usual))
    return bool(last < min(0.75 * before.min(), usual - 5 * deviation))


def _ended(plans: Plans, lapsed: Flags, series: pd.DataFrame, periods: int) -> Plans:
    """The plans, with lapsed series off sale from the end of the history."""
    sale = plans.on_sale or Schedule(np.ones((1, 1), np.float32), np.zeros(len(series), np.int64))
    # One that the plans already have off sale is explained, and may be due to come back.
    ended = lapsed & (sale.at(periods - 1) > 0)
    if not ended.any():
        return plans
    log.info(
        f"{ended.sum():,} series, such as {' at '.join(series.iloc[ended.argmax()])}, went "
        f"unreported over {silence.LAPSED_DAYS} days ago, and count as no longer on sale"
    )
    values = sale.values[
        np.arange(max(len(sale.values), periods + 1)).clip(max=len(sale.values) - 1)
    ]
    copied, copies = np.unique(sale.columns[ended], return_inverse=True)
    stopped = values[:, copied]
    stopped[periods:] = 0
    columns = sale.columns.astype(np.int64)
    columns[ended] = values.shape[1] + copies
    return replace(plans, on_sale=Schedule(np.hstack([values, stopped]), columns))


def _price_paid(grid: Grid, units: Floats) -> Schedule | None:
    """The average price of each period's sales, carried on through periods without any."""
    if "price" not in grid.sales:
        return None
    price = grid.sales["price"].to_numpy()
    weight = np.where((price > 0) & (units > 0), units, 0)
    paid = grid.total(weight * price)
    with np.errstate(invalid="ignore"):
        paid /= grid.total(weight)
    for period in range(1, len(paid)):
        np.copyto(paid[period], paid[period - 1], where=np.isnan(paid[period]))
    return Schedule(paid, np.arange(grid.width))


def _customers(grid: Grid, units: Floats) -> Floats | None:
    """How many named customers bought in each cell."""
    if "customer" not in grid.sales or grid.sales["customer"].isna().all():
        return None
    bought = (units > 0) & grid.sales["customer"].notna().to_numpy()
    visits = grid.sales[["customer"]].assign(cell=grid.cell, bought=bought)
    return grid.total(bought & ~repeated(visits))
