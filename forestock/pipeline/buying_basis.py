"""From a run and the planners' decisions to its orders and risks."""

from dataclasses import fields
from datetime import timedelta
from functools import cached_property

import pandas as pd

from forestock.core.arrays import Floats
from forestock.core.forecast import Forecast
from forestock.data.descriptions import describe, with_descriptions
from forestock.pipeline.runs import Run
from forestock.planning.approvals import match_orders
from forestock.planning.lines import plan_lines
from forestock.planning.overrides import overridden_means, with_means
from forestock.planning.plan import Plan, make_plan
from forestock.planning.receipts import purchase_orders
from forestock.planning.risk import project_risks, ranked
from forestock.planning.risk_report import explained_risks
from forestock.planning.situation import Situation, survey
from forestock.records import decisions
from forestock.records.decisions import Approval, Override


class Basis:
    """Keeps what no decision changes, so that planning again is cheap. It stores nothing."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._prices: Floats = run.panel.latest_price()
        self._orders = purchase_orders(run.tables)

    @cached_property
    def described(self) -> pd.DataFrame:
        return describe(self.run.forecast.series, self.run.tables)

    def approvals(self) -> tuple[list[Approval], dict[int, str]]:
        """Those that had no order on the as-of date, and the order newly found for each other."""
        as_of = self.run.as_of
        with self.run.workspace.records.connect() as connection:
            known = decisions.approvals_in_force(connection, as_of - timedelta(days=366))
        known = [approval for approval in known if approval.approved_on <= as_of]
        matches = match_orders(known, self._orders, self.run.settings.planning)
        waiting = [
            approval
            for approval in known
            if approval.id not in matches
            and not (approval.matched_on and approval.matched_on <= as_of)
        ]
        return waiting, matches

    def overrides(self) -> list[Override]:
        with self.run.workspace.records.connect() as connection:
            return decisions.overrides_in_force(connection, self.run.as_of)

    def forecast(self, overrides: list[Override]) -> Forecast:
        model = self.run.forecast
        if not overrides:
            return model
        return with_means(model, overridden_means(model, self.described, overrides, self.run.as_of))

    def survey(self, forecast: Forecast, approvals: list[Approval]) -> Situation:
        run, approved = self.run, approvals_table(approvals)
        approved["order_id"] = "approval " + approved["id"].astype(str)
        settings = run.settings.planning
        return survey(run.tables, forecast, settings, run.as_of, self._prices, approved)

    def plan(self, situation: Situation) -> tuple[Plan, pd.DataFrame, pd.DataFrame]:
        """The plan, its lines, and the ranked risks of the series whose stock is known."""
        tables = self.run.tables
        plan = make_plan(situation, tables.price_tiers, self.run.settings.bulk, self._outlook)
        projected = project_risks(plan.situation)
        risks = explained_risks(plan.situation, projected, plan.quantity)
        return (
            plan,
            with_descriptions(plan_lines(plan, projected), tables),
            with_descriptions(ranked(risks[risks["stock_known"]]), tables),
        )

    @cached_property
    def _outlook(self) -> pd.DataFrame | None:
        if self.run.tables.price_tiers is None:
            return None
        from forestock.pipeline.obsolescence import outlook

        return outlook(self.run)


def approvals_table(approvals: list[Approval]) -> pd.DataFrame:
    frame = pd.DataFrame(map(vars, approvals), columns=[field.name for field in fields(Approval)])
    frame = frame.drop(columns=["earlier_orders", "matched_order", "matched_on"])
    dates = dict.fromkeys(["approved_on", "due"], "datetime64[ns]")
    return frame.astype(dates | {"id": int, "quantity": float, "cost": float})
