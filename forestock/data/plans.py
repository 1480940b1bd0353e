"""Lay prices, promotions, events and closures out by period and series.

Each is first laid out by day, then averaged over the period, so that a three-day promotion
counts for three sevenths of its week.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.calendar import Calendar
from forestock.core.errors import InputError
from forestock.core.frequency import Frequency
from forestock.core.panel import SERIES
from forestock.core.plans import Plans, Schedule
from forestock.data.descriptions import describe, match
from forestock.data.tables import Tables

YEARS_AHEAD = 3
"""Plans further ahead than this are left out."""


def build_plans(
    tables: Tables, series: pd.DataFrame, calendar: Calendar, periods: int, country: str | None
) -> Plans:
    """The plans for a history of `periods` periods. A country adds its public holidays."""
    days = _Days(calendar, periods + YEARS_AHEAD * calendar.frequency.year)
    events = [] if tables.events is None else [tables.events]
    if country is not None:
        years = range(calendar.start.year, calendar.first_day(days.periods).year + 1)
        events.append(public_holidays(country, years))
    listed = pd.concat(events, ignore_index=True) if events else pd.DataFrame(columns=["event"])
    closed = listed["closed"].eq(True) if "closed" in listed else np.zeros(len(listed), bool)
    prices = {} if tables.prices is None else _prices(tables.prices, series, days)
    return Plans(
        price=prices.pop("price", None),
        promotions=prices,
        events={
            str(name): _running(rows, series, days)
            for name, rows in listed[~closed].groupby("event", observed=True)
        },
        on_sale=_on_sale(listed[closed], describe(series, tables), days),
    )


def public_holidays(country: str, years: range) -> pd.DataFrame:
    """A country's or region's holidays, as an events table."""
    import holidays

    code, _, region = country.upper().partition("-")
    try:
        # Naming the language keeps the events' names the same under every locale.
        found = holidays.country_holidays(code, region or None, years, language="en_US")
    except NotImplementedError:
        raise InputError(
            f'No public holidays are known for the country "{country}". '
            "Give an ISO code such as GB, DE or US-CA."
        ) from None
    rows = [(pd.Timestamp(day), name) for day in found for name in found.get_list(day)]
    return pd.DataFrame(rows, columns=["date", "event"]).astype({"date": "datetime64[ns]"})


@dataclass(frozen=True)
class _Days:
    """The days of a calendar's first `periods` periods, numbered from zero."""

    calendar: Calendar
    periods: int

    def of(self, dates: pd.Series, missing: float = np.inf) -> Floats:
        elapsed = (dates - pd.Timestamp(self.calendar.start)) / pd.Timedelta(days=1)
        return elapsed.fillna(missing).to_numpy(np.float64)

    def boundaries(self, changes: Floats) -> Ints:
        """Where periods begin, up to the end of a whole period after the last change."""
        firsts = self.calendar.first_days(np.arange(self.periods + 1))
        starts = (firsts - firsts[0]).astype(np.int64)
        last = changes[changes < starts[-1]].max(initial=0)
        return starts[: np.searchsorted(starts, last, side="right") + 2]

    def average(self, daily: Floats | Flags, boundaries: Ints) -> Floats:
        if self.calendar.frequency is Frequency.DAILY:
            return daily.astype(np.float32, copy=False)
        sums = np.add.reduceat(np.nan_to_num(daily), boundaries[:-1], dtype=np.float64)
        counts = np.add.reduceat(~np.isnan(daily), boundaries[:-1], dtype=np.int32)
        return (sums / np.where(counts > 0, counts, np.nan)).astype(np.float32)


def _prices(prices: pd.DataFrame, series: pd.DataFrame, days: _Days) -> dict[str, Schedule]:
    """A row holds until the next one. After its `end`, the last open-ended row holds again."""
    rows, columns = match(prices, series)
    first = days.of(prices["date"])[rows]
    order = np.argsort(first, kind="stable")
    rows, columns, first = rows[order], columns[order], first[order]
    last = days.of(prices["end"])[rows] if "end" in prices else np.full(len(rows), np.inf)
    boundaries = days.boundaries(np.concatenate([first, last + 1]))

    numbers = prices.select_dtypes(["number", "bool"])
    values = np.pad(numbers.to_numpy(np.float32)[rows], ((0, 1), (0, 0)), constant_values=np.nan)
    values = np.where(numbers.columns == "price", values, np.nan_to_num(values)).T.copy()
    daily = np.empty((len(values), boundaries[-1], len(series)), dtype=np.float32)
    by_day = _in_force(first, last, columns, len(series))
    for day, in_force in enumerate(islice(by_day, boundaries[-1])):
        daily[:, day] = daily[:, day - 1] if in_force is None else values.take(in_force, axis=1)
    return {
        str(name): Schedule(days.average(grid, boundaries), np.arange(len(series)))
        for name, grid in zip(numbers, daily, strict=True)
    }


def _in_force(first: Floats, last: Floats, columns: Ints, width: int) -> Iterator[Ints | None]:
    """Day by day, each series' row, or -1; None if nothing has changed. Rows are in date order."""
    newest, open_ended = np.full(width, -1), np.full(width, -1)
    ends, changes, done = np.append(last, np.inf), {0, *np.unique([first, last + 1])}, 0
    for day in count():
        if day not in changes:
            yield None
            continue
        begun = np.arange(done, np.searchsorted(first, day, side="right"))
        done += len(begun)
        lasting = begun[np.isinf(last[begun])]
        np.maximum.at(newest, columns[begun], begun)
        np.maximum.at(open_ended, columns[lasting], lasting)
        yield np.where(day <= ends[newest], newest, open_ended)


def _running(events: pd.DataFrame, series: pd.DataFrame, days: _Days) -> Schedule:
    """The share of each period's days that some row of `events` covers."""
    kinds, columns = _kinds(_named_by(events, series))
    first, after = _spans(events, days)
    boundaries = days.boundaries(np.concatenate([first, after]))
    covered = _covered(events, series.iloc[kinds], days, int(boundaries[-1]))
    return Schedule(days.average(covered, boundaries), columns)


def _on_sale(closures: pd.DataFrame, described: pd.DataFrame, days: _Days) -> Schedule | None:
    """An item is on sale from its launch day to the day it is discontinued, both included."""
    life = described.reindex(columns=["launch", "discontinued"]).astype("datetime64[ns]")
    if closures.empty and life.isna().all(axis=None):
        return None
    kinds, columns = _kinds(_named_by(closures, described).join(life))
    launch = days.of(life["launch"], missing=-np.inf)[kinds]
    gone = days.of(life["discontinued"])[kinds] + 1
    closed = _spans(closures, days) if len(closures) else ()
    boundaries = days.boundaries(np.concatenate([launch, gone, *closed]))
    day = np.arange(boundaries[-1])[:, None]
    on_sale = (launch <= day) & (day < gone)
    if len(closures):
        on_sale &= ~_covered(closures, described.iloc[kinds], days, len(day))
    return Schedule(days.average(on_sale, boundaries), columns)


def _named_by(events: pd.DataFrame, series: pd.DataFrame) -> pd.DataFrame:
    """Each series' sku and location, kept only where the events single it out."""
    named = {
        key: series[key].where(series[key].isin(events[key].dropna()))
        for key in SERIES
        if key in events and events[key].notna().any()
    }
    return pd.DataFrame({"all": 0, **named}, index=series.index)


def _kinds(traits: pd.DataFrame) -> tuple[Ints, Ints]:
    """One series of each distinct kind, and the kind of every series."""
    kind = traits.groupby(list(traits), dropna=False, sort=False).ngroup().to_numpy()
    return np.unique(kind, return_index=True)[1], kind


def _spans(events: pd.DataFrame, days: _Days) -> tuple[Floats, Floats]:
    last = events["end"].fillna(events["date"]) if "end" in events else events["date"]
    return days.of(events["date"]), days.of(last) + 1


def _covered(events: pd.DataFrame, series: pd.DataFrame, days: _Days, length: int) -> Flags:
    rows, columns = match(events, series)
    changes = np.zeros((length + 1, len(series)), dtype=np.int32)
    for day, change in zip(_spans(events, days), (1, -1), strict=True):
        np.add.at(changes, (day[rows].clip(0, length).astype(np.int64), columns), change)
    return changes.cumsum(axis=0)[:-1] > 0
