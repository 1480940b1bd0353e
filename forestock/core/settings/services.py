"""The `[services]` section: where state is kept. Without a URL, it is inside the workspace."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from forestock.core.settings.section import Section


def _unambiguous(secret: SecretStr) -> SecretStr:
    """Part of such a password would be taken for the host, and be printed in errors."""
    url = secret.get_secret_value()
    authority = urlsplit(url.replace("[", "").replace("]", "")).netloc
    if authority and url.count("@") > ("@" in authority):
        raise ValueError("in a user or password, write @ as %40, / as %2F, ? as %3F and # as %23")
    return secret


Port = Annotated[int, Field(ge=1, le=65535)]
Url = Annotated[SecretStr, AfterValidator(_unambiguous)]


class ServicesSettings(Section):
    records_url: Url | None = None
    """The SQLAlchemy URL of the database of batches, runs, alerts and decisions."""
    mlflow_url: Url | None = None
    """An MLflow server, or the SQLAlchemy URL of MLflow's database."""
    feast_registry_url: Url | None = None
    """The SQLAlchemy URL of Feast's registry."""
    online_store_url: Url | None = None
    """The `redis://` URL of Feast's online store."""
    dask_url: str | None = None
    """A Dask scheduler, such as `tcp://host:8786`. Without one, work stays on this machine."""
    airflow_port: Port = 8080
    """Where `forestock up` serves Airflow, on loopback."""
    mlflow_port: Port = 5000
    """Where `forestock up` serves MLflow, on loopback."""
