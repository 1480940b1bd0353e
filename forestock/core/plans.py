"""What is known of a period before it comes: prices, promotions, events and closures."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from forestock.core.arrays import Floats, Ints, columns_of


@dataclass(frozen=True)
class Schedule:
    """A value for every period and series. The last row holds for all later periods.

    Series with the same values, such as a store's items on its event days, share a column.
    """

    values: Floats
    """Axes (period, column)."""
    columns: Ints
    """The column of each series."""

    def at(self, periods: ArrayLike, series: Ints | None = None) -> Floats:
        """Values at pairs of period and series, which broadcast; by default for every series."""
        rows = np.clip(np.asarray(periods), 0, len(self.values) - 1)
        if series is None:
            return np.take(self.values[rows], self.columns, axis=-1)
        return self.values[rows, self.columns[series]]

    def first_rows(self, periods: int) -> Floats:
        """A copy of `values` with exactly so many periods, cut short or with the last repeated."""
        return self.values[np.minimum(np.arange(periods), len(self.values) - 1)]

    def take(self, series: Ints) -> "Schedule":
        used, columns = np.unique(self.columns[series], return_inverse=True)
        return Schedule(columns_of(self.values, used), columns)


@dataclass(frozen=True)
class Plans:
    price: Schedule | None = None
    """The listed price, NaN where there is none."""
    promotions: Mapping[str, Schedule] = field(default_factory=dict)
    """The other numeric columns of the prices table, zero where they have no row."""
    events: Mapping[str, Schedule] = field(default_factory=dict)
    """For each event, the share of the period's days on which it runs."""
    on_sale: Schedule | None = None
    """The share of the period's days on which the item is listed and its location open."""

    def take(self, series: Ints) -> "Plans":
        return Plans(
            price=self.price and self.price.take(series),
            promotions={name: plan.take(series) for name, plan in self.promotions.items()},
            events={name: plan.take(series) for name, plan in self.events.items()},
            on_sale=self.on_sale and self.on_sale.take(series),
        )
