"""Work that comes in tasks: done on this machine, or on a Dask cluster."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

from forestock.core.errors import ForestockError
from forestock.core.outages import root_cause
from forestock.core.versions import code_version

T = TypeVar("T")

PATIENCE_SECONDS = 60
"""How long a scheduler may be silent, or without a worker while its only one restarts."""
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


def working_threads(address: str, seconds: float) -> int:
    """How many threads a scheduler's workers have. An `OSError` if it does not say in time.

    Not through a `Client`, which waits for ever on a scheduler that accepts and is silent.
    """
    from distributed import Security, rpc

    async def ask() -> int:
        security, connect = Security().get_connection_args("client"), min(seconds, CONNECT_SECONDS)
        async with rpc(address, timeout=connect, connection_args=security) as scheduler:
            workers = (await scheduler.identity(n_workers=-1))["workers"].values()
        return sum(worker["nthreads"] for worker in workers if worker["status"] == "running")

    # In a thread, because in a notebook this one has an event loop already.
    with suppress(TimeoutError), ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, asyncio.wait_for(ask(), seconds + 1)).result()
    raise TimeoutError("timed out")


class _Cluster:
    def __init__(self, address: str, stack: ExitStack) -> None:
        self._address, self._stack = address, stack

    def results(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """A task carries its data, so the scheduler can give a lost worker's task to another."""
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        version, running = code_version(WORKER_PACKAGES), deque[Any]()
        try:
            for task in tasks:
                most = TASKS_PER_THREAD * self._threads()
                running.append(self._client.submit(_Task(task, version), pure=False))
                if len(running) > most:
                    yield self._result(running.popleft())
            while running:
                yield self._result(running.popleft())
        except KilledWorker:
            raise self._error(
                "lost every worker that took one task. Give them more memory"
            ) from None
        except (CancelledError, ClosedClientError, OSError) as error:
            cause = root_cause(error) if isinstance(error, OSError) else "the connection was lost"
            raise self._error(f"cannot be reached ({cause}). Check that it is up") from None

    @cached_property
    def _client(self) -> Any:
        import dask
        from distributed import Client
        from distributed.utils import silence_logging_cmgr

        quiet = {"distributed.admin.large-graph-warning-threshold": "1TB"}
        self._stack.enter_context(dask.config.set(quiet))
        # It logs tracebacks for a lost scheduler, which `results` reports in a line.
        self._stack.enter_context(silence_logging_cmgr("critical"))
        client = Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        self._stack.callback(_close, client)
        return client

    def _threads(self) -> int:
        """Waits for a worker, but not for ever, as Dask itself would."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        try:
            while not (threads := working_threads(self._address, PATIENCE_SECONDS)):
                if time.monotonic() > deadline:
                    raise self._error("has no workers. Start one with `dask worker`")
                time.sleep(0.5)
        except ValueError:
            raise self._error("has no valid address. Write it like tcp://HOST:8786") from None
        return threads

    def _result(self, future: Any) -> Any:
        while not future.done():
            self._threads()
            with suppress(TimeoutError):
                future.exception(timeout=1)
        return future.result(timeout=10 * PATIENCE_SECONDS)

    def _error(self, problem: str) -> ClusterError:
        return ClusterError(f"The Dask cluster at {self._address} {problem}.")


def _close(client: Any) -> None:
    with suppress(TimeoutError):  # A silent scheduler is reported already, or no longer needed.
        client.close()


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
