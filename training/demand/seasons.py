"""How the calendar moves each group of peers: weekday, day of the month, events, time of year.

Effects multiply. Each is measured on group totals, where noise is low, and is believed only as
far as it stands out from that noise: first for the whole business, then for each group.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from forestock.core.arrays import Floats, Ints
from forestock.core.calendar import Calendar
from forestock.core.frequency import Frequency
from forestock.core.panel import SERIES, Panel
from forestock.core.plans import Schedule
from forestock.feature_repo.peers import has_few_series, peer_keys, peer_labels
from forestock.training.demand.yearly import follow_trend, own_factors, yearly_factors

TREND_PERIODS = {Frequency.DAILY: 63, Frequency.WEEKLY: 13, Frequency.MONTHLY: 7}
"""The window of the moving average that weekdays and events are measured against."""
HALF_LIFE_YEARS = 1.5
SCEPTICISM = 3
"""An overall effect is half believed when its square is this many times its error variance."""
LEAST_FACTOR = 0.02
CELLS_AT_ONCE = 30_000


@dataclass(frozen=True)
class Seasons:
    """Fitted effects. In every array the last column serves groups that were not seen."""

    calendar: Calendar
    keys: list[str]
    groups: list[str]
    uplifts: Mapping[tuple[str, int], Floats]
    """The relative change, by group, for each cause and offset of `_causes`."""
    yearly: Floats
    """Factors by (period, group), to one year past the history; later years repeat that one."""
    own: Mapping[tuple[str, str], Floats]
    """What takes the place of `yearly` for a sku and location with a season of its own."""

    @classmethod
    def fit(cls, history: Panel) -> "Seasons":
        keys = peer_keys(history)
        group, groups = pd.factorize(peer_labels(history, keys))
        actual, usual = _group_totals(history, group)
        causes = dict(_causes(history, np.unique(group, return_index=True)[1], history.periods))
        causes = {name: share for name, share in causes.items() if (share * usual).any()}
        years_ago = np.arange(history.periods)[::-1, None] / history.frequency.year
        weight, window = 0.5 ** (years_ago / HALF_LIFE_YEARS), TREND_PERIODS[history.frequency]
        uplifts = fit_uplifts(actual * weight, usual * weight, causes, window)
        effects = np.ones_like(usual)
        for name, share in causes.items():
            effects *= factor(share, uplifts[name][:-1])
        usual = usual * effects
        yearly = np.maximum(yearly_factors(actual, usual, history.calendar), LEAST_FACTOR)
        own = {}
        if has_few_series(history) and history.periods > history.frequency.year:
            own = _own_seasons(history, effects[:, group], yearly[:, group])
        return cls(history.calendar, keys, list(groups), uplifts, yearly, own)

    def parts(self, history: Panel, periods: int) -> dict[str, Schedule]:
        """The factors `season` and `events` for the first `periods` periods of a history."""
        group = pd.Index(self.groups).get_indexer(peer_labels(history, self.keys))
        # Series of one group at different locations may have different events.
        place = pd.factorize(history.series["location"])[0]
        kind = (group + 1) * (place.max() + 1) + (place if history.plans.events else 0)
        if self.own:
            kind = np.arange(history.width)
        _, examples, columns = np.unique(kind, return_index=True, return_inverse=True)
        year = history.frequency.year
        period = np.arange(periods) + self.calendar.periods_of(history.calendar.start)
        period = np.where(period < 0, period % year, period)
        period -= year * np.maximum((period - len(self.yearly)) // year + 1, 0)
        season = self.yearly[period][:, group[examples]]
        for column, key in enumerate(_keys(history) if self.own else ()):
            if key in self.own:
                season[:, column] = self.own[key][period]
        events = np.ones_like(season)
        for name, share in _causes(history, examples, periods):
            if name in self.uplifts:
                part = events if name[0].startswith("event") else season
                rows = share.any(axis=1)
                part[rows] *= factor(share[rows], self.uplifts[name][group[examples]])
        return {
            "season": Schedule(season.astype(np.float32), columns),
            "events": Schedule(events.astype(np.float32), columns),
        }

    def factors(self, history: Panel, periods: int) -> Schedule:
        """The product of all the parts."""
        season, events = self.parts(history, periods).values()
        return Schedule(season.values * events.values, season.columns)


def _own_seasons(history: Panel, effects: Floats, shared: Floats) -> dict[tuple[str, str], Floats]:
    """The series whose own years repeat clearly, each moved that far from its group's season."""
    units, known = np.fmax(history.demand, 0), ~np.isnan(history.demand)
    own, belief = own_factors(units, effects * known, history.calendar)
    mixed = np.maximum(shared + belief * (own - shared), LEAST_FACTOR)
    return {key: mixed[:, n] for n, key in enumerate(_keys(history)) if belief[n] > 0}


def _keys(history: Panel) -> Iterator[tuple[str, str]]:
    return iter(history.series[SERIES].itertuples(index=False, name=None))


def _causes(
    history: Panel, examples: Ints, periods: int
) -> Iterator[tuple[tuple[str, int], Floats]]:
    """For each cause, the share of every period in which it acts on each example series."""
    daily = history.frequency is Frequency.DAILY
    dates = pd.DatetimeIndex(history.calendar.first_days(np.arange(periods)))
    for day in range(7 if daily else 0):
        yield ("weekday", day), (dates.weekday == day)[:, None].astype(float)
    for name, event in history.plans.events.items():
        if name in history.whole.item_events:
            continue
        around = event.first_rows(periods + 1)[:, event.columns[examples]]
        running = around[:-1]
        yield (f"event {name}", 0), running
        if daily:
            yield (f"event {name}", -1), around[1:] * (1 - running)
            yield (f"event {name}", 1), np.vstack([around[:1], around[:-2]]) * (1 - running)
    for tenth in range(10 if daily and periods > 120 else 0):
        chosen = np.minimum((dates.day - 1) // 3, 9) == tenth
        yield ("part of the month", tenth), chosen[:, None].astype(float)


def _group_totals(history: Panel, group: Ints) -> tuple[Floats, Floats]:
    """By (period, group): sales, and what the series known then sell on average.

    A series counts by the inverse of its variance-to-mean ratio, which makes its sales roughly
    a count of orders, so that one bulk buyer does not become a season.
    """
    known = ~np.isnan(history.demand)
    units = np.fmax(history.demand, 0)
    total = units.sum(axis=0, dtype=np.float64)
    mean = total / np.maximum(known.sum(axis=0), 1)
    squares = np.einsum("ps,ps->s", units, units, dtype=np.float64)
    weight = 1 / np.maximum(squares / np.maximum(total, 1e-9) - mean, np.minimum(mean, 1) + 1e-9)

    def by_group(grid: Floats, weights: Floats) -> Floats:
        members = sparse.csr_array((weights.astype(np.float32), (group, np.arange(len(group)))))
        blocks = np.array_split(grid, min(grid.size // CELLS_AT_ONCE + 1, len(grid)))
        return np.hstack([members @ block.T for block in blocks], dtype=np.float64).T.copy()

    return by_group(units, weight), by_group(known, weight * mean)


def fit_uplifts(
    actual: Floats, usual: Floats, causes: Mapping[tuple[str, int], Floats], window: int
) -> dict[tuple[str, int], Floats]:
    """Backfitting: measure each cause in turn against the trend and all the other causes."""
    uplifts = {name: np.zeros(actual.shape[1] + 1) for name in causes}
    fitted = usual
    for _round in range(4 if causes else 0):
        fitted = follow_trend(actual, fitted, window)
        noise = _noise(actual, fitted), _noise(actual.sum(axis=1), fitted.sum(axis=1))
        for name, share in causes.items():
            rows = share.any(axis=1)
            others = fitted[rows] / factor(share[rows], uplifts[name][:-1])
            uplifts[name] = _believed_uplift(actual[rows], others, share[rows], *noise)
            fitted[rows] = others * factor(share[rows], uplifts[name][:-1])
    return uplifts


def _believed_uplift(
    actual: Floats, fitted: Floats, share: Floats, noise: Floats, overall_noise: Floats
) -> Floats:
    """Each group's uplift, shrunk towards the overall one, which comes last and is shrunk to 0."""
    excess = (share * (actual - fitted)).sum(axis=0)
    exposure = (share**2 * fitted).sum(axis=0) + 1e-9
    overall = excess.sum() / exposure.sum()
    overall *= overall**2 / (overall**2 + SCEPTICISM * overall_noise / exposure.sum() + 1e-12)
    deviation, error = excess / exposure - overall, noise / exposure + 1e-12
    spread = max(np.average(deviation**2 - error, weights=exposure), 0)
    return np.append(overall + deviation * spread / (spread + error), overall)


def _noise(actual: Floats, fitted: Floats) -> Floats:
    """The variance of a total as a multiple of its mean."""
    return ((actual - fitted) ** 2).sum(axis=0) / (fitted.sum(axis=0) + 1e-9)


def factor(share: Floats, uplift: Floats) -> Floats:
    return np.maximum(1 + share * uplift, LEAST_FACTOR)
