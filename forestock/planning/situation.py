"""Everything that risk and buying start from, gathered from the tables and a forecast."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats, Ints, sums_by
from forestock.core.errors import InputError
from forestock.core.forecast import Forecast
from forestock.core.panel import SERIES
from forestock.core.settings.planning import PlanningSettings, Unmet
from forestock.core.settings.root import Settings
from forestock.data.history import last_day
from forestock.data.orders import outstanding
from forestock.data.series import positions, series_in
from forestock.data.tables import Tables
from forestock.planning.dated import Dated, days_from
from forestock.planning.deliveries import deliveries, supplier_lateness
from forestock.planning.demand import CLOSING_DAYS, Demand, consumed, widened
from forestock.planning.network import Links, link, with_sources
from forestock.planning.projection import Projection
from forestock.planning.receipts import Receipts, open_receipts, purchase_orders
from forestock.planning.stock import Stock, current_stock, expiring
from forestock.planning.terms import Terms, item_terms

LONGEST_GAP_DAYS = 366
"""The most days that the forecast may stand in for missing sales."""


@dataclass(frozen=True)
class Situation:
    """The business on the morning of the as-of date, with one entry per series in each array."""

    series: pd.DataFrame
    as_of: date
    settings: PlanningSettings
    unmet: Unmet
    terms: Terms
    stock: Stock
    receipts: Receipts
    demand: Demand
    links: Links
    price: Floats
    """The selling price, or NaN."""
    on_time_share: Floats
    """Of the supplier's recent deliveries, or NaN."""

    @cached_property
    def projection(self) -> Projection:
        """With every order arriving at its supplier's median lateness."""
        stock = self.stock
        waste = expiring(stock.lots, self.demand)
        return Projection(
            self.demand, stock.on_hand - stock.backordered, self.receipts.expected(), waste
        )

    @property
    def on_order(self) -> Floats:
        supply = self.projection.receipts
        return sums_by(supply.series, supply.quantity, len(self.series))

    @property
    def overdue(self) -> Floats:
        """Units on orders that are too late to count."""
        receipts = self.receipts
        units = receipts.quantity * receipts.written_off
        return sums_by(receipts.series, units, len(self.series))


def survey(
    tables: Tables,
    forecast: Forecast,
    settings: PlanningSettings,
    as_of: date | None = None,
    prices: Floats | None = None,
    approved: pd.DataFrame | None = None,
) -> Situation:
    """Bring stock, supply and demand to the as-of date.

    `prices` go with the forecast's series. `approved` holds suggestions that count as supply, as
    rows of `order_id, sku, location, quantity, due`.
    """
    sales_end = last_day(tables.sales) + timedelta(days=1)
    as_of = _checked(as_of or planning_day(tables, sales_end), forecast.calendar.start)
    today = (as_of - forecast.calendar.start).days
    orders, promised = purchase_orders(tables), _customer_orders(tables)
    approved = orders.iloc[:0] if approved is None else approved
    listed = [tables.inventory, orders[orders["outstanding"] > 0], promised, approved]
    series = _all_series(forecast.series, listed, tables)
    forecast = widened(forecast, series)

    unmet = settings.unmet or usual_unmet(tables)
    stock = current_stock(series, tables, orders, Demand(forecast, today), sales_end)
    firm = Dated(
        positions(series, promised),
        days_from(as_of, promised["due"]).astype(np.int64),
        promised["quantity"].to_numpy(dtype=np.float64),
    )
    forecast = consumed(forecast, today, firm, settings.consumption_days)
    stock, firm = _owed_once(stock, firm, unmet)

    terms = item_terms(series, tables, settings, as_of)
    lateness = supplier_lateness(deliveries(orders))
    on_time = {supplier: np.mean(late <= 0) for supplier, late in lateness.items()}
    price = np.full(len(series), np.nan)
    if prices is not None:
        price[: len(prices)] = prices
    return Situation(
        series=series,
        as_of=as_of,
        settings=settings,
        unmet=unmet,
        terms=terms,
        stock=stock,
        receipts=open_receipts(series, orders, approved, lateness, as_of, settings.overdue_days),
        demand=Demand(forecast, today, firm),
        links=link(series, tables),
        price=price,
        on_time_share=pd.Series(terms.supplier).map(on_time).to_numpy(dtype=np.float64),
    )


def days_to_plan(
    series: pd.DataFrame, tables: Tables, settings: Settings, start: date, as_of: date
) -> int:
    """The days of forecast from `start` that planning needs: those of its longest chain."""
    series = _all_series(series, [tables.inventory, _customer_orders(tables)], tables)
    terms, links = item_terms(series, tables, settings.planning, as_of), link(series, tables)
    own = terms.lead_time_days + np.ceil(2 * terms.lead_time_spread_days)
    chain = own.copy()
    for _ in range(links.level.max(initial=0)):
        np.maximum.at(chain, links.source, chain[links.user] + own[links.source])
    days = max(int(chain.max(initial=0)) + 2 * settings.planning.review_days, CLOSING_DAYS)
    if tables.price_tiers is not None:
        days = max(days, settings.bulk.most_cover_days)
    return (_checked(as_of, start) - start).days + days


def planning_day(tables: Tables, sales_end: date) -> date:
    """The default as-of date: the day after the sales, or after the stock count if it is newer."""
    inventory = tables.inventory
    if inventory is None or "date" not in inventory or inventory["date"].isna().all():
        return sales_end
    return max(sales_end, inventory["date"].max().date() + timedelta(days=1))


def usual_unmet(tables: Tables) -> Unmet:
    """A business that records backorders or customer orders has customers who wait."""
    inventory = tables.inventory
    owes = inventory is not None and "backordered" in inventory and inventory["backordered"].any()
    return Unmet.BACKORDERED if owes or tables.customer_orders is not None else Unmet.LOST


def as_known(tables: Tables, as_of: date) -> Tables:
    """The sales, stock counts and orders as they stood on the morning of an earlier day."""
    morning = pd.Timestamp(as_of)
    inventory, orders = tables.inventory, tables.orders
    if inventory is not None:
        inventory = inventory[inventory["date"] < morning] if "date" in inventory else None
    if orders is not None:
        dates = orders.reindex(columns=["ordered", "due", "received"]).astype("datetime64[ns]")
        later = dates["received"] >= morning
        undone = orders.columns.intersection(["received", "received_quantity", "status"])
        orders = orders.assign(**{name: orders[name].mask(later) for name in undone})
        orders = orders[dates["ordered"].fillna(dates["due"]) < morning]
    sales = tables.sales[tables.sales["date"] < morning]
    return replace(tables, sales=sales, inventory=inventory, orders=orders, customer_orders=None)


def _checked(as_of: date, start: date) -> date:
    if as_of < start:
        raise InputError(f"Cannot plan as of {as_of}, as the sales go on until {start}.")
    if (as_of - start).days > LONGEST_GAP_DAYS:
        raise InputError(
            f"Cannot plan as of {as_of} from sales that end before {start}, over a year earlier. "
            "Give newer sales, or check the as-of date and the dates in the inventory."
        )
    return as_of


def _customer_orders(tables: Tables) -> pd.DataFrame:
    orders = tables.customer_orders
    if orders is None:
        return pd.DataFrame(columns=[*SERIES, "quantity", "due"])
    orders = orders.assign(quantity=outstanding(orders))
    return orders[orders["quantity"] > 0]


def _all_series(
    forecast: pd.DataFrame, others: list[pd.DataFrame | None], tables: Tables
) -> pd.DataFrame:
    listed = [forecast[SERIES], *(series_in(frame) for frame in others if frame is not None)]
    return with_sources(pd.concat(listed).drop_duplicates(ignore_index=True), tables)


def _owed_once(stock: Stock, firm: Dated, unmet: Unmet) -> tuple[Stock, Dated]:
    """Count what is owed today only once.

    Backorders, overdue customer orders and negative stock are three records of the same debt.
    Where customers do not wait, negative stock is a bookkeeping error and no debt.
    """
    past: Ints = np.flatnonzero(firm.day < 0)
    overdue = sums_by(firm.series[past], firm.quantity[past], len(stock.on_hand))
    owed = np.maximum(stock.backordered, overdue)
    if unmet is Unmet.BACKORDERED:
        owed = np.maximum(owed, -stock.on_hand)
    stock = replace(stock, on_hand=np.maximum(stock.on_hand, 0), backordered=owed)
    return stock, replace(firm, quantity=np.where(firm.day < 0, 0, firm.quantity))
