"""A run's results as they stand now: with the decisions made or withdrawn since it planned."""

from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from forestock.core.errors import WorkspaceError
from forestock.core.forecast import Forecast
from forestock.core.panel import SERIES
from forestock.pipeline.buying_basis import approvals_table
from forestock.pipeline.buying_cycle import overridden_forecast, overrides_counted
from forestock.pipeline.runs import Run, StoredRun
from forestock.planning.lines import by_urgency
from forestock.records import decisions

if TYPE_CHECKING:
    from forestock.pipeline.replanning import CurrentPlan


class Results:
    """As the run stored them."""

    def __init__(self, run: StoredRun) -> None:
        self.run = run

    def forecast(self) -> Forecast:
        """The one that the plan uses."""
        return overridden_forecast(self.run) or self.run.forecast

    def risks(self) -> pd.DataFrame | None:
        """None if no stock was known."""
        return self.run.read("risks")

    def orders(self) -> pd.DataFrame:
        """`quantity` is still to order, beyond the units that are `approved`."""
        return _with_approved(self._stored("orders"), self._stored("approvals"))

    def _stored(self, name: str) -> pd.DataFrame:
        if (table := self.run.read(name)) is None:
            raise WorkspaceError(f"The {name} of run {self.run.id} are missing from its folder.")
        return table


class Standing(Results):
    """What the dashboard shows. Planning again reads the warehouse, so it waits for a need."""

    def __init__(self, run: StoredRun) -> None:
        super().__init__(run)
        with run.workspace.records.connect() as connection:
            waiting = decisions.approvals_in_force(connection, run.as_of + timedelta(days=1))
            overrides = decisions.overrides_in_force(connection, run.as_of)
        approvals = {each.id for each in waiting if each.approved_on <= run.as_of}
        self._same_forecast = [each.id for each in overrides] == overrides_counted(run)
        self._same_plan = self._same_forecast and approvals == set(self._stored("approvals")["id"])

    def forecast(self) -> Forecast:
        return super().forecast() if self._same_forecast else self._plan.forecast

    def risks(self) -> pd.DataFrame | None:
        stored = super().risks()
        if stored is None or self._same_plan:
            return stored
        return self._plan.risks.reset_index(drop=True)

    def orders(self) -> pd.DataFrame:
        if self._same_plan:
            return super().orders()
        return _with_approved(by_urgency(self._plan.orders), approvals_table(self._plan.approvals))

    @cached_property
    def _plan(self) -> "CurrentPlan":
        from forestock.pipeline.replanning import CurrentPlan

        return CurrentPlan.of(Run(self.run.workspace, self.run.record))


def _with_approved(lines: pd.DataFrame, approvals: pd.DataFrame) -> pd.DataFrame:
    units = approvals.groupby(SERIES)["quantity"].sum()
    approved = units.reindex(pd.MultiIndex.from_frame(lines[SERIES]), fill_value=0.0)
    lines.insert(list(lines).index("quantity") + 1, "approved", approved.to_numpy())
    return lines
