"""What received orders say of lead times and of each supplier's lateness."""

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats
from forestock.core.settings.planning import LONGEST_LEAD_TIME_DAYS

RECENT_PER_ITEM = 20
RECENT_PER_SUPPLIER = 200
FEWEST_FOR_A_SPREAD = 3


def deliveries(orders: pd.DataFrame) -> pd.DataFrame:
    """Received orders, oldest first, with the days that each `took` and was `late`."""
    received = orders[orders["received"].notna()].sort_values(["received", "due"], kind="stable")
    took = (received["received"] - received["ordered"]).dt.days
    return received.assign(
        took=took.where(took.between(0, LONGEST_LEAD_TIME_DAYS)),
        late=(received["received"] - received["due"]).dt.days,
    )


def measure_lead_times(
    delivered: pd.DataFrame, wanted: pd.DataFrame, stated: Floats
) -> tuple[Floats, Floats]:
    """The usual lead time and its spread in days, for rows of `sku, location, supplier`.

    The usual time is the median of the series' recent deliveries, with a stated time counted as
    one more, so that a single odd order cannot replace it. Without any, the item's deliveries to
    other locations stand in; then the stated time plus the supplier's usual lateness; then the
    supplier's other items. NaN where nothing is known.
    """
    if delivered.empty:  # A replay asks at every review, and grouping nothing is not free.
        return stated, np.zeros(len(wanted))
    timed = delivered[delivered["took"].notna()]
    own = _lead_times(timed, wanted, ["sku", "location"], stated)
    elsewhere = _lead_times(timed, wanted, ["sku", "supplier"], stated)
    lateness = _summary(_recent(delivered, ["supplier"]), "late", ["supplier"], wanted)
    others = _summary(_recent(timed, ["supplier"]), "took", ["supplier"], wanted)
    usual_delay = lateness["median"].where(lateness["spread"].notna()).fillna(0).clip(lower=0)
    usual = own["median"].fillna(elsewhere["median"]).fillna(stated + usual_delay)
    spread = own["spread"].fillna(elsewhere["spread"]).fillna(lateness["spread"])
    return usual.fillna(others["median"]).to_numpy(), spread.fillna(0).to_numpy()


def supplier_lateness(delivered: pd.DataFrame) -> dict[str, Floats]:
    """The days late of each supplier's recent deliveries, ascending; early ones are negative."""
    groups = _recent(delivered, ["supplier"]).groupby("supplier")["late"]
    return {
        supplier: np.sort(late.to_numpy(dtype=np.float64))
        for supplier, late in groups
        if len(late) >= FEWEST_FOR_A_SPREAD
    }


def _recent(delivered: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return delivered.groupby(keys).tail(RECENT_PER_ITEM if "sku" in keys else RECENT_PER_SUPPLIER)


def _lead_times(
    timed: pd.DataFrame, wanted: pd.DataFrame, keys: list[str], stated: Floats
) -> pd.DataFrame:
    recent = _recent(timed[[*keys, "took"]], keys)
    rows = wanted[keys].reset_index(names="row").merge(recent, on=keys)
    measured = rows["row"].unique()
    promised = pd.DataFrame({"row": measured, "took": stated[measured]})
    everyone = pd.DataFrame({"row": wanted.index})
    median = pd.concat([rows, promised]).groupby("row")["took"].median().reindex(wanted.index)
    return _summary(rows, "took", ["row"], everyone).assign(median=median)


def _summary(
    rows: pd.DataFrame, column: str, keys: list[str], wanted: pd.DataFrame
) -> pd.DataFrame:
    """Each wanted group's `median`, and its `spread`: a standard deviation that outliers spare."""
    groups = rows.astype({column: float}).groupby(keys)[column]
    distance = (rows[column] - groups.transform("median")).abs()
    by = [rows[key] for key in keys]
    # For a normal variable the mean absolute deviation is sqrt(2 / pi) standard deviations.
    spread = distance.astype(float).groupby(by).mean() * np.sqrt(np.pi / 2)
    summary = pd.DataFrame(
        {"median": groups.median(), "spread": spread.where(groups.size() >= FEWEST_FOR_A_SPREAD)}
    )
    return wanted[keys].join(summary, on=keys)[["median", "spread"]]
