"""The table that tabular learners see: how demand differed from a baseline, and why it might."""

from dataclasses import dataclass

import numpy as np

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.panel import Panel
from forestock.core.plans import Schedule
from forestock.feature_repo.peers import has_few_series
from forestock.feature_repo.snapshots import Features, Snapshots, latest_snapshot, training_origins
from forestock.training.demand.columns import column, input_table
from forestock.training.demand.lifts import Lifts
from forestock.training.demand.seasons import Seasons
from forestock.training.demand.stretches import Cases, Stretches, band_boundaries

MOST_ITEM_EVENTS = 4
"""The commonest events that name items get inputs of their own. All count in a joint one."""
ANY_EVENT = "any item event"
HALF_LIFE_YEARS = 2
"""An origin this old is drawn half as often."""


@dataclass(frozen=True)
class Examples:
    inputs: Floats
    """Axes (row, input). NaN is unknown."""
    target: Floats
    """Demand as a multiple of the baseline, with bulk orders damped."""
    weight: Floats
    """1 on average."""
    origin: Ints

    def where(self, chosen: Flags) -> "Examples":
        return Examples(*(values[chosen] for values in vars(self).values()))


@dataclass(frozen=True)
class FutureRows:
    inputs: Floats
    baseline: Floats
    """Axes (step, series)."""
    row: Ints
    """The row that each (step, series) belongs to."""

    def spread(self, ratio: Floats) -> Floats:
        """Turn a predicted multiple of the baseline, by row, into units by (step, series)."""
        return np.ascontiguousarray(self.baseline * np.maximum(ratio, 0)[self.row], np.float32)


@dataclass(frozen=True)
class Design:
    """What was fixed when the model was fitted, so that later rows have the same columns."""

    horizon: int
    seasons: Seasons
    promotions: list[str]
    lifts: Lifts | None
    """Only where the series are too few for a learner to be trusted with their plans."""

    @classmethod
    def fit(cls, history: Panel, horizon: int) -> "Design":
        planned = _promotions(history)
        usage = {
            name: int(np.count_nonzero(plan.values[: history.periods]))
            for name, plan in planned.items()
        }
        used = sorted(filter(usage.get, usage), key=usage.__getitem__, reverse=True)
        events = [name for name in used if name in history.plans.events]
        kept = [name for name in used if name not in events[MOST_ITEM_EVENTS:]]
        seasons, lifts = Seasons.fit(history), None
        if has_few_series(history) and (kept or history.plans.price is not None):
            # The joint input goes first, so that an event with a new name has its effect too.
            promotions = {name: planned[name] for name in sorted(kept, key=ANY_EVENT.__ne__)}
            lifts = Lifts.fit(history, promotions, seasons.factors(history, history.periods))
        return cls(horizon, seasons, kept, lifts)

    def examples(
        self, history: Panel, features: Features, count: int, seed: int, since: int = 0
    ) -> Examples:
        """About `count` rows at most, from the training origins that are not before `since`."""
        origins = [origin for origin in training_origins(history) if origin >= since]
        bands = band_boundaries(history.frequency, self.horizon)
        cases = _sample(history, np.array(origins, int), features(origins), bands, count, seed)
        stretches, promotions = self._stretches(history, cases)
        demand = history.demand[stretches.period, stretches.series]
        exposure = stretches.baseline * ~np.isnan(demand)
        if history.plans.on_sale is not None:
            exposure *= history.plans.on_sale.at(stretches.period, stretches.series)
        baseline, actual = stretches.sum(exposure), stretches.sum(np.fmax(demand, 0))
        rows = np.flatnonzero(baseline > 1e-6)
        inputs = input_table(stretches, rows, promotions, self.horizon)
        baseline, lot = baseline[rows], column(inputs, "lot")
        damped = np.minimum(actual[rows], 5 * baseline + 20 * lot)
        origin = cases.origin[stretches.case[stretches.first[rows]]]
        return Examples(inputs, damped / baseline, _weight(inputs, baseline), origin)

    def future_rows(self, history: Panel, features: Features, horizon: int) -> FutureRows:
        now = latest_snapshot(history, features)
        zero = np.zeros(history.width, dtype=np.int64)
        cases = Cases(np.arange(history.width), zero + history.periods, zero, zero + horizon, now)
        stretches, promotions = self._stretches(history, cases)
        rows = np.arange(len(stretches.first))
        return FutureRows(
            inputs=input_table(stretches, rows, promotions, self.horizon),
            baseline=stretches.baseline.reshape(-1, horizon).T,
            row=np.repeat(rows, stretches.length).reshape(-1, horizon).T,
        )

    def _stretches(self, history: Panel, cases: Cases) -> tuple[Stretches, list[Schedule]]:
        never = Schedule(np.zeros((1, 1), np.float32), np.zeros(history.width, np.int64))
        planned = _promotions(history)
        promotions = [planned.get(name, never) for name in self.promotions]
        factors = self.seasons.factors(history, history.periods + int(cases.stop.max(initial=1)))
        if self.lifts is not None:
            factors = self.lifts.applied(history, planned, factors)
        plans = filter(None, [history.plans.price, *promotions])
        return Stretches(history, cases, factors, plans), promotions


def _sample(
    history: Panel, origins: Ints, snapshots: Snapshots, bands: Ints, count: int, seed: int
) -> Cases:
    """Draw cases of one band each, leaning to recent origins and to series that earn more.

    The chance depends only on what was known at the origin, so it biases no conditional mean.
    """
    units = np.fmax(snapshots["mean_longer"], 0.1 * snapshots["peer_mean"])
    price = snapshots["usual_price"]
    value = np.sqrt(np.nan_to_num(units * np.where(price > 0, price, 1))) + 1e-6
    years_ago = (history.periods - origins) / history.frequency.year
    value *= (0.5 ** (years_ago / HALF_LIFE_YEARS))[:, None].astype(np.float32)
    per_band = count / (len(bands) - 1)
    chance = value * (per_band / value.sum()) if value.size > per_band else np.ones_like(value)
    rng, drawn = np.random.default_rng(seed), []
    for number, start in enumerate(bands[:-1]):
        usable = chance[: np.searchsorted(origins, history.periods - start)]
        cells = np.flatnonzero(rng.random(usable.shape, dtype=np.float32) < usable)
        drawn.append(cells * len(bands) + number)
    cell, band = np.divmod(np.sort(np.concatenate(drawn)), len(bands))
    position, series = np.divmod(cell, history.width)
    origin = origins[position]
    stop = np.minimum(bands[band + 1], history.periods - origin)
    features = {name: grid.ravel()[cell] for name, grid in snapshots.items()}
    return Cases(series, origin, bands[band], stop, features)


def _weight(inputs: Floats, baseline: Floats) -> Floats:
    """The orders expected in a row, which is how much its ratio tells, levelling off at ten.

    Lumpy series count for more than their few orders, since that is where the large errors are.
    """
    lot = column(inputs, "lot")
    orders = baseline / lot
    lumpiness = 1 + lot * np.nan_to_num(1 - column(inputs, "selling_longest")) ** 2
    weight = orders / (1 + orders / 10) * lumpiness**0.65
    return np.asarray(weight * (len(weight) / max(weight.sum(), 1e-9)))


def _promotions(history: Panel) -> dict[str, Schedule]:
    """Promotion inputs, with the events that name items, singly and all together."""
    named = history.whole.item_events
    events = {name: event for name, event in history.plans.events.items() if name in named}
    if events:
        periods = np.arange(max(len(event.values) for event in events.values()))
        total = np.zeros((len(periods), history.width), dtype=np.float32)
        for event in events.values():
            total += event.at(periods)
        events[ANY_EVENT] = Schedule(total, np.arange(history.width))
    return {**events, **history.plans.promotions}
