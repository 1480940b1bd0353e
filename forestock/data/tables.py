"""A business's tables, once they have been read and checked."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

DEFAULT_LOCATION = "main"


@dataclass(frozen=True)
class Tables:
    """Clean tables, trusted from here on. Only `sales` is required.

    Columns carry their contract's names, and an optional column that was not given is absent.
    Dates are `datetime64[ns]` at midnight, numbers are floats and flags are booleans. Text is
    `str`, or missing where empty; in `sales`, `prices` and a workspace's `inventory`, which are
    long, it is categorical. `sales` always has a `location`. In `items`, `prices` and `events`,
    a row without one holds for every location.
    """

    sales: pd.DataFrame
    items: pd.DataFrame | None = None
    locations: pd.DataFrame | None = None
    prices: pd.DataFrame | None = None
    events: pd.DataFrame | None = None
    inventory: pd.DataFrame | None = None
    orders: pd.DataFrame | None = None
    customer_orders: pd.DataFrame | None = None
    price_tiers: pd.DataFrame | None = None
    components: pd.DataFrame | None = None

    @cached_property
    def sold_as(self) -> dict[str, str]:
        """Each sku's commonest description in the sales. A rare one may be a clerk's remark."""
        if "description" not in self.sales:
            return {}
        counts = self.sales.groupby(["sku", "description"], observed=True).size()
        return dict(counts.sort_values(kind="stable").index.tolist())
