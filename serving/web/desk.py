"""The server's state: the current view and champion, kept up with the workspace."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from forestock.core.errors import WorkspaceError
from forestock.core.settings.root import load_settings
from forestock.pipeline.accounts import Accounts
from forestock.pipeline.replanning import CurrentPlan
from forestock.pipeline.runs import Run
from forestock.pipeline.workspace import Workspace
from forestock.records import decisions, runs
from forestock.serving.web.view import View
from forestock.serving.web.what_if import Live

if TYPE_CHECKING:
    from forestock.training.registry.registry import Registry

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LOOKS = 1
SECONDS_AFTER_TROUBLE = 10


class Desk:
    """Readers take `view` and never wait: a new one is built aside, then put in its place."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.accounts = Accounts(workspace.records)
        self.live = Live(workspace)
        self.view: View | None = None
        self.troubles: set[str] = set()
        """The parts that could not be refreshed at the last try."""
        self.deciding = threading.RLock()
        """Held while the view is replaced, and by whoever decides something from it."""
        self._decisions_seen = ""

    @property
    def registry(self) -> "Registry":
        return self.live.registry

    def required_view(self) -> View:
        if view := self.view:
            return view
        if "plan" in self.troubles:
            raise WorkspaceError("The published run cannot be read. The server's log says why.")
        raise WorkspaceError("Nothing has been published yet. Start with `forestock run`.")

    def refresh(self) -> None:
        """Catch up with the published run and the decisions, whoever made them."""
        with self.deciding:
            with self.workspace.records.connect() as connection:
                record = runs.published_record(connection)
                seen = decisions.decisions_version(connection)
                withdrawn = decisions.withdrawn_approvals(connection)
            if record is None:
                return
            if self.view is None or self.view.run.id != record.id:
                self.reload_settings()
                self.view = View(CurrentPlan.of(Run(self.workspace, record)), withdrawn)
            elif seen != self._decisions_seen:
                self.view = View(self.view.plan.updated(), withdrawn, self.view)
            self._decisions_seen = seen

    def reload_settings(self) -> None:
        """Plans must follow the settings that runs follow, which may have been edited."""
        self.workspace.settings = load_settings(self.workspace.root)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Load the published run, then keep up with the workspace while the block lasts."""
        stop = threading.Event()

        def follow(part: str, refresh: Callable[[], None]) -> None:
            while not stop.wait(
                SECONDS_BETWEEN_LOOKS if self._tried(part, refresh) else SECONDS_AFTER_TROUBLE
            ):
                pass

        self._tried("plan", self.refresh)
        for part in (("plan", self.refresh), ("champion", self._refresh_champion)):
            threading.Thread(target=follow, args=part, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _refresh_champion(self) -> None:
        if self.view:
            self.live.refresh()
            # Feast takes seconds to import, which the first what-if should not wait for.
            import_module("forestock.feature_repo.store")

    def _tried(self, part: str, refresh: Callable[[], None]) -> bool:
        """After a failure, what was loaded before goes on being served."""
        try:
            refresh()
        except Exception:
            if part not in self.troubles:
                log.exception("Cannot refresh the %s.", part)
            self.troubles.add(part)
            return False
        self.troubles.discard(part)
        return True
