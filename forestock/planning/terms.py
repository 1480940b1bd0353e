"""The terms on which each series is bought, with defaults filled in and marked."""

from dataclasses import dataclass, fields, replace
from datetime import date, timedelta
from enum import StrEnum

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Floats, Ints, Texts
from forestock.core.errors import InputError
from forestock.core.panel import SERIES
from forestock.core.settings.planning import LONGEST_LEAD_TIME_DAYS, PlanningSettings
from forestock.data.descriptions import describe
from forestock.data.series import predecessors
from forestock.data.tables import Tables
from forestock.planning.dated import NEVER, days_from
from forestock.planning.deliveries import deliveries, measure_lead_times
from forestock.planning.network import warehouses
from forestock.planning.receipts import purchase_orders

YEAR_DAYS = 365


class Sourcing(StrEnum):
    BUY = "buy"
    MAKE = "make"
    TRANSFER = "transfer"


@dataclass(frozen=True)
class Terms:
    """One value per series in each field. An unknown number is NaN."""

    sourcing: Texts
    supplier: Texts
    """For a transfer, the supplying location. Empty if unknown."""
    price_group: Texts
    """Empty if the items table names none."""
    lead_time_days: Ints
    lead_time_spread_days: Floats
    unit_cost: Floats
    order_cost: Floats
    holding_cost_per_year: Floats
    shortage_cost: Floats
    service_level: Floats
    """NaN where the costs alone decide."""
    minimum_order: Floats
    pack_size: Floats
    shelf_life_days: Floats
    launch_day: Ints
    """Days until the item goes on sale; 0 if it has."""
    days_left: Ints
    """Days on sale from today: 0 once it is discontinued, and `NEVER` if no date is set."""
    successor: Texts
    """The item whose launch ends those days, for want of a date of its own. Else empty."""
    default_lead_time: Flags
    default_service_level: Flags
    default_holding_cost: Flags

    @property
    def ending(self) -> Flags:
        """Where the item's last day on sale comes before today's order could."""
        return self.days_left <= self.lead_time_days

    @property
    def life_days(self) -> Floats:
        """How long today's order can be sold after it arrives."""
        return np.maximum(np.fmin(self.shelf_life_days, self.days_left - self.lead_time_days), 0)

    def take(self, series: Ints) -> "Terms":
        return Terms(*(getattr(self, field.name)[series] for field in fields(self)))


NUMBERS = [
    "lead_time_days",
    "unit_cost",
    "order_cost",
    "holding_cost_per_year",
    "shortage_cost",
    "service_level",
    "minimum_order",
    "pack_size",
    "shelf_life_days",
]
SUPPLIERS_OWN = ["lead_time_days", "order_cost", "minimum_order"]
"""Terms that hold for a transfer only when the item's row names the receiving location."""


def item_terms(
    series: pd.DataFrame, tables: Tables, settings: PlanningSettings, as_of: date
) -> Terms:
    """Each series' terms: measured from its orders, stated in the items table, or by default."""
    series = series[SERIES].reset_index(drop=True)
    warehouse = warehouses(series, tables)
    transfer = warehouse.notna().to_numpy()
    items = _stated(series, tables, transfer)
    orders = purchase_orders(tables)
    supplier = warehouse.where(transfer, _suppliers(series, items["supplier"], orders))
    stated = {name: items[name].to_numpy(dtype=np.float64) for name in NUMBERS}

    wanted = series.assign(supplier=supplier)
    lead_time, spread = measure_lead_times(deliveries(orders), wanted, stated["lead_time_days"])
    _refuse_long_lead_times(series, lead_time)
    usual = np.where(transfer, settings.transfer_days, settings.lead_time_days)

    holding = stated["holding_cost_per_year"]
    default_holding = ~(holding > 0) & (stated["unit_cost"] > 0)
    holding = np.where(
        default_holding, settings.holding_rate_per_year * stated["unit_cost"], holding
    )
    costs_known = (holding > 0) & (stated["shortage_cost"] > 0)
    default_service = np.isnan(stated["service_level"]) & ~costs_known

    launch_day = _days_until(as_of, items["launch"], missing=0)
    days_left = _days_until(as_of - timedelta(days=1), items["discontinued"], missing=NEVER)
    # A warehouse's stock of a replaced item must still reach the stores.
    open_ended = (days_left == NEVER) & ~transfer
    successor = np.where(open_ended, _successors(series, tables, launch_day), -1)

    made = series["sku"].isin([] if tables.components is None else tables.components["sku"])
    return Terms(
        sourcing=np.select([transfer, made], [Sourcing.TRANSFER, Sourcing.MAKE], Sourcing.BUY),
        supplier=np.where(supplier.notna(), supplier, ""),
        price_group=np.where(items["price_group"].notna(), items["price_group"], ""),
        lead_time_days=np.ceil(np.where(np.isnan(lead_time), usual, lead_time)).astype(np.int64),
        lead_time_spread_days=spread,
        unit_cost=stated["unit_cost"],
        order_cost=stated["order_cost"],
        holding_cost_per_year=holding,
        shortage_cost=stated["shortage_cost"],
        service_level=np.where(default_service, settings.service_level, stated["service_level"]),
        minimum_order=stated["minimum_order"],
        pack_size=_positive(stated["pack_size"]),
        shelf_life_days=_positive(stated["shelf_life_days"]),
        launch_day=launch_day,
        days_left=np.where(successor >= 0, launch_day[successor], days_left),
        successor=np.append(series["sku"], "")[successor],
        default_lead_time=np.isnan(lead_time),
        default_service_level=default_service,
        default_holding_cost=default_holding & (costs_known | (stated["order_cost"] > 0)),
    )


def _stated(series: pd.DataFrame, tables: Tables, transfer: Flags) -> pd.DataFrame:
    columns, items = [*NUMBERS, "supplier", "price_group", "launch", "discontinued"], tables.items
    stated = describe(series, tables).reindex(columns=columns)
    if items is not None and transfer.any():
        local = items[items["location"].notna()] if "location" in items else None
        own = describe(series, replace(tables, items=local)).reindex(columns=SUPPLIERS_OWN)
        stated.loc[transfer, SUPPLIERS_OWN] = own[transfer]
    return stated


def _successors(series: pd.DataFrame, tables: Tables, launch_day: Ints) -> Ints:
    """The first series to replace each one, or -1. A part that an article still lists has none."""
    successor = np.full(len(series), -1)
    if (replaced := predecessors(series, tables.items)) is not None:
        heirs = np.argsort(-launch_day, kind="stable")
        heirs = heirs[replaced[heirs] >= 0]
        successor[replaced[heirs]] = heirs
    listed = [] if tables.components is None else tables.components["component"]
    return np.where(series["sku"].isin(listed), -1, successor)


def _suppliers(series: pd.DataFrame, stated: pd.Series, orders: pd.DataFrame) -> pd.Series:
    """The stated supplier, else that of the series' latest order."""
    latest = orders.sort_values("due", kind="stable").groupby(SERIES)["supplier"].last()
    return stated.astype(object).where(stated.notna(), series.join(latest, on=SERIES)["supplier"])


def _refuse_long_lead_times(series: pd.DataFrame, days: Floats) -> None:
    if len(beyond := np.flatnonzero(days > LONGEST_LEAD_TIME_DAYS)):
        raise InputError(
            f'Item "{series["sku"].iloc[beyond[0]]}" has a lead time of {days[beyond[0]]:,.0f} '
            f'days, and the limit is {LONGEST_LEAD_TIME_DAYS:,}. Correct its "lead_time_days".'
        )


def _positive(values: Floats) -> Floats:
    """An export writes 0 for a pack size or shelf life that was never set."""
    return np.where(values > 0, values, np.nan)


def _days_until(as_of: date, dates: pd.Series, missing: int) -> Ints:
    days = np.nan_to_num(days_from(as_of, pd.to_datetime(dates)), nan=missing)
    return np.clip(days, 0, NEVER).astype(np.int64)
