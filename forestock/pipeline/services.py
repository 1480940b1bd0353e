"""Whether each configured service answers. No check changes anything, or tries twice."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import SecretStr

from forestock.core.cluster import working_threads
from forestock.core.outages import root_cause
from forestock.core.settings.services import ServicesSettings

SECONDS_TO_ANSWER = 5


@dataclass(frozen=True)
class Health:
    name: str
    setting: str
    problem: str | None


def check_services(settings: ServicesSettings) -> list[Health]:
    """All at once, so that several silent servers take no longer than one."""

    def check(setting: str) -> Health:
        name, probe = _SERVICES[setting]
        url = getattr(settings, setting)
        try:
            problem = probe(url.get_secret_value() if isinstance(url, SecretStr) else url)
        except Exception as error:  # Whatever a client raises here, it would raise in a run.
            problem = root_cause(error)
        return Health(name, setting, problem)

    with ThreadPoolExecutor(len(_SERVICES)) as pool:
        return list(pool.map(check, [name for name in _SERVICES if getattr(settings, name)]))


def _ask_database(url: str) -> None:
    patience = {"connect_timeout": SECONDS_TO_ANSWER} if url.startswith("postgresql") else {}
    with sa.create_engine(url, poolclass=sa.NullPool, connect_args=patience).connect() as database:
        database.execute(sa.select(1))


def _ask_mlflow(url: str) -> str | None:
    """A real query, since its health page needs neither its database nor a login."""
    if not url.startswith(("http:", "https:")):
        _ask_database(url)
        return None
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    answer = http_request(
        get_default_host_creds(url),
        "/api/2.0/mlflow/experiments/search?max_results=1",
        "GET",
        max_retries=0,
        timeout=SECONDS_TO_ANSWER,
        raise_on_status=False,
    )
    return None if answer.ok else f"it answers {answer.status_code} {answer.reason}"


def _ask_redis(url: str) -> None:
    from redis import Redis

    seconds = SECONDS_TO_ANSWER
    with Redis.from_url(url, socket_timeout=seconds, socket_connect_timeout=seconds) as redis:
        redis.ping()


def _ask_dask(url: str) -> str | None:
    return None if working_threads(url, SECONDS_TO_ANSWER) else "its scheduler has no workers"


_SERVICES: dict[str, tuple[str, Callable[[str], str | None]]] = {
    "records_url": ("Records", _ask_database),
    "mlflow_url": ("MLflow", _ask_mlflow),
    "feast_registry_url": ("Feast's registry", _ask_database),
    "online_store_url": ("Redis", _ask_redis),
    "dask_url": ("Dask", _ask_dask),
}
