"""The inputs of a stretch. Most are ratios to the series' level, so that series can share a model.

None of them may tell the date, as an uncapped age would: a tree would learn each week by heart.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from forestock.core.arrays import Floats, Ints
from forestock.core.plans import Schedule
from forestock.feature_repo.demand import SHORT, SPANS, decay
from forestock.training.demand.stretches import Stretches, smoothed

MEANS = [f"mean_{span}" for span in SPANS]
SELLING = [f"selling_{span}" for span in SPANS[1::2]]
COPIED = [*SELLING, "since_sale", "since_known", "size_variation", "customers"]
COLUMNS = [
    *MEANS,
    *COPIED,
    *["level", "lot", "mean_when_selling", "sales_missed", "sales_seen", "age", "last_size"],
    *["item_mean", "item_trend", "step", "last_year", "last_year_change"],
    *["price_change", "price_to_usual", "price_was"],
]
"""Two more follow for each promotion: its value in the stretch, and its recent mean."""


def column(inputs: Floats, name: str) -> Floats:
    return inputs[:, COLUMNS.index(name)]


def input_table(
    stretches: Stretches, rows: Ints, promotions: Sequence[Schedule], horizon: int
) -> Floats:
    """Axes (row, column), for some of the stretches. NaN is unknown."""
    first, length = stretches.first[rows], stretches.length[rows]
    case, period = stretches.case[first], stretches.period[first]
    inputs = np.empty((len(rows), len(COLUMNS) + 2 * len(promotions)), np.float32, order="F")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for name, values in _of_the_origin(stretches):
            column(inputs, name)[:] = values[case]
        for name, values in _of_last_year(stretches, case, period, length):
            column(inputs, name)[:] = np.nan_to_num(values, nan=1, posinf=1)
        for name, values in _of_prices(stretches, case, period):
            column(inputs, name)[:] = values
    column(inputs, "step")[:] = np.minimum(stretches.step[first] + (length - 1) / 2, horizon)
    history, series = stretches.history, stretches.cases.series[case]
    for number, plan in enumerate(promotions):
        recent = smoothed(plan, float(decay(history.frequency)[SHORT]), history.periods)
        place = len(COLUMNS) + 2 * number
        inputs[:, place] = plan.at(period, series)
        inputs[:, place + 1] = recent.at(stretches.cases.origin[case] - 1, series)
    inputs[np.isinf(inputs)] = np.nan
    return inputs


def _of_the_origin(stretches: Stretches) -> Iterator[tuple[str, Floats]]:
    features, level = stretches.cases.features, stretches.level
    means = dict(zip(MEANS, stretches.means, strict=True))
    yield from ((name, mean / level) for name, mean in means.items())
    yield from ((name, features[name]) for name in COPIED)
    yield "level", level
    yield "lot", stretches.lot
    yield "mean_when_selling", features["mean_when_selling"] / level
    # Many orders missed in a row suggest a stock-out that nobody recorded.
    yield "sales_missed", features["since_sale"] * features["mean_when_selling"] / stretches.lot
    yield "sales_seen", np.minimum(features["sales_seen"], 12)
    year = stretches.history.frequency.year
    launched = stretches.cases.origin - features["age"] > year // 12
    yield "age", np.where(launched, np.minimum(features["age"], year // 2), year // 2)
    yield "last_size", features["last_size"] / features["size"]
    yield "item_mean", features["item_mean"] / level
    recent, usual = (means[name] / features[name] for name in ("mean_shorter", "mean_longer"))
    yield "item_trend", features["item_trend"] * np.nan_to_num(recent / usual, nan=1)


def _of_last_year(
    stretches: Stretches, case: Ints, period: Ints, length: Ints
) -> Iterator[tuple[str, Floats]]:
    """The series' own demand a year before the stretch, against its level now and then."""
    history, year = stretches.history, stretches.history.frequency.year
    series, origin = stretches.cases.series[case], stretches.cases.origin[case]
    margin = year // 40
    since = max(origin.min(initial=history.periods) - year - year // 5, 0)
    demand = history.demand[since : max((period + length).max(initial=0) - year + margin, 0)]
    running = np.zeros((len(demand) + 1, history.width, 2), dtype=np.float32)
    for past, units in enumerate(demand):
        exposure = stretches.factors.at(since + past) * (units >= 0)
        running[past + 1, :, 0] = running[past, :, 0] + np.fmax(units, 0)
        running[past + 1, :, 1] = running[past, :, 1] + exposure
    known_until = np.minimum(origin - since, len(demand))

    def mean(start: Ints, stop: Ints) -> Floats:
        start, stop = (np.clip(end - since, 0, known_until) for end in (start, stop))
        units, exposure = (running[stop, series] - running[start, series]).T
        return np.asarray(units / exposure)

    level = stretches.level[case]
    then = mean(period - year - margin, period + length - year + margin)
    before = mean(origin - year - year // 5, origin - year)
    yield "last_year", then / level
    yield "last_year_change", (then + 0.1 * level) / (before + 0.1 * level)


def _of_prices(stretches: Stretches, case: Ints, period: Ints) -> Iterator[tuple[str, Floats]]:
    listed, features = stretches.history.plans.price, stretches.cases.features
    latest, usual = features["price"][case], features["usual_price"][case]
    planned = latest if listed is None else listed.at(period, stretches.cases.series[case])
    # Rounded, so that a price that has never moved gives exactly 1.
    yield "price_change", (planned / latest).round(3)
    yield "price_to_usual", (planned / usual).round(3)
    yield "price_was", (latest / usual).round(3)
