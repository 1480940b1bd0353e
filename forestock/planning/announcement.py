"""The notices that go with a plan."""

import logging

import numpy as np
import pandas as pd

from forestock.planning.situation import Situation

log = logging.getLogger(__name__)


def announce(situation: Situation, lines: pd.DataFrame) -> None:
    """Say what was assumed, and what the plan comes to."""
    settings, terms, known = situation.settings, situation.terms, situation.stock.known
    log.info(
        "Planned as of %s, for a review every %d days, with unmet demand %s.",
        situation.as_of,
        settings.review_days,
        situation.unmet,
    )
    if not known.any():
        log.warning("No stock is known, so the plan assumes that there is none.")
    elif not known.all():
        places = sorted(set(situation.series["location"][~known]))
        log.warning(
            "The inventory lists nothing at %s, so the plan assumes that there is no stock there.",
            ", ".join(places[:5]) + (" and elsewhere" if len(places) > 5 else ""),
        )
    usual_days = " or ".join(map(str, np.unique(terms.lead_time_days[terms.default_lead_time])))
    for assumed, default in (
        (terms.default_lead_time, f"lead time of {usual_days} days"),
        (terms.default_service_level, f"service level of {settings.service_level:g}"),
    ):
        if assumed.any():
            log.info("%s of the lines use the default %s.", f"{assumed.sum():,}", default)
    counts = lines["action"].value_counts(sort=False).drop("none", errors="ignore")
    todo = ", ".join(f"{action} {count:,}" for action, count in sorted(counts.items()))
    cost = f" The purchases with a known price cost {lines['cost'].sum():,.2f}."
    log.info("Lines: %s.%s", todo or "nothing to do", cost if lines["cost"].sum() else "")
