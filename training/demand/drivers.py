"""Why a forecast is what it is: a level, times the effects of season, events, price and promotions.

The effects come from asking the model again with one kind of plan taken away after another.
So they are the model's own, whichever it is, and they multiply to its forecast exactly.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats
from forestock.core.panel import Panel
from forestock.core.plans import Plans, Schedule
from forestock.feature_repo.snapshots import Features
from forestock.training.demand.recipe import Model

SMALLEST_NAMED = 0.05
MOST_NAMED = 3


def drivers(model: Model, history: Panel, features: Features, horizon: int) -> pd.DataFrame:
    """`usual`, an `effect_...` column for each driver, and the main ones in words.

    Rows are in the order of `Forecast.to_frame`. An effect of 0.2 adds a fifth.
    """
    origin, plans = history.periods, history.plans
    future = origin + np.arange(horizon)

    def predict(plans: Plans) -> Floats:
        return model.means(replace(history, plans=plans), features, horizon)

    effects, mean = {}, predict(plans)
    for name, without in _taken_away(history):
        plain = predict(without)
        effects[name], mean = _share(mean, plain), plain
    if (season := model.season(history, origin + horizon)) is not None:
        effects["season"] = season.at(future)
        mean = mean / effects["season"]
    usual = features([origin])["mean_long"]
    usual = np.where(usual > 0, usual, mean.mean(axis=0))
    effects["trend"] = _share(mean, usual)
    if plans.on_sale is not None:
        effects["availability"] = plans.on_sale.at(future)

    changes = {name: (effect - 1).T.ravel().astype(float) for name, effect in effects.items()}
    return pd.DataFrame(
        {
            "drivers": _in_words(changes),
            "usual": np.repeat(usual, horizon).astype(float).round(6),
            **{f"effect_{name}": change.round(4) for name, change in changes.items()},
        }
    )


def _taken_away(history: Panel) -> list[tuple[str, Plans]]:
    """The plans as they would be without each driver, and without those before it."""
    plans, steps = history.plans, []

    def until_now(plan: Schedule, hold: bool = False) -> Schedule:
        past = plan.first_rows(history.periods)
        return Schedule(past if hold else np.pad(past, ((0, 1), (0, 0))), plan.columns)

    for name in ("promotions", "events"):
        if planned := getattr(plans, name):
            ended: dict[str, Any] = {name: {k: until_now(v) for k, v in planned.items()}}
            plans = replace(plans, **ended)
            steps.append((name, plans))
    if plans.price is not None:
        steps.append(("price", replace(plans, price=until_now(plans.price, hold=True))))
    return steps


def _share(top: Floats, bottom: Floats) -> Floats:
    return np.asarray((top + 1e-9) / (bottom + 1e-9))


def _in_words(changes: dict[str, Floats]) -> pd.Categorical:
    """Such as "promotions +45%, season -12%". Each distinct phrase is written once."""
    names, table = list(changes), np.column_stack(list(changes.values()))
    order = np.argsort(-np.abs(np.log1p(np.maximum(table, -0.999))), axis=1)[:, :MOST_NAMED]
    largest = np.take_along_axis(table, order, axis=1)
    percent = np.where(np.abs(largest) < SMALLEST_NAMED, 0, np.rint(100 * largest)).astype(int)
    codes, phrases = pd.MultiIndex.from_arrays(
        [*(order * (percent != 0)).T, *percent.T]
    ).factorize()
    count = order.shape[1]
    words = [
        ", ".join(f"{names[n]} {p:+d}%" for n, p in zip(row[:count], row[count:], strict=True) if p)
        for row in phrases
    ]
    return pd.Categorical(words)[codes]
