"""Groups of similar series, which lend each other a level, a trend and seasons."""

import numpy as np
import pandas as pd

from forestock.core.panel import Panel

SMALLEST_USUAL_GROUP = 25
MOST_GROUPS = 400
FEW_SERIES = 100


def has_few_series(history: Panel) -> bool:
    """Whether the business is too small for its series to teach a learner trends and seasons."""
    return history.whole.width < FEW_SERIES


def peer_keys(history: Panel) -> list[str]:
    """The columns to group by: the finest item attribute, and the location if there is room."""
    most = min(history.width / SMALLEST_USUAL_GROUP, MOST_GROUPS)
    items = ~history.series["sku"].duplicated().to_numpy()
    locations = history.series["location"].nunique()
    keys, groups = [], 1
    for name, column in history.attributes.items():
        of_items = column.groupby(history.series["sku"].to_numpy()).nunique().max() == 1
        if of_items and groups < (kinds := column[items].nunique()) <= most:
            keys, groups = [str(name)], kinds
    return [*keys, "location"] if locations > 1 and groups * locations <= most else keys


def peer_labels(history: Panel, keys: list[str]) -> pd.Index:
    """The name of each series' group, which stays the same from one panel to the next."""
    described = history.series.join(history.attributes).reindex(columns=keys).astype(str)
    labels = np.full(history.width, "", dtype=object)
    for key in keys:
        labels = labels + "/" + described[key].to_numpy()
    return pd.Index(labels)
