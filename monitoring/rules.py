"""The alert rules: what the other steps have found, as findings with a key and an action."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from forestock.core.errors import without_secrets
from forestock.records.alerts import Finding
from forestock.records.batches import Batch
from forestock.records.runs import RunRecord

if TYPE_CHECKING:
    import pandas as pd


def shortages(risks: "pd.DataFrame") -> Iterator[Finding]:
    """One for each series at risk.

    Units measure how bad it is, so that a new price does not. Each day's demand adds to them
    until someone orders, as the first notice foretold.
    """
    for risk in risks[risks["at_risk"]].itertuples():
        name = getattr(risk, "description", None)
        item = f"{risk.sku} ({name})" if name and isinstance(name, str) else risk.sku
        yield Finding(
            key=repr((risk.sku, risk.location)),
            title=f"{item} at {risk.location}: {risk.reason}",
            action=risk.action,
            sku=risk.sku,
            location=risk.location,
            money=_amount(risk.money_short),
            severity=max(_amount(risk.units_short) or 0, 1),
            daily_growth=risk.expected_demand / max(risk.window_days, 1),
        )


def unmatched_approvals(approvals: "pd.DataFrame") -> Iterator[Finding]:
    for approval in approvals.itertuples():
        yield Finding(
            key=str(approval.id),
            title=f"{approval.sku} at {approval.location}: {approval.quantity:,.10g} approved by "
            f"{approval.author} on {approval.approved_on:%Y-%m-%d} are not in the orders table.",
            action="Place the order and ingest the orders again, or withdraw the approval.",
            sku=approval.sku,
            location=approval.location,
            money=_amount(approval.cost),
        )


def refused_batch(batch: Batch) -> Finding:
    return Finding(
        key=f"{batch.table} {batch.source}",
        title=without_secrets(f"{batch.source} was refused as {batch.table}: {batch.reason}"),
        action="Correct it and ingest it again. Until then, runs use the earlier data.",
    )


def run_trouble(
    runs: Sequence[RunRecord], moment: datetime, patience: timedelta
) -> Iterator[Finding]:
    """A failed run, or else a missing one. Failures with no success between them are one alert."""
    if not runs:
        return
    good = [run for run in runs if run.status == "published"]
    last_good, latest = good[-1].id if good else 0, runs[-1]
    since = max((run.published_at for run in runs if run.published_at), default=runs[0].started_at)
    if latest.error:
        yield Finding(
            key=f"failed after {last_good}",
            title=without_secrets(f"The run for {latest.as_of} failed: {latest.error}"),
            action="Mend the cause, then `forestock run`. It continues where it stopped.",
        )
    elif patience and moment - since > patience:
        yield Finding(
            key=f"missing after {last_good}",
            title=f"No daily run has finished since {since:%Y-%m-%d %H:%M} UTC.",
            action="Check the scheduler with `forestock status`, or `forestock run` by hand.",
        )


def failed_task(name: str) -> Finding:
    return Finding(
        key=name,
        title=f'The scheduled task "{name}" failed.',
        action="See its log in Airflow. This resolves when it next succeeds.",
    )


def _amount(value: float | None) -> float | None:
    """A plain number for the records, or None for NaN."""
    return None if value is None or math.isnan(value) else float(value)
