"""What readers see: the published run with every decision applied, held in memory."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forestock.core.arrays import Ints
from forestock.core.errors import InputError
from forestock.core.versions import digest
from forestock.data.series import positions
from forestock.pipeline.buying_basis import approvals_table
from forestock.pipeline.buying_decisions import order_table
from forestock.pipeline.replanning import CurrentPlan
from forestock.serving.web.errors import NotFoundError
from forestock.serving.web.item import Item
from forestock.serving.web.labels import groups_of, labels_of


class Catalogue:
    """The series' labels, arranged for look-up. It lasts as long as its run."""

    def __init__(self, plan: CurrentPlan) -> None:
        self.series, self.labels = plan.series, labels_of(plan)
        self.groups = groups_of(self.labels)
        self.coded = self.labels.astype("category")
        self.of_sku = self.labels.groupby("sku").indices
        self.text = pa.array((self.labels["sku"] + " " + self.labels["description"]).str.casefold())


class View:
    """Never changes, so a request sees one whole state. Frames are indexed by series position."""

    def __init__(self, plan: CurrentPlan, withdrawn: int, earlier: "View | None" = None) -> None:
        """`withdrawn` counts the approvals ever taken back: each puts a suggestion back."""
        run = plan.basis.run
        self.plan, self.run, self.as_of = plan, run, run.as_of
        self.panel, self.tables, self.horizon = run.panel, run.tables, run.horizon
        self.approvals, self.overrides, self.risks = plan.approvals, plan.overrides, plan.risks
        self.version = f"{run.id}-{digest([each.id for each in plan.overrides], withdrawn)}"
        """Changes when suggestions may have changed by anything but an approval."""
        plans = self.panel.plans
        self.promotions = [*plans.promotions, *sorted(self.panel.whole.item_events)]
        self._catalogue: Catalogue = (
            earlier._catalogue
            if earlier and earlier.plan.series is plan.series
            else Catalogue(plan)
        )
        self.labels, self.groups = self._catalogue.labels, self._catalogue.groups
        self._order = order_table(plan.approvals, self.labels)
        self.orders = self._with_approvals(plan.orders)
        self.figures = self._figures()
        todo = self.orders[(self.orders["action"] != "none") | (self.orders["approved"] > 0)]
        keys = ["supplier", "money_short", "units_short"]
        self._suggestions = todo.sort_values(keys, ascending=[True, False, False], kind="stable")

    def position(self, sku: str, location: str | None = None) -> int:
        """The location may be left out where the item has only one."""
        found = self._catalogue.of_sku.get(sku, np.zeros(0, np.int64))
        places = self.labels["location"].to_numpy()[found]
        if location is not None:
            found = found[places == location]
        if not len(found):
            place = "" if location is None else f' at "{location}"'
            raise NotFoundError(f'There is no item "{sku}"{place}.')
        if len(found) > 1:
            raise InputError(f'Name a location for "{sku}": {", ".join(places[:20])}.')
        return int(found[0])

    def item(self, position: int) -> Item:
        return Item(self, position)

    def search(self, text: str = "", filters: Mapping[str, str] | None = None) -> Ints:
        """The series with these labels, whose code or description holds every word."""
        chosen = np.ones(len(self.labels), dtype=bool)
        for name, value in (filters or {}).items():
            chosen &= (self._column(name) == value).to_numpy()
        if words := text.casefold().split():
            matches = (pc.match_substring(self._catalogue.text, word) for word in set(words))
            chosen &= reduce(pc.and_, matches).to_numpy(zero_copy_only=False)
        return np.flatnonzero(chosen)

    def totals(self, by: str, positions: Ints | None = None) -> pd.DataFrame:
        """Sums for each value of a label, the largest forecast first. `at_risk` counts series."""
        figures = self.figures if positions is None else self.figures.iloc[positions]
        summed = ["series", "sold", "forecast", "at_risk", "money_short", "cost"]
        groups = figures.assign(series=1)[summed].groupby(self._column(by), observed=True)
        totals = groups.sum(min_count=1).sort_values("forecast", ascending=False)
        return totals.reset_index(names=f"{by}_label" if by in summed else by)

    def trend(self, positions: Ints) -> pd.DataFrame:
        """The series' units in all, for each past and coming period."""
        chosen = np.zeros(self.panel.width, dtype=np.float32)
        chosen[positions[positions < self.panel.width]] = 1
        sold = [np.fmax(period, 0) @ chosen for period in self.panel.demand]
        coming = self.plan.forecast.mean[: self.horizon] @ chosen
        periods = np.arange(len(sold) + len(coming))
        return pd.DataFrame(
            {
                "date": self.panel.calendar.first_days(periods).astype("datetime64[ns]"),
                "sold": np.append(sold, np.full(len(coming), np.nan)),
                "forecast": np.append(np.full(len(sold), np.nan), coming),
            }
        )

    def suggestions(self, positions: Ints | None = None) -> pd.DataFrame:
        """The lines that call for something or were approved: by supplier, then money short."""
        lines = self._suggestions
        return lines if positions is None else lines[lines.index.isin(positions)]

    def order(self, supplier: str | None = None) -> pd.DataFrame:
        """The approved lines that the ERP does not show yet."""
        lines = self._order
        return lines if supplier is None else lines[lines["supplier"] == supplier]

    def _column(self, name: str) -> pd.Series:
        if name not in self.labels:
            raise InputError(f'There is no label "{name}". Choose from: {", ".join(self.labels)}.')
        return self._catalogue.coded[name]

    def _with_approvals(self, orders: pd.DataFrame) -> pd.DataFrame:
        approved = approvals_table(self.approvals)
        approved = approved.set_axis(positions(self.plan.series, approved))
        units = approved["quantity"].groupby(level=0).sum().reindex(orders.index, fill_value=0)
        on_this_plan = approved.loc[approved["run_id"] == self.run.id, "id"].astype("Int64")
        return orders.assign(approved=units, approval=on_this_plan)

    def _figures(self) -> pd.DataFrame:
        risks = self.risks.reindex(columns=["probability", "on_hand", "money_short"])
        figures = pd.DataFrame(
            {
                "sold": np.nansum(self.panel.demand[-self.horizon :], axis=0, dtype=np.float64),
                "forecast": self.plan.forecast.mean[: self.horizon].sum(axis=0, dtype=np.float64),
            }
        ).reindex(self.labels.index, fill_value=0)
        figures = figures.join(risks.rename(columns={"probability": "risk"}))
        figures["at_risk"] = self.risks["at_risk"].reindex(figures.index, fill_value=False)
        return figures.join(self.orders[["quantity", "cost"]])
