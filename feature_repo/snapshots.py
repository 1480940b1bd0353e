"""Feature snapshots: one row per series and origin, wherever they are kept."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from forestock.core.arrays import Floats, Ints
from forestock.core.panel import Panel
from forestock.feature_repo.demand import FEATURE_NAMES, compute_features

Snapshots: TypeAlias = dict[str, Floats]
"""For each of `FEATURE_NAMES`, float32 values with axes (origin, series); NaN where unknown."""

Features: TypeAlias = Callable[[Sequence[int]], Snapshots]
"""Gives the snapshots at some origins of one panel: from memory, or through Feast."""

MOST_SNAPSHOT_ROWS = 2_000_000
MOST_ORIGINS = 400
FEWEST_ORIGINS = 20


def training_origins(history: Panel) -> list[int]:
    """The bounded grid of past origins that models learn from.

    The grid is tied to dates and its stride is a power of two. So it visits every weekday, and
    it shares its snapshots with a shorter or longer history, and with a part of the series.
    """
    frequency = history.frequency
    span = min(history.periods, max(3 * frequency.year, 72))
    wanted = np.clip(MOST_SNAPSHOT_ROWS // history.whole.width, FEWEST_ORIGINS, MOST_ORIGINS)
    stride = 2 ** max(math.ceil(math.log2(span / wanted)), 0)
    elapsed = round(history.calendar.start.toordinal() / frequency.days)
    # At the very start every series looks new, which teaches nothing about later origins.
    settled = max(min(history.periods // 8, frequency.year // 12), 1)
    origins = range(max(history.periods - span, settled), history.periods)
    return [origin for origin in origins if (elapsed + origin) % stride == 0]


def in_memory(history: Panel) -> Features:
    """Compute features from the history, each origin once."""
    known: dict[int, Floats] = {}

    def features(origins: Sequence[int]) -> Snapshots:
        if missing := sorted(set(origins) - set(known)):
            known.update(zip(missing, compute_features(history, missing), strict=True))
        empty = np.empty((0, history.width), dtype=np.float32)
        return {
            name: np.vstack([empty, *(known[origin][row] for origin in origins)])
            for row, name in enumerate(FEATURE_NAMES)
        }

    return features


def latest_snapshot(history: Panel, features: Features) -> dict[str, Floats]:
    """Each feature's value for every series, where the history ends."""
    return {name: grid[0] for name, grid in features([history.periods]).items()}


def for_series(features: Features, series: Ints) -> Features:
    """The features that go with `history.take(series)`."""
    return lambda origins: {name: grid[:, series] for name, grid in features(origins).items()}
