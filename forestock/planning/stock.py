"""Stock on the morning of the as-of date, and how much of it will expire unsold."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from forestock.core.arrays import Dates, Flags, Floats, Ints, sums_by
from forestock.core.calendar import Calendar
from forestock.core.panel import SERIES
from forestock.data.history import sold_since
from forestock.data.series import blocks, positions
from forestock.data.tables import Tables
from forestock.planning.dated import NEVER, Dated, days_from
from forestock.planning.demand import Demand


@dataclass(frozen=True)
class Stock:
    on_hand: Floats
    backordered: Floats
    lots: Dated
    """The part of the stock that has an expiry, on the first day that it cannot be sold."""
    age_days: Ints
    """Days of sales and receipts since the count, with which it was rolled forward."""
    known: Flags
    """Whether the inventory covers the location. There, an item that is not listed has none."""


def current_stock(
    series: pd.DataFrame, tables: Tables, orders: pd.DataFrame, demand: Demand, sales_end: date
) -> Stock:
    """Each series' latest count, plus receipts and less sales since.

    `sales_end` is the day after the sales. From then until today, the forecast stands in for them.
    """
    width, calendar = len(series), demand.forecast.calendar
    as_of = np.datetime64(calendar.start, "D") + demand.today
    unseen_from = (sales_end - as_of.item()).days
    rows = _latest_counts(series, tables.inventory, as_of.item(), unseen_from)
    counted = np.full(width, np.nan)
    counted[rows["series"]] = rows["day"]
    # An unlisted item had no stock when its location was last counted.
    latest = pd.Series(counted).groupby(series["location"].to_numpy()).transform("max").to_numpy()
    since = np.nan_to_num(np.where(np.isnan(counted), latest, counted)).astype(np.int64)

    gone = demand.total(np.minimum(np.maximum(since, unseen_from), 0), 0).mean
    gone = np.where(demand.forecast.whole, np.rint(gone), gone)
    if (since < unseen_from).any():
        gone += _sold(series, tables.sales, as_of + since, calendar, sales_end)
    receiver = positions(series, orders)
    arrived = (receiver >= 0) & (days_from(as_of.item(), orders["received"]) >= since[receiver])
    arrived &= ~np.isnan(latest[receiver])
    came = sums_by(receiver[arrived], orders["delivered"][arrived], width)

    count = sums_by(rows["series"], rows["on_hand"], width)
    return Stock(
        on_hand=np.maximum(count + came - gone, np.minimum(count + came, 0)),
        backordered=sums_by(rows["series"], rows["backordered"].fillna(0), width),
        lots=_lots_left(rows, gone, as_of.item()),
        age_days=np.maximum(-since, 0),
        known=~np.isnan(latest),
    )


def expiring(lots: Dated, demand: Demand) -> Dated:
    """The units expected to expire unsold, when the lot that expires first is sold first."""
    if not len(lots.series):
        return lots
    series = np.unique(lots.series)
    lots, demand = lots.take(series), demand.take(series)
    days = lots.days_before(np.full(len(series), lots.day.max() + 1))
    days = np.vstack([np.zeros(len(series), dtype=np.int64), days])
    offered = np.maximum(lots.before(days + 1) - demand.firm.before(days), 0)
    expired = lots.before(np.ones(len(series), dtype=np.int64))
    offered = np.maximum(offered - expired, 0)
    sales = demand.total(0, days)
    unsold = np.maximum(offered - sales.mean + sales.shortfall(offered), 0)
    waste = np.diff(np.maximum.accumulate(unsold) + expired, axis=0, prepend=0)
    slot, column = np.nonzero(waste > 0)
    return Dated(series[column], days[slot, column], waste[slot, column])


def _latest_counts(
    series: pd.DataFrame, inventory: pd.DataFrame | None, as_of: date, undated: int
) -> pd.DataFrame:
    """The rows of each series' latest count, with the `day` on whose morning it held.

    Items may be counted on different days. But a day on which most of a location's items were
    listed anew is a snapshot of it all, and an item that it leaves out has none.
    """
    columns = [*SERIES, "on_hand", "backordered", "date", "expires"]
    rows = pd.DataFrame(columns=columns) if inventory is None else inventory
    column, day = positions(series, rows), np.full(len(rows), undated, dtype=np.int32)
    for block in blocks(len(rows)) if "date" in rows else ():  # Years of daily counts are long.
        day[block] = np.nan_to_num(days_from(as_of, rows["date"].iloc[block]) + 1, nan=undated)
    first, last = np.full((2, len(series)), [[NEVER], [-NEVER]], dtype=np.int32)
    np.minimum.at(first, column, day)
    np.maximum.at(last, column, day)
    days = pd.DataFrame({"min": first, "max": last})[first <= last]
    place = series["location"].to_numpy()[days.index]
    newest = days["max"] == days["max"].groupby(place).transform("max")
    complete = (newest & (days["min"] < days["max"])).groupby(place).transform("mean") > 0.5
    last[days.index[complete & ~newest]] = NEVER
    chosen = day == last[column]
    return rows[chosen].reindex(columns=columns).assign(series=column[chosen], day=day[chosen])


def _sold(
    series: pd.DataFrame, sales: pd.DataFrame, since: Dates, calendar: Calendar, end: date
) -> Floats:
    """Sales from a day on. Of a week's or month's total, the later days get their share."""
    if (end - sales["date"].max().date()).days == 1:
        return sold_since(sales, series, since)
    period = calendar.periods_of(since)
    first, following = calendar.first_days(period), calendar.first_days(period + 1)
    later = sold_since(sales, series, following)
    share = (following - since) / (following - first)
    return np.asarray(later + share * (sold_since(sales, series, first) - later))


def _lots_left(rows: pd.DataFrame, gone: Floats, as_of: date) -> Dated:
    """The lots, less what has been sold from those that were still good at the count."""
    lots = rows[rows["expires"].notna() & (rows["on_hand"] > 0)].sort_values("expires")
    series, units = lots["series"].to_numpy(), lots["on_hand"].to_numpy(dtype=np.float64)
    day = days_from(as_of, pd.to_datetime(lots["expires"])).astype(np.int64) + 1
    good = np.where(day > lots["day"], units, 0)
    earlier = pd.Series(good).groupby(series).cumsum().to_numpy() - good
    return Dated(series, np.maximum(day, 0), units - np.clip(gone[series] - earlier, 0, good))
