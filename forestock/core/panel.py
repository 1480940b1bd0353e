"""The history of every series, as one period-by-series grid."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Floats, Ints, columns_of
from forestock.core.calendar import Calendar
from forestock.core.frequency import Frequency
from forestock.core.plans import Plans, Schedule

SERIES = ["sku", "location"]
PARTITION_SERIES = 16_000
"""The most series that are worked on at once. Results do not depend on it."""


@dataclass(frozen=True)
class Whole:
    """What a part of a panel must know of all its series."""

    width: int
    item_events: frozenset[str]
    """The events that single out items, and so are promotions. The rest reach a location alike."""


@dataclass(frozen=True)
class Panel:
    """Demand by period and series, with what is known about each.

    An *origin* is a number of periods: a forecast made at origin `n` has seen periods 0 to
    `n - 1`, and its first step is period `n`.
    """

    series: pd.DataFrame
    """One row per series, in column order: `sku` and `location`, as text."""
    calendar: Calendar
    demand: Floats
    """Units, as float32. NaN is unknown: not on sale, out of stock, closed or not reported."""
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Text that describes each series' item and location, such as category or region."""
    plans: Plans = field(default_factory=Plans)
    out_of_stock: Flags | None = None
    """Where demand is unknown because stock ran out, if the sales or the stock list say so."""
    price_paid: Schedule | None = None
    """The latest price in the sales. It is known only afterwards, unlike the listed price."""
    customers: Floats | None = None
    """How many customers bought in each period, zero if none, where the sales name them."""
    predecessors: Ints | None = None
    """The series that each one replaces, or -1."""
    taken_from: Whole | None = None

    @property
    def frequency(self) -> Frequency:
        return self.calendar.frequency

    @property
    def periods(self) -> int:
        """The length of the history, which is also its latest origin."""
        return len(self.demand)

    @property
    def width(self) -> int:
        """The number of series."""
        return len(self.series)

    @property
    def next_day(self) -> date:
        """The day after the history ends."""
        return self.calendar.first_day(self.periods)

    @cached_property
    def whole(self) -> Whole:
        """This panel, or the one that its series were taken from."""
        if self.taken_from is not None:
            return self.taken_from
        place = pd.factorize(self.series["location"])[0]
        first = np.unique(place, return_index=True)[1][place]
        events = self.plans.events.items()
        named = (name for name, event in events if (event.columns != event.columns[first]).any())
        return Whole(self.width, frozenset(named))

    def partitions(self, most: int | None = None) -> list[Ints]:
        """The series' positions, cut evenly into runs of at most so many."""
        size = min(most or PARTITION_SERIES, PARTITION_SERIES)
        return np.array_split(np.arange(self.width), -(-self.width // size))

    def price_in(self, period: int) -> Floats | None:
        """Each series' price in a past period: listed, else paid, else NaN. None without prices."""
        listed, paid = self.plans.price, self.price_paid
        if listed is None or paid is None:
            only = listed or paid
            return None if only is None else only.at(period)
        price = listed.at(period)
        return np.where(np.isnan(price), paid.at(period), price)

    def latest_price(self) -> Floats:
        """Each series' price when the history ends, or NaN."""
        price = self.price_in(self.periods - 1)
        return np.full(self.width, np.nan, dtype=np.float32) if price is None else price

    def until(self, origin: int) -> "Panel":
        """The history as it stood at an earlier origin. Plans are kept: they are known ahead."""
        paid = self.price_paid
        return replace(
            self,
            demand=self.demand[:origin],
            out_of_stock=None if self.out_of_stock is None else self.out_of_stock[:origin],
            customers=None if self.customers is None else self.customers[:origin],
            price_paid=paid and Schedule(paid.values[: max(origin, 1)], paid.columns),
        )

    def take(self, series: Ints) -> "Panel":
        """Some of the series, by position."""
        predecessors = self.predecessors
        if predecessors is not None:
            moved_to = np.full(self.width + 1, -1)
            moved_to[series] = np.arange(len(series))
            predecessors = moved_to[predecessors[series]]
        return Panel(
            series=self.series.iloc[series].reset_index(drop=True),
            calendar=self.calendar,
            demand=columns_of(self.demand, series),
            attributes=self.attributes.reindex(series).reset_index(drop=True),
            plans=self.plans.take(series),
            out_of_stock=None if self.out_of_stock is None else self.out_of_stock[:, series],
            price_paid=self.price_paid and self.price_paid.take(series),
            customers=None if self.customers is None else self.customers[:, series],
            predecessors=predecessors,
            taken_from=self.whole,
        )
