"""The features of demand, each a function of what was known at an origin.

The history is read once, in order, into running averages; a snapshot is their state at an origin.
A period after the origin has not been read yet, so it cannot leak. Each partition of the series
is read by itself, and the features that pool series are then reduced from all of them.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats, Ints
from forestock.core.cluster import spread
from forestock.core.frequency import Frequency
from forestock.core.panel import Panel
from forestock.feature_repo.peers import peer_keys, peer_labels

SPANS = ("shortest", "shorter", "short", "long", "longer", "longest")
HALF_LIVES = {
    Frequency.DAILY: (1.5, 4, 10, 25, 70, 250),
    Frequency.WEEKLY: (0.7, 2, 4, 9, 20, 60),
    Frequency.MONTHLY: (0.7, 2, 4, 8, 18, 60),
}
"""In periods, for each of `SPANS`."""
SHORT, LONGER = 2, 4

BULK_ORDER = 8
"""A sale counts for at most this many times the largest of the series' usual sizes."""

GENERATIONS = 5
"""How far back a chain of replaced items hands down its history."""

OWN_FEATURES = {
    **{f"mean_{span}": f"Mean demand over the {span} span, bulk orders damped" for span in SPANS},
    **{f"selling_{span}": f"Share of periods with a sale, {span} span" for span in SPANS[1::2]},
    **{f"weekday_{day}": f"Mean demand on weekday {day} (Monday is 0)" for day in range(7)},
    "last_size": "The latest sale",
    "size": "Mean size of a sale",
    "size_variation": "Squared coefficient of variation of the sizes",
    "sales_seen": "Periods with a sale so far",
    "since_sale": "Known periods since the latest sale",
    "since_known": "Periods since demand was last known",
    "mean_when_selling": "The short mean as it stood at the latest sale",
    "age": "Periods since the first sale",
    "customers": "Mean number of customers in a period with a sale",
    "usual_price": "Mean price over the longer span",
    "price": "The latest price",
}
POOLED_FEATURES = {
    "item_mean": "Mean demand for the item across its locations",
    "item_trend": "The item's shorter mean over its longer, across its locations",
    "peer_mean": "Typical demand of a series in the group of peers",
}
FEATURES = OWN_FEATURES | POOLED_FEATURES
FEATURE_NAMES = tuple(FEATURES)


def decay(frequency: Frequency) -> Floats:
    """What is left of an observation's weight after one period, for each of `SPANS`."""
    return (0.5 ** (1 / np.array(HALF_LIVES[frequency]))).astype(np.float32)


def compute_features(history: Panel, origins: Sequence[int]) -> Floats:
    """The snapshots at rising `origins`, with axes (origin, feature, series)."""
    snapshots = np.empty((len(origins), len(FEATURES), history.width), dtype=np.float32)
    own, partitions = len(OWN_FEATURES), history.partitions()
    tasks = (partial(_own_features, _with_ancestors(history, part), origins) for part in partitions)
    for part, values in zip(partitions, spread(tasks), strict=True):
        snapshots[:, :own, part[0] : part[-1] + 1] = values[..., : len(part)]
    items = pd.factorize(history.series["sku"])[0]
    peers = pd.factorize(peer_labels(history, peer_keys(history)))[0]
    for snapshot in snapshots:
        pooled = _pooled(dict(zip(OWN_FEATURES, snapshot[:own], strict=True)), items, peers)
        snapshot[own:] = [pooled[name] for name in POOLED_FEATURES]
    return snapshots


def _with_ancestors(history: Panel, series: Ints) -> Panel:
    """Some series, followed by any others whose history they inherit."""
    if history.predecessors is not None:
        for _generation in range(GENERATIONS):
            replaced = history.predecessors[series]
            series = np.append(series, np.setdiff1d(replaced[replaced >= 0], series))
    return history.take(series)


def _own_features(history: Panel, origins: Sequence[int]) -> Floats:
    snapshots = np.empty((len(origins), len(OWN_FEATURES), history.width), dtype=np.float32)
    memory = _Memory(history)
    for origin, snapshot in zip(origins, snapshots, strict=True):
        if not memory.periods <= origin <= history.periods:
            raise ValueError(f"origin {origin} is out of order or after the history's end")
        while memory.periods < origin:
            memory.read_period()
        values = memory.snapshot()
        np.stack([values[name] for name in OWN_FEATURES], out=snapshot)
    return snapshots


def _pooled(own: dict[str, Floats], items: Ints, peers: Ints) -> dict[str, Floats]:
    return {
        "item_mean": _group_mean(own["mean_long"], items),
        "item_trend": _trend(own["mean_shorter"], own["mean_longer"], items),
        # Square roots keep a few large series from speaking for their whole group.
        "peer_mean": _group_mean(np.sqrt(own["mean_longer"]), peers) ** 2,
    }


class _Average:
    """Exponentially weighted means that skip what is unknown. Axes (decay, series)."""

    def __init__(self, decays: Floats, width: int) -> None:
        self.fading = 1 - decays.reshape(-1, 1)
        self.total = np.zeros((len(self.fading), width), dtype=np.float32)
        self.weight = np.zeros_like(self.total)

    def add(self, values: Floats, known: Floats) -> None:
        """`values` are zero where `known` is. A mean stands still while nothing is known."""
        kept = 1 - self.fading * (1 if known.all() else known)
        self.total *= kept
        self.total += values
        self.weight *= kept
        self.weight += known

    @property
    def mean(self) -> Floats:
        return _ratio(self.total, self.weight)


class _Memory:
    """What has been seen of every series so far."""

    def __init__(self, history: Panel) -> None:
        self.history, self.periods = history, 0
        decays, width = decay(history.frequency), history.width
        self.demand = _Average(decays, width)
        self.selling = _Average(decays[1::2], width)
        self.weekdays = [_Average(decays[-1] ** 7, width) for _ in range(7)]
        self.size, self.square, self.customers = (
            _Average(np.array(0.97, dtype=np.float32), width) for _ in range(3)
        )
        self.price = _Average(decays[LONGER], width)
        self.sales_seen, self.since_sale, self.since_known, self.age = np.zeros((4, width), "f4")
        self.last_size, self.mean_when_selling, self.last_price = np.full((3, width), np.nan, "f4")
        self.started = np.zeros(width, dtype=bool)

    def read_period(self) -> None:
        demand = self.history.demand[self.periods]
        if (on_sale := self.history.plans.on_sale) is not None:
            share = on_sale.at(self.periods)
            demand = demand / np.where(share > 0, share, 1)
        demand = self._inherited(demand)
        known, sold = (demand >= 0).astype(np.float32), demand > 0
        selling = sold.astype(np.float32)
        units = np.fmin(np.fmax(demand, 0), self._bulk_limit())
        self.demand.add(units, known)
        self.selling.add(selling, known)
        self.size.add(units, selling)
        self.square.add(units * units, selling)
        if self.history.frequency is Frequency.DAILY:
            self.weekdays[self.history.calendar.first_day(self.periods).weekday()].add(units, known)
        if self.history.customers is not None:
            self.customers.add(self.history.customers[self.periods] * selling, selling)
        self._read_price()
        self.sales_seen += selling
        self.age += self.sales_seen > 0
        self.since_sale = (self.since_sale + known) * (1 - selling)
        self.since_known = (self.since_known + 1) * (1 - known)
        self.last_size = np.where(sold, units, self.last_size)
        short = _ratio(self.demand.total[SHORT], self.demand.weight[SHORT])
        self.mean_when_selling = np.where(sold, short, self.mean_when_selling)
        self.periods += 1

    def snapshot(self) -> dict[str, Floats]:
        means, size = self.demand.mean, self.size.mean[0]
        return {
            **{f"mean_{span}": mean for span, mean in zip(SPANS, means, strict=True)},
            **{f"selling_{s}": v for s, v in zip(SPANS[1::2], self.selling.mean, strict=True)},
            **{f"weekday_{day}": average.mean[0] for day, average in enumerate(self.weekdays)},
            "last_size": self.last_size,
            "size": size,
            "size_variation": np.maximum(_ratio(self.square.mean[0], size * size) - 1, 0),
            "sales_seen": self.sales_seen,
            "since_sale": self.since_sale,
            "since_known": self.since_known,
            "mean_when_selling": self.mean_when_selling,
            "age": self.age,
            "customers": self.customers.mean[0],
            "usual_price": self.price.mean[0],
            "price": self.last_price,
        }

    def _inherited(self, demand: Floats) -> Floats:
        """Until a series has a history of its own, it has that of the item it replaces."""
        predecessors = self.history.predecessors
        if predecessors is None:
            return demand
        self.started |= demand > 0
        waiting = ~self.started & (predecessors >= 0)
        source = np.arange(len(demand))
        for _generation in range(GENERATIONS):
            source = np.where(waiting[source], predecessors[source], source)
        return np.fmax(demand, demand[source])

    def _bulk_limit(self) -> Floats:
        """NaN, which is no limit, until a series has had a few sales."""
        usual = np.sqrt(self.square.mean[0])
        return np.where(self.sales_seen >= 3, BULK_ORDER * usual, np.float32("nan"))

    def _read_price(self) -> None:
        price = self.history.price_in(self.periods)
        if price is not None:
            priced = price > 0
            self.price.add(np.fmax(price, 0), priced.astype(np.float32))
            self.last_price = np.where(priced, price, self.last_price)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return top / bottom


def _group_mean(values: Floats, groups: Ints) -> Floats:
    known = ~np.isnan(values)
    totals = np.bincount(groups, np.where(known, values, 0)).astype(float)
    return _ratio(totals, np.bincount(groups, known).astype(float))[groups]


def _trend(recent: Floats, usual: Floats, groups: Ints) -> Floats:
    usual = _group_mean(usual, groups)
    return _ratio(_group_mean(recent, groups), np.where(usual > 0, usual, np.nan))
