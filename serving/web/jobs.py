"""Work that takes longer than a request may wait: a run, an upload, a promotion, a replay."""

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from forestock.serving.web.errors import NotFoundError, Trouble, trouble_of

log = logging.getLogger(__name__)

JOBS_KEPT = 100
Result = TypeVar("Result")


@dataclass(eq=False)
class Job(Generic[Result]):
    title: str
    author: str
    key: str = field(default_factory=secrets.token_urlsafe)
    """Not a number, which would name another job after a restart."""
    ended: threading.Event = field(default_factory=threading.Event)
    outcome: Result | Trouble | None = None
    """None until it has ended."""
    seen: bool = False
    """Whether its outcome has been shown."""


class Jobs(Generic[Result]):
    """Each has a thread, which ends with the server: every writer may be cut short safely."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job[Result]] = {}
        self._lock = threading.Lock()

    def start(self, title: str, author: str, work: Callable[[], Result]) -> Job[Result]:
        job = Job[Result](title, author)
        with self._lock:
            old = [each for each in self._jobs.values() if each.ended.is_set()][:-JOBS_KEPT]
            self._jobs = {key: each for key, each in self._jobs.items() if each not in old}
            self._jobs[job.key] = job
        threading.Thread(target=_carry_out, args=(job, work), daemon=True).start()
        return job

    def find(self, key: str) -> Job[Result]:
        if job := self._jobs.get(key):
            return job
        raise NotFoundError(
            "The server has been restarted since, or this was long ago. "
            "The audit trail shows whether it was done."
        )

    def unseen(self) -> list[Job[Result]]:
        """Those that are under way, and those whose outcome nobody has looked at."""
        with self._lock:
            return [job for job in self._jobs.values() if not job.seen]

    def under_way(self, title: str) -> Job[Result] | None:
        going = (job for job in self.unseen() if not job.ended.is_set())
        return next((job for job in going if job.title == title), None)


def _carry_out(job: Job[Result], work: Callable[[], Result]) -> None:
    try:
        job.outcome = work()
    except Exception as error:
        # Not the error itself, whose traceback would keep a run's arrays in memory.
        job.outcome = trouble = trouble_of(error)
        log.warning("%s failed: %s", job.title, trouble.message, exc_info=trouble.status == 500)
    finally:
        job.ended.set()
