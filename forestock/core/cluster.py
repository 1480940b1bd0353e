"""Work that comes in tasks: done on this machine, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

from forestock.core.errors import ForestockError
from forestock.core.versions import code_version

T = TypeVar("T")

PATIENCE_SECONDS = 60
"""How long a cluster may be without a worker, such as while its only one restarts."""
CONNECT_SECONDS = 10
TASKS_PER_THREAD = 2
"""So many are under way at once, which bounds the data that the scheduler holds."""
WORKER_PACKAGES = ("core", "feature_repo", "training")


class ClusterError(ForestockError):
    """The Dask cluster cannot do the work."""


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within this block, work goes to the Dask scheduler at `address`. None changes nothing."""
    with ExitStack() as stack:
        if address:
            stack.callback(_current.reset, _current.set(_Cluster(address, stack)))
        yield


def spread(tasks: Iterable[Callable[[], T]], slow: bool = False) -> Iterator[T]:
    """Each task's result, in order. A task is drawn only shortly before it is run.

    Without a cluster, tasks that are `slow` enough to repay it get a process for each core.
    """
    if (remote := _current.get()) is not None:
        rest = iter(tasks)
        first = list(islice(rest, 2))
        tasks = chain(first, rest)
        if len(first) > 1:  # A lone task gains nothing by travelling.
            return remote.results(tasks)
    if slow:
        from joblib import Parallel, delayed

        return Parallel(n_jobs=-1, return_as="generator")(delayed(task)() for task in tasks)
    return (task() for task in tasks)


class _Cluster:
    def __init__(self, address: str, stack: ExitStack) -> None:
        self._address, self._stack = address, stack

    def results(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """A task carries its data, so the scheduler can give a lost worker's task to another."""
        from distributed import KilledWorker

        version, running = code_version(WORKER_PACKAGES), deque[Any]()
        try:
            for task in tasks:
                running.append(self._client.submit(_Task(task, version), pure=False))
                if len(running) > TASKS_PER_THREAD * sum(self._client.nthreads().values()):
                    yield self._result(running.popleft())
            while running:
                yield self._result(running.popleft())
        except KilledWorker:
            raise self._error(
                "lost every worker that took one task. Give them more memory"
            ) from None
        except (CancelledError, OSError) as error:
            raise self._error(f"cannot be reached ({error}). Check that it is up") from None

    @cached_property
    def _client(self) -> Any:
        import dask
        from distributed import Client

        quiet = {"distributed.admin.large-graph-warning-threshold": "1TB"}
        self._stack.enter_context(dask.config.set(quiet))
        try:
            client = Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError:
            raise self._error("has no valid address. Write it like tcp://HOST:8786") from None
        self._stack.callback(client.close)
        return client

    def _result(self, future: Any) -> Any:
        """Dask itself would wait for a worker for ever."""
        while not future.done():
            try:
                self._client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
            except TimeoutError:
                raise self._error("has no workers. Start one with `dask worker`") from None
            with suppress(TimeoutError):
                future.exception(timeout=1)
        return future.result()

    def _error(self, problem: str) -> ClusterError:
        return ClusterError(f"The Dask cluster at {self._address} {problem}.")


class _Task:
    """Opaque to Dask, which would otherwise search the arguments for keys of its own."""

    def __init__(self, work: Callable[[], Any], version: str) -> None:
        self._work, self._version = work, version

    def __call__(self) -> Any:
        if (installed := code_version(WORKER_PACKAGES)) != self._version:
            raise ClusterError(
                f"A Dask worker has Forestock {installed}, and this command {self._version}. "
                "Install the same release on every worker, and restart them."
            )
        return self._work()


_current: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)
