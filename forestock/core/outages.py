"""Plain words for a full disk or a lost server, whichever library ran into it.

Errors are told apart by name, because importing their libraries would take seconds.
"""

import re
from collections.abc import Iterator
from traceback import walk_tb

from forestock.core.errors import without_secrets

_FULL = re.compile(r"No space left on device|Disk quota exceeded|disk is full|IOERR_SHMSIZE")
_FAILURES = {
    "mlflow.MlflowException",
    "psycopg.OperationalError",
    "redis.RedisError",
    "requests.RequestException",
    "sqlalchemy.OperationalError",
    "sqlite3.OperationalError",
}
_STORES = (
    ({"mlflow"}, "MLflow (services.mlflow_url)"),
    ({"feast", "sqlalchemy"}, "Feast's registry (services.feast_registry_url)"),
    ({"feast"}, "the online store (services.online_store_url)"),
    ({"redis"}, "the online store (services.online_store_url)"),
    ({"sqlalchemy"}, "the records (services.records_url)"),
)
"""The first whose libraries an error has passed through is the one that failed."""


def outage(error: BaseException) -> str | None:
    """One line with no password in it, or None if the error is of another kind."""
    if problem := full_disk(error):
        return problem
    causes = list(_causes(error))
    kinds = (kind for cause in causes for kind in type(cause).__mro__)
    if _FAILURES.isdisjoint(f"{_package(kind.__module__)}.{kind.__name__}" for kind in kinds):
        return None
    frames = (frame for cause in causes for frame, _ in walk_tb(cause.__traceback__))
    libraries = {_package(frame.f_globals.get("__name__", "")) for frame in frames}
    store = next((name for needed, name in _STORES if needed <= libraries), "a database")
    return f"Cannot use {store}: {root_cause(error)}. Mend that, then run the command again."


def full_disk(error: BaseException) -> str | None:
    for cause in reversed(list(_causes(error))):
        if _FULL.search(f"{cause} {getattr(cause, 'sqlite_errorname', '')}"):
            return f"A disk is full ({_line(cause)}). Free some space, then run the command again."
    return None


def root_cause(error: BaseException) -> str:
    """What the error that began it all has to say."""
    # Beneath a time-out of asyncio lies a cancellation, which has nothing to say.
    *_, root = error, *(cause for cause in _causes(error) if isinstance(cause, Exception))
    return _line(root)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _line(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return without_secrets(first_line).rstrip(".") or type(error).__name__


def _package(module: str) -> str:
    return module.partition(".")[0]
