"""What one workspace's DAGs share: names, retries, time-outs, and the way to run a command."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from airflow.sdk import (
    DAG,
    Asset,
    AssetOrTimeSchedule,
    AssetTriggeredTimetable,
    Context,
    CronTriggerTimetable,
    get_current_context,
)
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from forestock.cli.options import EXIT_NOTHING_TO_DO, EXIT_REFUSED
from forestock.core.settings.root import Settings

STANDARD_OUTPUT = 1
"""Where a command's notices go. Airflow would log each line of standard error as an error."""
UNREPORTED: dict[str, Any] = dict.fromkeys(
    ["on_failure_callback", "on_success_callback", "on_skipped_callback"]
)
"""For frequent, small tasks. If they stop working, the missing run raises an alert."""


@dataclass(frozen=True)
class Deployment:
    workspace: Path
    prefix: str
    settings: Settings
    executable: str | Path | None
    default_args: Mapping[str, Any]

    def asset(self, name: str) -> Asset:
        return Asset(f"{self.prefix}_{name}")

    def day_of_run(self) -> str | None:
        """The running task's business date, or None for a history that has ended."""
        context = get_current_context()
        # A run started by an asset or by hand may have no logical date.
        moment = context.get("logical_date") or context["dag_run"].run_after
        day = moment.astimezone(ZoneInfo(self.settings.business.timezone)).date()
        return str(day) if self.settings.schedule.live else None

    def on_each_event(self, asset: Asset) -> AssetTriggeredTimetable:
        """One run for each, whatever Airflow's own setting: every event may be another day's."""
        return AssetTriggeredTimetable(assets=asset, batch_asset_events=False)

    def on_event_or_at(self, asset: str, cron: str) -> AssetOrTimeSchedule:
        clock = CronTriggerTimetable(
            cron, timezone=self.settings.business.timezone, run_immediately=timedelta(minutes=15)
        )
        return AssetOrTimeSchedule(
            assets=[self.asset(asset)], timetable=clock, batch_asset_events=True
        )

    def dag(self, name: str, description: str, schedule: Any) -> DAG:
        limits = self.settings.schedule
        return DAG(
            f"{self.prefix}_{name}",
            description=description,
            schedule=schedule,
            # The `catch_up` task does it, from the records, which outlive Airflow's history.
            catchup=False,
            max_active_runs=1,
            is_paused_upon_creation=False,
            tags={self.prefix},
            default_args={
                "owner": "forestock",
                "retries": limits.retries,
                "retry_delay": timedelta(minutes=limits.retry_minutes),
                "execution_timeout": timedelta(minutes=limits.timeout_minutes),
                "on_failure_callback": self.report_failure,
                "on_success_callback": self.report_success,
                "on_skipped_callback": self.report_success,
                **self.default_args,
            },
        )

    def run(self, *arguments: str) -> str:
        """Run a `forestock` command, with no shell, and return its output.

        It needs a process of its own: process pools crash inside a scheduled task.
        """
        environment = os.environ | {
            "FORESTOCK_WORKSPACE": str(self.workspace),
            # Tasks queue for the workspace's lock until their time-out, instead of failing.
            "FORESTOCK_SCHEDULE__LOCK_WAIT_SECONDS": str(
                self.settings.schedule.timeout_minutes * 60
            ),
        }
        command = [sys.executable, "-P", "-m", "forestock"]
        if self.executable:
            command = [str(self.executable)]
            environment.pop("PYTHONPATH", None)  # Airflow's libraries would hide its own.
        finished = subprocess.run(
            [*command, *arguments],
            cwd=self.workspace,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=STANDARD_OUTPUT,
            text=True,
        )
        print(finished.stdout, end="")
        if finished.returncode == EXIT_NOTHING_TO_DO:
            raise AirflowSkipException("Nothing to do.")
        if finished.returncode == EXIT_REFUSED:
            raise AirflowFailException("The data was refused, which no retry can mend.")
        finished.check_returncode()
        return finished.stdout

    def answer(self, *arguments: str) -> dict[str, Any]:
        """Run a command whose last line of output is JSON."""
        return json.loads(self.run(*arguments).splitlines()[-1])

    def report_failure(self, context: Context) -> None:
        """Called once the retries are spent. Refused data has raised an alert of its own."""
        if not isinstance(context.get("exception"), AirflowFailException):
            self.run("alerts", "check", "--failed", _task_name(context))

    def report_success(self, context: Context) -> None:
        """Resolve the task's alert, if it has one."""
        self.run("alerts", "check", "--succeeded", _task_name(context))


def as_of(day: str | None) -> list[str]:
    """A command's option for a date, if there is one."""
    return ["--as-of", str(date.fromisoformat(day))] if day else []


def _task_name(context: Context) -> str:
    return f"{context['dag'].dag_id}.{context['task'].task_id}"
