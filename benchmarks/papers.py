"""Test the forecasting papers' claims on real data. Prints Markdown tables.

    python benchmarks/papers.py --shared PATH [stacking] [lstm] [pooling]

Every figure comes from rolling origins within a seeded sample of a case's history.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import parser_for

from forestock.core.errors import InputError
from forestock.core.panel import Panel
from forestock.core.plans import Schedule
from forestock.feature_repo.snapshots import in_memory
from forestock.pipeline.inputs import load
from forestock.training.demand.catalogue import recipe_named
from forestock.training.demand.design import Examples
from forestock.training.demand.leakage import refuse_leaks
from forestock.training.demand.neural.perceptron import Perceptron
from forestock.training.demand.stacking import Stacking
from forestock.training.evaluation.backtest import backtest_means, rolling_origins
from forestock.training.evaluation.metrics import score, summarise

SHARES = ["mae", "rmse", "exact", "under", "over"]
ERRORS = ["mae", "rmse", "rmsse", "bias", "timing_error"]


def sample_of(case: Path, series: int) -> tuple[Panel, int]:
    """Some of a case's series, and its horizon."""
    about = json.loads((case / "case.json").read_text())
    prices = next(case.glob("prices.*"), None)
    history = load(case / "sales.parquet", prices=prices, frequency=about["frequency"]).panel
    drawn = np.random.default_rng(0).permutation(history.width)[:series]
    return history.take(np.sort(drawn)), about["horizon"]


def compared(
    history: Panel, horizon: int, origins: int, models: list[str], effort: float = 1.0
) -> pd.DataFrame:
    """Each model's metrics, and its RMSE over the first model's."""
    starts, rows, squares = rolling_origins(history, horizon, origins), {}, {}
    for name in models:
        recipe = recipe_named(name, horizon=horizon, effort=effort)
        tallies = backtest_means(recipe, history, in_memory(history), starts)
        squares[name] = tallies.groupby("series")["squared_error"].sum().to_numpy()
        rows[name] = summarise(tallies).iloc[0].to_dict() | {
            "rmse ratio": rmse_ratio(squares[name], squares[models[0]]),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def rmse_ratio(squares: np.ndarray, reference: np.ndarray) -> str:
    """With a 90% interval, from resampling the series."""
    drawn = np.random.default_rng(0).integers(len(squares), size=(1000, len(squares)))
    low, high = np.quantile(np.sqrt(squares[drawn].sum(1) / reference[drawn].sum(1)), [0.05, 0.95])
    return f"{np.sqrt(squares.sum() / reference.sum()):.3f} ({low:.3f} to {high:.3f})"


def show(title: str, table: pd.DataFrame) -> None:
    cells = table.map(lambda value: value if isinstance(value, str) else f"{value:z.3f}")
    lines = [["model", *table], ["---"] * (1 + table.shape[1]), *cells.itertuples()]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def papers_protocol(history: Panel, leak: bool) -> pd.DataFrame:
    """Obi's design: a row per series and day, with the paper's inputs, split at random."""
    sales = pd.DataFrame(history.demand)
    price = pd.DataFrame(history.plans.price.at(np.arange(history.periods)))
    dates = pd.DatetimeIndex(history.calendar.first_days(np.arange(history.periods)))
    seen = sales if leak else sales.shift(1)
    grids = [price, seen.rolling(28, 1).mean(), seen.expanding().mean(), seen.ewm(span=28).mean()]
    grids += [part.to_numpy()[:, None] for part in (dates.day, dates.month, dates.year)]
    grids += [sales * price] if leak else []
    inputs = np.stack(np.broadcast_arrays(*grids), axis=-1).reshape(sales.size, -1)
    known = np.flatnonzero(~np.isnan(history.demand))
    rows = np.random.default_rng(0).permutation(known)[:75_000]
    target = history.demand.ravel()[rows]
    examples = Examples(inputs[rows], target, np.ones(len(rows)), rows // history.width)
    tested = np.arange(len(rows)) % 5 == 0
    learners = [
        Stacking(horizon=1, least_rows_in_leaf=1 if leak else 50),
        Perceptron(horizon=1, epochs=10),
    ]
    scores = {}
    for learner in learners:
        mean = learner.learn(examples.where(~tested)).predict(examples.inputs[tested])
        scores[learner.name] = score(target[None, tested], mean[None])
    return pd.DataFrame(scores).T


def stacking(cases: Path) -> None:
    history, horizon = sample_of(cases / "m5-long", 300)
    total = np.nan_to_num(history.demand * history.plans.price.at(np.arange(history.periods)))
    promotions = {"total_price": Schedule(total, np.arange(history.width))}
    leaky = replace(history, plans=replace(history.plans, promotions=promotions))
    for title, leak in (("with", True), ("without", False)):
        show(f"The paper's protocol, {title} the leak", papers_protocol(history, leak)[SHARES])
    for title, panel in (("with", leaky), ("without", history)):
        table = compared(panel, horizon, 2, ["stacking", "mlp", "lstm"], effort=0.4)
        show(f"{horizon} days ahead, {title} the leak", table[SHARES])
    try:
        refuse_leaks(leaky)
    except InputError as refusal:
        print(f"\nThe leakage guard, bypassed above, says: {refusal}")
    else:
        print("\nThe leakage guard MISSED the leak.")


def lstm(cases: Path) -> None:
    history, horizon = sample_of(cases / "online-retail", 500)
    table = compared(history, horizon, 3, ["arima", "lstm", "moving-average", "lightgbm"])
    show("online-retail", table[[*ERRORS, "rmse ratio"]])


def pooling(cases: Path) -> None:
    for case in ("carparts", "raf", "manufacturer"):
        history, horizon = sample_of(cases / case, 1500)
        models = ["routed", "imapa", "clustered", "lightgbm", "timing"]
        show(case, compared(history, horizon, 2, models)[[*ERRORS, "rmse ratio"]])


if __name__ == "__main__":
    claims = {claim.__name__: claim for claim in (stacking, lstm, pooling)}
    parser = parser_for(__doc__)
    parser.add_argument("claims", nargs="*", help=f"any of {', '.join(claims)}; by default all")
    arguments = parser.parse_args()
    for name in arguments.claims or claims:
        claims[name](arguments.shared / "cases")
