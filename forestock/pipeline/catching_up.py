"""Makes up for the days on which nothing ran."""

import logging
from datetime import date, datetime, time, timedelta

from forestock.pipeline.workspace import Workspace
from forestock.records import runs

log = logging.getLogger(__name__)


def catch_up(workspace: Workspace) -> list[date]:
    """Run each missed day as it would have run, oldest first. Returns those that could.

    The records say how far it has come, so after a failure it goes on from there.
    """
    caught_up = []
    with workspace.lock():
        for day in missed_days(workspace):
            # Imported late, since on most days there is nothing to do.
            from forestock.pipeline.collecting import check_feeds, collect_by
            from forestock.pipeline.cycle import run_day

            collect_by(workspace, datetime.combine(day, time.max, workspace.timezone))
            refusals = _late_sales(workspace, day) or check_feeds(workspace, day).refusals
            if refusals:
                log.warning("No run for %s. %s", day, " ".join(refusals))
            else:
                run_day(workspace, day)
                caught_up.append(day)
    return caught_up


def missed_days(workspace: Workspace) -> list[date]:
    """Those between the published run's day and today, as far back as the settings allow."""
    schedule, today = workspace.settings.schedule, workspace.today()
    with workspace.records.connect() as connection:
        published = runs.published_record(connection)
    if published is None or not schedule.live:
        return []
    missed = min((today - published.as_of).days - 1, schedule.catch_up_days)
    return [today - timedelta(days=back) for back in range(missed, 0, -1)]


def _late_sales(workspace: Workspace, day: date) -> list[str]:
    """Sales that came after a day make its feed look fresh, but its run would not see them."""
    known = (batch.last_day for batch in workspace.loaded("sales", known_by=day))
    end = max(filter(None, known), default=date.min)
    was_stale = (day - end).days - 1 > workspace.settings.validation.grace_days
    return ["Its sales came too late."] if was_stale and end != workspace.sales_end() else []
