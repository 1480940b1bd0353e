"""The `[services]` section: where state is kept. Without a URL, it is inside the workspace."""

from typing import Annotated

from pydantic import Field, SecretStr

from forestock.core.settings.section import Section

Port = Annotated[int, Field(ge=1, le=65535)]


class ServicesSettings(Section):
    records_url: SecretStr | None = None
    """The SQLAlchemy URL of the database of batches, runs, alerts and decisions."""
    mlflow_url: SecretStr | None = None
    """An MLflow server, or the SQLAlchemy URL of MLflow's database."""
    feast_registry_url: SecretStr | None = None
    """The SQLAlchemy URL of Feast's registry."""
    online_store_url: SecretStr | None = None
    """The `redis://` URL of Feast's online store."""
    dask_url: str | None = None
    """A Dask scheduler, such as `tcp://host:8786`. Without one, all work is done in process."""
    airflow_port: Port = 8080
    """Where `forestock up` serves Airflow, on loopback."""
    mlflow_port: Port = 5000
    """Where `forestock up` serves MLflow, on loopback."""
