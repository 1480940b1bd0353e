"""Open purchase orders, and when each is likely to arrive."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Floats, Ints, Texts
from forestock.data.descriptions import match
from forestock.data.orders import outstanding
from forestock.data.series import positions
from forestock.data.tables import Tables
from forestock.planning.dated import Dated, days_from

SCENARIOS = 11
"""Equally likely degrees of lateness. The middle one is the median."""

COLUMNS = {
    "order_id": object,
    "sku": object,
    "location": object,
    "supplier": object,
    "quantity": float,
    "received_quantity": float,
    "ordered": "datetime64[ns]",
    "due": "datetime64[ns]",
    "received": "datetime64[ns]",
}


@dataclass(frozen=True)
class Receipts:
    """One entry per order that has yet to arrive. Days count from today."""

    series: Ints
    quantity: Floats
    reference: Texts
    due: Ints
    arrivals: Ints
    """Axes (scenario, order), from the supplier at its promptest to its slowest."""
    written_off: Flags
    """So long overdue that it no longer counts as supply."""
    approved: Flags
    """A suggestion that was approved here, and that the ERP does not show yet."""

    def expected(self, scenario: Ints | int = SCENARIOS // 2) -> Dated:
        """The orders that count, in one scenario for all or for each order."""
        counted = self.counted
        days = self.arrivals[scenario, np.arange(len(self.series))]
        return Dated(self.series[counted], days[counted], self.quantity[counted])

    @property
    def counted(self) -> Ints:
        """The position here of each entry of `expected`."""
        return np.flatnonzero(~self.written_off)

    def written_off_references(self, width: int) -> Texts:
        """For each series, the orders that no longer count, joined by commas."""
        references = pd.Series(self.reference[self.written_off], dtype=object)
        joined = references.groupby(self.series[self.written_off]).agg(", ".join)
        return joined.reindex(range(width), fill_value="").to_numpy(dtype=object)


def purchase_orders(tables: Tables) -> pd.DataFrame:
    """The orders with every optional column, the units `delivered` and those `outstanding`."""
    given = tables.orders
    orders = (
        (pd.DataFrame() if given is None else given).reindex(columns=[*COLUMNS]).astype(COLUMNS)
    )
    if tables.items is not None and "supplier" in tables.items:
        named = tables.items.dropna(subset="supplier")
        rows, lines = match(named, orders)
        usual = np.full(len(orders), None, dtype=object)
        usual[lines] = named["supplier"].to_numpy()[rows]  # The most specific row comes last.
        orders["supplier"] = orders["supplier"].where(orders["supplier"].notna(), usual)
    in_full = orders["quantity"].where(orders["received"].notna(), 0)
    return orders.assign(
        delivered=orders["received_quantity"].fillna(in_full),
        outstanding=0.0 if given is None else outstanding(given),
    )


def open_receipts(
    series: pd.DataFrame,
    orders: pd.DataFrame,
    approved: pd.DataFrame,
    lateness: Mapping[str, Floats],
    as_of: date,
    overdue_days: int,
) -> Receipts:
    """Date the open orders by their suppliers' records, and add the approved suggestions.

    An order that is overdue, with no record to go by, is expected to take as long again.
    """
    orders = orders[orders["outstanding"] > 0]
    due = days_from(as_of, orders["due"]).astype(np.int64)
    arrivals = np.tile(np.abs(due), (SCENARIOS, 1))
    patience = np.full(len(orders), float(overdue_days))
    for supplier, rows in orders.groupby("supplier").indices.items():
        if (late := lateness.get(supplier)) is not None:
            arrivals[:, rows] = _arrivals(due[rows], late)
            patience[rows] = max(overdue_days, np.quantile(late, 0.95))
    promised = days_from(as_of, approved["due"]).astype(np.int64)
    return Receipts(
        series=np.append(positions(series, orders), positions(series, approved)),
        quantity=np.append(orders["outstanding"], approved["quantity"]).astype(np.float64),
        reference=np.append(orders["order_id"], approved["order_id"]),
        due=np.append(due, promised),
        arrivals=np.hstack([arrivals, np.tile(np.abs(promised), (SCENARIOS, 1))]),
        written_off=np.append(-due > patience, -promised > overdue_days),
        approved=np.arange(len(orders) + len(approved)) >= len(orders),
    )


def _arrivals(due: Ints, late: Floats) -> Ints:
    """Quantiles of the day of arrival, among past deliveries that would not have come by now."""
    passed = np.searchsorted(late, -due)
    levels = (np.arange(SCENARIOS)[:, None] + 0.5) / SCENARIOS
    chosen = np.minimum(passed + levels * (len(late) - passed), len(late) - 1).astype(np.int64)
    return np.where(passed < len(late), due + late[chosen], np.abs(due)).astype(np.int64)
