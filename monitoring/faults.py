"""Data that cannot be right: a feed gone silent, prices on another scale, another unit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.panel import Panel
from forestock.core.plans import Schedule
from forestock.monitoring.groups import Groups
from forestock.monitoring.symptoms import WINDOWS, Cause, Symptom

MISSED_SALES = 10
"""A silence is a fault once this many sales should have been seen in it."""
SHUT = 0.1
"""With less than this share of the usual number of series selling, the doors are shut."""
PRICE_JUMP = 30
"""No repricing is this large."""
REPRICED_SERIES = 5
"""Fewer than this can be giveaways or clearances."""
SIZE_JUMP = 300
"""Sales this many times their usual size are in another unit, such as grams, whole or not."""


def dead_feeds(panel: Panel, groups: Groups) -> Iterator[Symptom]:
    """Groups that have stopped selling altogether, whether their rows are missing or zero.

    A silence longer than the reference window is taken as a closure.
    """
    windows = WINDOWS[panel.frequency]
    first = max(panel.periods - panel.frequency.year - 2 * windows.reference, 0)
    selling = np.array([groups.sum(period > 0) for period in panel.demand[first:]])
    silence = np.argmax(selling[::-1] > 0, axis=0)
    trading = selling[:, 0] > SHUT * np.median(selling[-2 * windows.reference :, 0])
    suspects = np.zeros(len(groups), dtype=bool)
    for group in np.flatnonzero((silence > 0) & (silence <= windows.reference)).tolist():
        # A day or two with hardly a sale anywhere is a holiday, and says nothing of one group.
        counts = np.where(trading | (group == 0), selling[:, group], np.nan)
        missed = _missed_sales(panel, counts, silence[group])
        missed *= _could_sell(panel, groups.members(group), silence[group])
        lasting = group > 0 or np.count_nonzero(missed) >= windows.shortest
        suspects[group] = lasting and missed.sum() >= MISSED_SALES

    for group in groups.culprits(suspects, np.ones(len(groups)), np.ones(panel.width)):
        name = groups.names[group]
        since = panel.calendar.first_day(panel.periods - silence[group])
        yield Symptom(
            Cause.DEAD_FEED,
            name,
            f"Dead feed: {name} has reported no sale since {since}.",
            "Ingest the missing sales. If it was shut, say so with a closed event.",
            groups.members(group),
        )


def _missed_sales(panel: Panel, selling: Floats, silence: int) -> Floats:
    """How many series would have sold in each silent period, on a slow day of that weekday."""
    windows, start = WINDOWS[panel.frequency], len(selling) - silence
    before = np.arange(max(start - windows.reference, 0), start)
    before = before[~np.isnan(selling[before])]
    missed = np.zeros(silence)
    for step, period in enumerate(range(start, len(selling))):
        alike = selling[before[(period - before) % windows.week == 0]]
        if len(alike) >= 2 and selling[period] == 0 and not _shut_last_year(panel, selling, period):
            missed[step] = np.quantile(alike, 0.25, method="lower")
    return missed


def _shut_last_year(panel: Panel, selling: Floats, period: int) -> bool:
    """Whether nothing sold a year before, although that weekday is one of trading."""
    week = WINDOWS[panel.frequency].week
    # A fixed date falls on another weekday each year, a day or two further back.
    dates = period - panel.frequency.year - np.arange(3 if week > 1 else 1)
    dates = dates[dates > np.argmax(selling > 0)]
    return bool(np.any((selling[dates] == 0) & (selling[dates + week] > 0)))


def _could_sell(panel: Panel, members: Ints, silence: int) -> Floats:
    """The share of a group's usual sales that was listed, open and in stock in each period."""
    silent = np.arange(panel.periods - silence, panel.periods)
    could_sell = np.ones((silence, len(members)), dtype=bool)
    if panel.plans.on_sale:
        could_sell &= panel.plans.on_sale.at(silent[:, None], members) > 0
    if panel.out_of_stock is not None:
        could_sell &= ~panel.out_of_stock[np.ix_(silent, members)]
    habit = (panel.demand[: silent[0]][-WINDOWS[panel.frequency].reference :, members] > 0).sum(
        axis=0
    )
    return np.asarray(could_sell @ habit / habit.sum())


def price_scales(panel: Panel, groups: Groups) -> Iterator[Symptom]:
    """Groups whose latest prices, listed or paid, are on another scale than their usual ones."""
    jump = np.zeros(panel.width)
    for schedule in (panel.plans.price, panel.price_paid):
        if schedule is not None:
            change = _price_change(panel, schedule)
            jump = np.where(np.abs(change) >= np.log(PRICE_JUMP), change, jump)
    priced = np.isfinite(panel.latest_price()).astype(np.float64)
    count = groups.sum(jump != 0)
    suspects = count >= np.clip(priced.sum(), 1, REPRICED_SERIES)
    for group in groups.culprits(suspects, count / np.maximum(groups.sum(priced), 1), priced):
        name, members = groups.names[group], groups.members(group)
        affected = members[jump[members] != 0]
        factor = float(np.exp(np.quantile(jump[affected], 0.5, method="lower")))
        cause = "Prices in cents" if 50 < factor < 200 else "Prices on another scale"
        yield Symptom(
            Cause.PRICE_SCALE,
            name,
            f"{cause}: {len(affected):,} prices in {name} are {_times(factor)} their usual.",
            "Ingest them again in the usual currency unit.",
            affected,
        )


def _price_change(panel: Panel, prices: Schedule) -> Floats:
    """The log of each series' latest price over its median price; zero where either is unknown."""
    windows = WINDOWS[panel.frequency]
    ago = np.arange(1, 2 * windows.reference, windows.week)
    earlier = prices.at(panel.periods - 1 - ago)
    earlier = np.sort(np.where(earlier > 0, earlier, np.nan), axis=0)
    usual = earlier[np.maximum(np.isfinite(earlier).sum(axis=0) - 1, 0) // 2, range(panel.width)]
    latest = prices.at(panel.periods - 1)
    return np.nan_to_num(np.log(np.where(latest > 0, latest, np.nan) / usual))


@dataclass(frozen=True)
class _Sales:
    """What each series sold over some periods, zeros aside."""

    count: Floats
    log_size: Floats
    """The mean logarithm of a sale."""
    fractions: Floats
    """Sales that are not whole numbers."""
    divisor: Ints
    """The greatest common divisor: 0 without sales, and 1 with fractions."""

    @classmethod
    def of(cls, demand: Floats) -> "_Sales":
        sold = demand > 0
        sizes = np.where(sold, demand, 0)
        broken = sizes != np.rint(sizes)
        count = sold.sum(axis=0).astype(np.float64)
        logs = np.log(np.where(sold, demand, 1)).sum(axis=0) / np.maximum(count, 1)
        divisor = np.gcd.reduce(np.where(broken, 1, sizes).astype(np.int64), axis=0)
        return cls(count, logs, broken.sum(axis=0), divisor)


def unit_changes(panel: Panel, groups: Groups) -> Iterator[Symptom]:
    """Groups or items whose sales have changed size in a way that demand does not.

    A promotion also multiplies sales, but it does not make every one a multiple of twelve.
    """
    windows = WINDOWS[panel.frequency]
    longest = min(windows.reference // 2, panel.periods // 2)
    if longest < 1:
        return
    usual = _Sales.of(panel.demand[:-longest][-windows.reference :])
    known = np.where(usual.count >= 3, panel.demand[-longest:], np.nan)
    named = np.zeros(panel.width, dtype=bool)
    spans = {longest, windows.recent, windows.shortest, 2, 1}
    # The change may have begun at any time, so each span is tried and the widest finding is kept.
    found = []
    for span in sorted(span for span in spans if span <= longest):
        latest = _Sales.of(known[-span:])
        suspects, change, factor = _other_unit(groups, latest, usual)
        found += [(g, factor[g]) for g in groups.culprits(suspects, change, latest.count)]
    for group, times in sorted(found, key=lambda pair: -len(groups.members(pair[0]))):
        name, members = groups.names[group], groups.members(group)
        if named[members].mean() < 0.5:
            named[members] = True
            yield Symptom(
                Cause.UNIT_CHANGE,
                name,
                f"Unit of measure changed: sales in {name} are {_times(times)} their usual size.",
                "Ingest them again in the usual unit, or the whole history in the new one.",
                members,
            )


def _other_unit(groups: Groups, latest: _Sales, usual: _Sales) -> tuple[Flags, Floats, Floats]:
    """For each group: whether its unit has changed, the log change in size, and the factor."""
    count = groups.sum(latest.count)
    change = groups.sum(latest.count * (latest.log_size - usual.log_size)) / np.maximum(count, 1)
    selling = latest.count > 0
    now, before = groups.gcd(latest.divisor), groups.gcd(usual.divisor * selling)
    packs = np.maximum(now, 1) / np.maximum(before, 1)
    # Sales fall on multiples of n by chance one time in n.
    evidence = np.where(packs > 1, count, np.minimum(count, groups.sum(usual.count * selling)))
    unlikely = evidence * np.abs(np.log(packs)) >= np.log(1e4 * len(groups))
    repacked = unlikely & (np.abs(change - np.log(packs)) < np.minimum(np.abs(change) / 2, 0.5))
    split = (
        (groups.sum(usual.fractions * selling) == 0)
        & (groups.sum(latest.fractions) >= np.maximum(0.8 * count, 3))
        & (change <= -np.log(2))
    )
    extreme = (np.abs(change) >= np.log(SIZE_JUMP)) & (count >= 5)
    return repacked | split | extreme, change, np.where(repacked, packs, np.exp(change))


def _times(factor: float) -> str:
    return f"{factor:,.0f} times" if factor > 1 else f"1/{1 / factor:,.0f} of"
