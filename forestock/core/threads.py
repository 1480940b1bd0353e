"""Two computations at once, which keeps more cores busy than OpenMP can on a small table."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

A = TypeVar("A")
B = TypeVar("B")


def side_by_side(first: Callable[[], A], second: Callable[[], B], uneven: bool) -> tuple[A, B]:
    """Each gets half of OpenMP's threads; if `uneven`, the first is far longer and keeps all.

    OpenMP's limit is set for each thread. LightGBM's own `num_threads` is one for the process.
    """
    libraries = ThreadpoolController()
    openmp = libraries.select(user_api="openmp")
    threads = min((library["num_threads"] for library in openmp.info()), default=1)
    half = max(threads // 2, 1)

    def limited() -> B:
        with openmp.limit(limits=half):
            return second()

    # Idle BLAS threads spin, and would take the cores from both.
    with libraries.select(user_api="blas").limit(limits=1), ThreadPoolExecutor(1) as pool:
        later = pool.submit(limited)
        with openmp.limit(limits=threads if uneven else half):
            return first(), later.result()
