"""Today's plan: order quantities level by level, then raised into cheaper price tiers."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from forestock.core.arrays import Floats
from forestock.core.settings.bulk import BulkSettings
from forestock.planning.bulk.buying import raise_to_tiers
from forestock.planning.dated import NEVER
from forestock.planning.dependent import passed_on
from forestock.planning.quantities import Quantities, order_quantities
from forestock.planning.situation import Situation
from forestock.planning.terms import Sourcing


@dataclass(frozen=True)
class Plan:
    situation: Situation
    """With dependent demand added."""
    decided: Quantities
    """Before price tiers."""
    tiers: pd.DataFrame | None
    """What the tier search made of each series that is bought, by position."""

    @property
    def quantity(self) -> Floats:
        """What to order today, for each series."""
        quantity = self.decided.quantity.copy()
        if self.tiers is not None:
            quantity[self.tiers.index] = self.tiers["quantity"]
        return quantity

    @property
    def unserved(self) -> Floats:
        """Firm demand beyond all supply, of items that are no longer bought."""
        terms = self.situation.terms
        left = self.situation.projection.available(np.full(len(terms.days_left), NEVER))
        return np.where(terms.ending, np.maximum(-left, 0), 0)


def make_plan(
    situation: Situation,
    price_tiers: pd.DataFrame | None = None,
    bulk: BulkSettings | None = None,
    outlook: pd.DataFrame | None = None,
) -> Plan:
    """Decide each series after all that draw on it. `outlook` is each item's obsolescence."""
    width, levels = len(situation.series), situation.links.level
    columns: dict[str, Any] = {field.name: np.zeros(width) for field in fields(Quantities)}
    decided = replace(Quantities(**columns), end_day=np.zeros(width, dtype=np.int64))
    for level in range(levels.max(initial=0) + 1):
        series = np.flatnonzero(levels == level)
        projection, terms = situation.projection.take(series), situation.terms.take(series)
        found = order_quantities(projection, terms, situation.settings, situation.unmet)
        for name in columns:
            getattr(decided, name)[series] = getattr(found, name)
        if level < levels.max(initial=0):
            situation = replace(situation, demand=passed_on(situation, series, decided))
    if price_tiers is None:
        return Plan(situation, decided, None)

    bought = np.flatnonzero(situation.terms.sourcing == Sourcing.BUY)
    tiers = raise_to_tiers(
        _requirements(situation, decided).iloc[bought],
        situation.demand.take(bought),
        price_tiers,
        bulk or BulkSettings(),
        outlook,
    )
    return Plan(situation, decided, tiers)


def _requirements(situation: Situation, decided: Quantities) -> pd.DataFrame:
    terms, projection = situation.terms, situation.projection
    expiring = projection.expiring.before(np.full(len(situation.series), NEVER))
    return pd.DataFrame(
        {
            "sku": situation.series["sku"],
            "supplier": pd.Series(terms.supplier, dtype=object).where(terms.supplier != ""),
            "price_group": terms.price_group,
            "quantity": decided.quantity,
            "need": decided.need,
            "position": projection.opening + situation.on_order - expiring,
            "covered_days": decided.end_day,
            "pack_size": terms.pack_size,
            "unit_cost": terms.unit_cost,
            "order_cost": terms.order_cost,
            "holding_cost_per_year": terms.holding_cost_per_year,
            "lead_time_days": terms.lead_time_days,
            "shelf_life_days": terms.shelf_life_days,
            "days_left": np.where(terms.days_left < NEVER, terms.days_left, np.nan),
        }
    )
