"""Stock-outs that the sales do not mark, but that the stock list gives away.

Learned as zeros, they would lower the forecast until the item was never bought again.
"""

import logging

import numpy as np
import pandas as pd

from forestock.core.arrays import Flags, Floats
from forestock.data.periods import Timeline
from forestock.data.series import blocks, positions
from forestock.data.silence import LAPSED_DAYS
from forestock.data.tables import Tables

log = logging.getLogger(__name__)

BY_CHANCE = 0.001
"""A run without a sale is put down to the stock if it is otherwise less likely than this."""


def sold_out(demand: Floats, series: pd.DataFrame, tables: Tables, time: Timeline) -> Flags | None:
    """The periods since the last sale of each regular seller that has no stock. None if none is.

    Where customers order ahead, they do so without stock, and no sale means no demand. The
    demand for an item that was replaced has gone to its successor.
    """
    if tables.inventory is None or tables.customer_orders is not None:
        return None
    longest = int(np.ceil(LAPSED_DAYS / time.calendar.frequency.days))
    recent = demand[-(longest + time.calendar.frequency.year // 2) :]
    sold, known = recent > 0, ~np.isnan(recent)
    silent = ~np.logical_or.accumulate(sold[::-1])[::-1]
    selling = sold.sum(axis=0) / ((known & ~silent).sum(axis=0) + 1)
    stopped = (1 - selling) ** (known & silent).sum(axis=0) < BY_CHANCE
    quiet = silent.sum(axis=0)
    since = pd.DatetimeIndex(time.calendar.first_days(len(demand) - quiet))
    found = stopped & (quiet <= longest) & _counted_empty(tables.inventory, series, since)
    if tables.items is not None and "replaces" in tables.items:
        found &= ~series["sku"].isin(tables.items["replaces"]).to_numpy()
    if not found.any():
        return None
    log.info(
        f"{found.sum():,} series, such as {' at '.join(series.iloc[found.argmax()])}, stopped "
        "selling and have no stock. Since their last sale they count as out of stock"
    )
    return np.pad(silent & known & found, ((len(demand) - len(recent), 0), (0, 0)))


def _counted_empty(inventory: pd.DataFrame, series: pd.DataFrame, since: pd.DatetimeIndex) -> Flags:
    """Whether a series has been counted since its date, and had nothing each time."""
    place, on_hand = positions(series, inventory), inventory["on_hand"].to_numpy(np.float64)
    most = np.full(len(series) + 1, np.nan)  # The spare place takes the rows of no series.
    for block in blocks(len(inventory)):
        counts = on_hand[block]
        if "date" in inventory:
            earlier = inventory["date"].to_numpy()[block] < since.to_numpy()[place[block]]
            counts = np.where(earlier, np.nan, counts)
        np.fmax.at(most, place[block], counts)
    return most[:-1] <= 0
