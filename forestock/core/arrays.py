"""Names for the array types in signatures. A grid's axes are (period, series)."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Dates: TypeAlias = NDArray[np.datetime64]
Texts: TypeAlias = NDArray[np.str_ | np.object_]


def sums_by(group: ArrayLike, values: ArrayLike, groups: int = 0) -> Floats:
    """The total of the values in each numbered group. It is `np.bincount`, always as floats."""
    weights = np.asarray(values, np.float64)
    return np.bincount(np.asarray(group), weights, groups).astype(np.float64, copy=False)


def columns_of(grid: Floats, columns: Ints) -> Floats:
    """A run of neighbours, such as a partition, shares the grid's memory. Others are copied."""
    if len(columns) and columns[0] >= 0 and (np.diff(columns) == 1).all():
        return grid[:, columns[0] : columns[-1] + 1]
    return np.take(grid, columns, axis=1)
