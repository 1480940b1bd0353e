"""The four patterns of demand (Syntetos, Boylan and Croston 2005)."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from forestock.core.arrays import Floats

SPARSE_INTERVAL = 1.32
"""Known periods per sale, from which demand counts as sparse."""
UNEVEN_SIZES = 0.49
"""The squared coefficient of variation of sales, from which their sizes count as uneven."""


class Pattern(StrEnum):
    SMOOTH = "smooth"
    ERRATIC = "erratic"
    INTERMITTENT = "intermittent"
    LUMPY = "lumpy"
    NO_SALES = "no sales"


def demand_patterns(demand: Floats) -> NDArray[np.str_]:
    """Each series' pattern, judged on its known periods since its first sale."""
    sales, periods, total, squares = np.zeros((4, demand.shape[1]))
    for row in demand:  # A period at a time: copies of the whole history would take longer.
        units = np.fmax(row, 0)
        sales += units > 0
        periods += (sales > 0) & ~np.isnan(row)
        total += units
        squares += units * units
    sparse = periods >= SPARSE_INTERVAL * sales
    uneven = sales * squares >= (1 + UNEVEN_SIZES) * total**2
    return np.select(
        [sales == 0, sparse & uneven, sparse, uneven],
        [Pattern.NO_SALES, Pattern.LUMPY, Pattern.INTERMITTENT, Pattern.ERRATIC],
        Pattern.SMOOTH,
    )
