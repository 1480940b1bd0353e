"""A workspace's data as of one day, and the stores that go with it."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from forestock.core.panel import Panel
from forestock.core.progress import progress
from forestock.data.history import build_panel
from forestock.data.tables import Tables
from forestock.pipeline.workspace import Pin, Workspace

if TYPE_CHECKING:
    from forestock.feature_repo.store import Store
    from forestock.feature_repo.stored_demand import StoredFeatures
    from forestock.training.registry.registry import Registry


class Pinned:
    """Each part loads on first use, so that a step pays only for the libraries that it needs."""

    def __init__(self, workspace: Workspace, pin: Pin) -> None:
        self.workspace, self.settings, self.pin = workspace, workspace.settings, pin
        self.as_of: date = pin.as_of

    @cached_property
    def tables(self) -> Tables:
        with progress("Reading the warehouse"):
            return self.workspace.tables(self.pin)

    @cached_property
    def panel(self) -> Panel:
        return build_panel(self.tables, self.settings.business)

    def load_while_importing(self, modules: Iterable[str]) -> None:
        """Imports keep one core busy for seconds, in which another can build the panel.

        Whatever fails here is tried again, and reported, by the step that needs it.
        """
        with ThreadPoolExecutor(1) as beside:
            beside.submit(lambda: self.panel)
            for module in modules:
                with suppress(Exception):
                    import_module(module)

    @property
    def horizon(self) -> int:
        """The periods that a forecast shows."""
        return self.settings.forecast.horizon_for(self.panel.frequency)

    @cached_property
    def features(self) -> "StoredFeatures":
        from forestock.feature_repo.stored_demand import StoredFeatures

        return StoredFeatures(self.store, self.panel)

    @cached_property
    def store(self) -> "Store":
        return open_store(self.workspace)

    @cached_property
    def registry(self) -> "Registry":
        return open_registry(self.workspace)


def open_store(workspace: Workspace) -> "Store":
    from forestock.feature_repo.store import Store

    services = workspace.settings.services
    urls = (services.feast_registry_url, services.online_store_url)
    return Store(
        workspace.folder("features"), *(url.get_secret_value() if url else None for url in urls)
    )


def open_registry(workspace: Workspace) -> "Registry":
    """This also creates MLflow's database, if it is the first to open it."""
    from forestock.training.registry.registry import Registry

    return Registry(workspace.mlflow_url, workspace.folder("mlflow"))
