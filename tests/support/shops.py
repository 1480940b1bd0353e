"""A simulated chain of four shops and six departments, for monitoring to look at."""

from dataclasses import replace

import numpy as np
import pandas as pd
from support.panels import panel_of, simulated_rates

from forestock.core.forecast import Forecast
from forestock.core.frequency import Frequency
from forestock.core.plans import Plans, Schedule


def chain(periods=140, frequency=Frequency.DAILY, seed=0, factor=None):
    """`factor(panel)` multiplies the rates, and broadcasts to (period, series)."""
    items = np.arange(240) // 4
    rates = simulated_rates(periods, len(items), frequency)
    price = Schedule(np.linspace(1, 9, 60, dtype=np.float32)[None], items)
    panel = replace(
        panel_of(rates, frequency, plans=Plans(price=price)),
        series=pd.DataFrame({"sku": items.astype(str), "location": list("NESW") * 60}),
        attributes=pd.DataFrame({"department": np.array(list("abcdef"))[items % 6]}),
    )
    demand = np.random.default_rng(seed).poisson(rates * (factor(panel) if factor else 1))
    return replace(panel, demand=demand.astype(np.float32))


def cells(panel, last=None, **labels):
    """Marks the last periods of the series that have these labels."""
    chosen = np.ones(panel.demand.shape, dtype=bool)
    chosen[: -(last or panel.periods)] = False
    for name, value in labels.items():
        chosen &= (panel.series.join(panel.attributes)[name] == value).to_numpy()
    return chosen


def scaled(panel, factor, last=None, **labels):
    demand = np.where(cells(panel, last, **labels), panel.demand * factor, panel.demand)
    return replace(panel, demand=demand.astype(np.float32))


def repriced(panel, factor, last=None, **labels):
    price = panel.plans.price.at(np.arange(panel.periods))
    price = np.where(cells(panel, last, **labels), price * factor, price)
    return replace(panel, plans=replace(panel.plans, price=Schedule(price, np.arange(panel.width))))


def poisson_forecast(panel, origin, rates, horizon=28):
    mean = rates[origin : origin + horizon]
    calendar, steady = panel.calendar.starting_at(origin), np.zeros(panel.width)
    return Forecast(panel.series, calendar, mean, mean, -np.expm1(-mean), steady, steady == 0)


def tangled_chain():
    """With all that ties series together: a promotion, a closure, heirs and a newcomer."""
    plain = chain()
    days = np.arange(plain.periods + 28)
    offered = cells(plain, department="b")[0]
    offer = Schedule(np.outer(days % 10 < 2, [0, 1]).astype(np.float32), offered.astype(int))
    shut = np.outer(days % 30 == 0, [0, 1]).astype(np.float32)
    on_sale = Schedule(1 - shut, cells(plain, location="S")[0].astype(int))
    panel = chain(factor=lambda _: 1 + 2 * offer.at(days[: plain.periods]))
    demand, predecessors = panel.demand.copy(), np.full(panel.width, -1)
    predecessors[[10, 200]] = 200, 100
    demand[:120, 10] = demand[:60, 200] = demand[:, 50] = np.nan
    plans = replace(panel.plans, events={"offer": offer}, on_sale=on_sale)
    return replace(panel, demand=demand, predecessors=predecessors, plans=plans)
