"""Lasting changes in how much a group sells, beyond its weekday, its season and its peers."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.panel import Panel
from forestock.monitoring.faults import MISSED_SALES, SHUT
from forestock.monitoring.groups import Groups
from forestock.monitoring.symptoms import WINDOWS, Cause, Symptom, Windows

FALSE_ALARMS = (0.01, 0.001)
"""The chance that normal noise raises an alarm in any group, over the short and the long span."""
HISTORY = 476
"""Periods looked at: for days, a year and the time that the averages need to settle."""
FEWEST_WINDOWS = 4
"""Earlier windows that are needed to know how much a group moves by chance."""
FEWEST_PEERS = 5
PEERS_SHARE = 0.75
"""How much of its peers' surprise a group is expected to share."""
TWO_SIGMA = 4
"""In the units of a sum of squares."""
WANDERING = 0.2
"""Variance added for a level that may be wrong, as a share of its square."""
PRICE_CUT = 0.9
RARE_EVENT = 0.15


def level_shifts(
    panel: Panel, groups: Groups, minimum_shift: float, ignored: Flags
) -> Iterator[Symptom]:
    """Groups whose latest periods are all far from their level, by a large and an unusual step.

    The same index is worked out for every earlier period. That history gives each
    group's weekday and payday pattern, how much it moves by chance, and what it did at this time
    last year.
    """
    windows = WINDOWS[panel.frequency]
    if panel.periods < windows.reference // 2 + (FEWEST_WINDOWS + 1) * windows.recent:
        return
    demand = _ordinary_demand(panel, HISTORY)
    demand[:, ignored] = np.nan
    spans = (1, windows.shortest, windows.recent)
    # BLAS threads spin between its many small products: ten times slower beside a busy process.
    with threadpool_limits(1, "blas"):
        actual, expected, levels = _weighted_sales(windows, demand, groups, spans)
    weight = levels.weight * levels.level
    dispersion = groups.sum(levels.weight**2 * levels.variance) / (groups.sum(weight) + 1e-9)
    surprises = [_surprise(panel, *sums) for sums in zip(actual, expected, strict=True)]
    owns = [surprise - PEERS_SHARE * _peers(groups, surprise) for surprise in surprises]

    shift, lasted = np.zeros(len(groups)), np.zeros(len(groups), dtype=int)
    for row, false_alarms in enumerate(FALSE_ALARMS, start=1):
        span, own, raw = spans[row], np.expm1(owns[row]), np.expm1(surprises[row][-1])
        sampling = np.sqrt(dispersion / (expected[row][-1] + 1e-9))
        deviation, freedom = _noise(own[: -windows.recent], sampling, span)
        limit = deviation * -special.stdtrit(freedom, false_alarms / 2 / len(groups))
        effect = _beyond_season(own, deviation, panel.frequency.year)
        found = (
            (np.abs(effect) >= np.maximum(limit, minimum_shift))
            & (raw * effect >= effect**2 / 2)
            & _throughout(owns[0][-span:], effect)
            & (np.abs(raw) > np.abs(shift))
        )
        shift[found], lasted[found] = raw[found], span
    for group in groups.culprits(lasted > 0, shift, weight * windows.shortest, slack=TWO_SIGMA):
        yield _symptom(panel, demand, groups, group, float(shift[group]), lasted[group])


def _ordinary_demand(panel: Panel, length: int) -> Floats:
    """The latest periods, unknown wherever a plan or a closed location explains them."""
    periods = np.arange(max(panel.periods - length, 0), panel.periods)
    plans, demand = panel.plans, panel.demand[periods]
    if plans.price:
        for period, row in zip(periods, demand, strict=True):
            earlier = plans.price.at(period - WINDOWS[panel.frequency].reference // 2)
            row[plans.price.at(period) < PRICE_CUT * earlier] = np.nan
    for plan in plans.promotions.values():
        values = plan.at(periods)
        demand[values != np.quantile(values, 0.5, axis=0, method="lower")] = np.nan
    for plan in plans.events.values():
        running = plan.values[np.minimum(periods, len(plan.values) - 1)] >= 0.5
        rare = running & (running.mean(axis=0) < RARE_EVENT)
        rows = np.flatnonzero(rare.any(axis=1))
        demand[rows] = np.where(rare[rows][:, plan.columns], np.nan, demand[rows])
    locations, sold = pd.factorize(panel.series["location"])[0], panel.demand[periods[0] :] > 0
    for members in pd.Series(locations).groupby(locations).indices.values():
        selling = sold.take(members, axis=1).sum(axis=1)
        if np.median(selling) >= MISSED_SALES:
            demand[np.ix_(selling < SHUT * np.median(selling), members)] = np.nan
    return demand


class _Levels:
    """Each series' level and weight, brought up to date one period at a time.

    The level is the mean of a quick and a slow moving average. A series counts by its level over
    its variance, as in quasi-likelihood, so that one erratic best seller cannot speak for its
    department.
    """

    def __init__(self, windows: Windows, width: int) -> None:
        half_lives = np.array([[windows.recent / 2], [windows.reference / 2]], dtype=np.float32)
        self._fading, self._fewest = 0.5 ** (1 / half_lives), windows.shortest
        self._seen: Floats = np.zeros((2, width), dtype=np.float32)
        self._sold: Floats = np.zeros((2, width), dtype=np.float32)
        self._squares: Floats = np.zeros(width, dtype=np.float32)

    def add(self, sales: Floats, known: Flags) -> None:
        self._seen = self._fading * self._seen + known
        self._sold = self._fading * self._sold + sales
        self._squares = self._fading[1] * self._squares + sales**2
        seen = np.maximum(self._seen, 1e-9)
        quick, slow = self._sold / seen
        self.level = (quick + slow) / 2
        self.variance = np.maximum(self._squares / seen[1] - slow**2, 0)
        doubt = np.maximum(self.variance + WANDERING * slow**2, 1e-12)
        self.weight = np.where(seen[1] >= self._fewest, slow / doubt, 0)
        self.ceiling = 2 * self.level + 3 * np.sqrt(doubt)


def _weighted_sales(
    windows: Windows, demand: Floats, groups: Groups, spans: Sequence[int]
) -> tuple[Floats, Floats, _Levels]:
    """Sales over each span, what the levels just before it foretold, and the latest levels.

    Axes are (span, its last period, group).
    """
    known, sales = ~np.isnan(demand), np.fmax(demand, 0)
    levels, width = _Levels(windows, demand.shape[1]), demand.shape[1]
    within = np.tri(windows.recent, dtype=np.float32)[np.subtract(spans, 1)]
    sums = np.zeros((2, len(spans), len(demand) + windows.recent, len(groups)))
    for start in range(len(demand) - 1):
        levels.add(sales[start], known[start])
        ahead = slice(start + 1, start + 1 + windows.recent)
        cells = np.stack([np.minimum(sales[ahead], levels.ceiling), levels.level * known[ahead]])
        totals = levels.weight * (within[:, : cells.shape[1]] @ cells)
        by_group = groups.sum(totals.reshape(-1, width)).reshape(2, len(spans), -1)
        sums[:, range(len(spans)), np.add(start, spans)] = by_group
    actual, expected = sums[:, :, windows.reference // 2 : len(demand)]
    return actual, expected, levels


def _surprise(panel: Panel, actual: Floats, expected: Floats) -> Floats:
    """The log of sales over their level, less the group's usual weekday and day of the month."""
    windows = WINDOWS[panel.frequency]
    index, known = np.log((actual + 0.5) / (expected + 0.5)), expected > 0
    periods = np.arange(panel.periods - len(index), panel.periods)
    design = np.eye(windows.week)[periods % windows.week]
    if windows.week > 1 and len(index) > 180:
        days = pd.DatetimeIndex(panel.calendar.first_days(periods)).day.to_numpy()
        angles = 2 * np.pi * np.outer(days / 31, [1, 2, 3])
        design = np.hstack([design, np.sin(angles), np.cos(angles)])
    past = slice(-windows.recent)
    trust = known[past].astype(np.float64)
    # Huber's reweighting keeps holidays and earlier faults from bending the pattern.
    for _ in range(3):
        normal = (trust.T[:, None, :] * design[past].T) @ design[past]
        moments = (trust * index[past]).T @ design[past]
        pattern = np.linalg.solve(normal + 1e-6 * np.eye(design.shape[1]), moments[..., None])
        left = index - design @ pattern[..., 0].T
        error = np.abs(left[past]) * known[past] + 1e-9
        trust = known[past] * np.minimum(2 * error.mean(axis=0) / error, 1)
    return np.where(known, left, np.nan)


def _peers(groups: Groups, surprise: Floats) -> Floats:
    """The median surprise of each group's kind, such as all the stores: weather, or a holiday."""
    common = np.zeros(surprise.shape)
    for dimension in np.unique(groups.dimensions):
        peers = groups.dimensions == dimension
        if peers.sum() >= FEWEST_PEERS:
            known = np.ma.masked_invalid(surprise[:, peers])
            median = np.ma.median(known, axis=1).filled(0)
            common[:, peers] = np.where(known.count(axis=1) >= FEWEST_PEERS, median, 0)[:, None]
    return common


def _throughout(periods: Floats, effect: Floats) -> Flags:
    """Whether nearly every period leans the way of the effect, so that no odd one makes it."""
    shares = np.nan_to_num(periods) * effect
    return (np.mean(shares > 0, axis=0) > 0.7) & (np.median(shares, axis=0) > effect**2 / 3)


def _noise(past: Floats, sampling: Floats, span: int) -> tuple[Floats, Floats]:
    """How much each group moves by chance, and the degrees of freedom of that estimate.

    It is never less than `sampling`, what the group would move if its series were independent.
    """
    usual = pd.DataFrame(np.abs(past)).quantile(0.8).to_numpy() / special.ndtri(0.9)
    return np.maximum(usual, sampling), np.maximum(np.isfinite(past).sum(axis=0) / span, 1)


def _beyond_season(own: Floats, deviation: Floats, year: int) -> Floats:
    """The latest surprise, less what the same time last year excuses, if that was not noise."""
    if len(own) <= year:
        return np.asarray(own[-1])
    last_year = np.nan_to_num(own[-1 - year])
    season = last_year**3 / (last_year**2 + (2 * deviation) ** 2 + 1e-12)
    return np.clip(own[-1] - season, np.minimum(own[-1], 0), np.maximum(own[-1], 0))


def _symptom(
    panel: Panel, demand: Floats, groups: Groups, group: int, shift: float, span: int
) -> Symptom:
    name, members = groups.names[group], groups.members(group)
    often = _selling_share(panel, demand, members, span)
    return Symptom(
        Cause.LEVEL_SHIFT,
        name,
        f"Level shift: {name} sold {abs(shift):.0%} {'more' if shift > 0 else 'less'} than "
        f"expected in the last {span} {panel.frequency.unit}s (selling {panel.frequency.unit}s "
        f"{often - 1:+.0%}, size of a sale {(1 + shift) / often - 1:+.0%}).",
        "If a promotion or an event explains it, add it to the tables. If not, review its orders.",
        members,
        severity=abs(np.log1p(shift)),
        share_at_risk=abs(shift),
    )


def _selling_share(panel: Panel, demand: Floats, members: Ints, span: int) -> float:
    """How often the series sold in the latest periods, against the same weekdays before."""
    windows = WINDOWS[panel.frequency]
    latest = np.arange(len(demand) - span, len(demand))
    back = np.arange(windows.recent, windows.recent + windows.reference, windows.week)
    before = np.unique(latest[:, None] - back)
    shares = []
    for rows in (latest, before[before >= 0]):
        cells = demand[np.ix_(rows, members)]
        shares.append(((cells > 0).sum() + 0.5) / (np.isfinite(cells).sum() + 0.5))
    return float(shares[0] / shares[1])
