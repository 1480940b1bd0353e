"""Forecasting by partition of the series, so that memory is bounded and workers can share it."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from forestock.core.arrays import Floats, Ints
from forestock.core.cluster import spread
from forestock.core.panel import Panel
from forestock.core.progress import progress
from forestock.feature_repo.snapshots import Features, Snapshots, latest_snapshot

T = TypeVar("T")


def by_partition(
    work: Callable[[Panel, Features], T], history: Panel, features: Features, most: int | None
) -> list[T]:
    """What `work` makes of each partition of at most so many series, in the series' order.

    A partition gets its share of the latest snapshot, which holds the totals across series.
    """
    partitions, results = history.partitions(most), []
    if len(partitions) == 1:
        return [work(history, features)]
    now = latest_snapshot(history, features)
    tasks = (
        partial(work, history.take(part), _only_at(history.periods, now, part))
        for part in partitions
    )
    with progress(f"Forecasting {history.width:,} series", len(partitions)) as advance:
        for result in spread(tasks, slow=most is not None and history.width > 2 * most):
            results.append(result)
            advance()
    return results


def _only_at(origin: int, snapshot: dict[str, Floats], series: Ints) -> Features:
    share = {name: values[None, series] for name, values in snapshot.items()}
    known: dict[tuple[int, ...], Snapshots] = {(origin,): share}
    return lambda origins: known[tuple(origins)]
