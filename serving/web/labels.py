"""The words by which a planner finds and groups series."""

import numpy as np
import pandas as pd

from forestock.core.arrays import Texts
from forestock.core.frequency import Frequency
from forestock.core.panel import SERIES, Panel
from forestock.data.descriptions import attributes_of, describe, descriptions_of
from forestock.pipeline.replanning import CurrentPlan
from forestock.training.demand.patterns import demand_patterns
from forestock.training.evaluation.segments import abc_classes

XYZ_LIMITS = (0.5, 1.0)
MOST_GROUP_VALUES = 2_000


def labels_of(plan: CurrentPlan) -> pd.DataFrame:
    """A row of text for each series. A class in the user's own tables takes the place of ours."""
    panel, tables = plan.basis.run.panel, plan.basis.run.tables
    described = describe(plan.series, tables)
    labels = described[SERIES].assign(description=descriptions_of(described, tables))
    labels = labels.join(attributes_of(described))
    labels["supplier"] = plan.orders["supplier"]
    classes = {
        "abc": abc_classes(panel),
        "xyz": xyz_classes(panel),
        "pattern": demand_patterns(panel.demand),
    }
    labels = labels.join(pd.DataFrame(classes).drop(columns=labels.columns, errors="ignore"))
    return labels.astype(object).where(labels.notna(), "").astype(str)


def groups_of(labels: pd.DataFrame) -> dict[str, list[str]]:
    """The columns that divide the series into groups, with their values."""
    values = {name: column.unique() for name, column in labels.items()}
    return {
        str(name): sorted(filter(None, found))
        for name, found in values.items()
        if name not in ("sku", "description") and 1 < len(found) <= MOST_GROUP_VALUES
    }


def xyz_classes(history: Panel) -> Texts:
    """By the coefficient of variation of last year's weeks, or months: X to 0.5, Y to 1, then Z."""
    demand = history.demand[-history.frequency.year :]
    length = 7 if history.frequency is Frequency.DAILY and len(demand) >= 14 else 1
    spans = demand[len(demand) % length :].reshape(-1, length, history.width)
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = pd.DataFrame(np.nansum(spans, axis=1) / (~np.isnan(spans)).sum(axis=1))
    variation = (rates.std() / rates.mean()).fillna(np.inf)
    return np.array(["X", "Y", "Z"])[np.searchsorted(XYZ_LIMITS, variation)]
