"""From the inbox and the SQL sources to validated data."""

from datetime import timedelta

from airflow.sdk import DAG, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from forestock.dags.deployment import UNREPORTED, Deployment, as_of
from forestock.data.inbox import Inbox


def inbox_dag(deployment: Deployment) -> DAG:
    schedule, arrivals = deployment.settings.schedule, deployment.asset("inbox")
    every = timedelta(minutes=schedule.inbox_minutes)

    @task(inlets=[arrivals], outlets=[arrivals], retries=0, **UNREPORTED)
    def look() -> None:
        context = get_current_context()
        files = Inbox(deployment.workspace, schedule.settle_seconds).fingerprint()
        announced = context["inlet_events"][arrivals].ascending(False).limit(1)
        if files is None or any(event.extra.get("files") == files for event in announced):
            raise AirflowSkipException("No new file is ready.")
        context["outlet_events"][arrivals].extra = {"files": files}

    with deployment.dag("inbox", "Notice files that have arrived whole.", every) as dag:
        look()
    return dag


def ingest_dag(deployment: Deployment) -> DAG:
    at, data = deployment.settings.schedule.daily_at, deployment.asset("data")

    @task
    def catch_up() -> None:
        """Skipped unless days were missed."""
        deployment.run("catch-up")

    @task(trigger_rule="all_done")  # No earlier day may cost today's run.
    def ingest() -> None:
        deployment.run("ingest")

    @task(outlets=[data])
    def check() -> None:
        day = deployment.day_of_run()
        deployment.run("check", *as_of(day))
        get_current_context()["outlet_events"][data].extra = {"as_of": day}

    with deployment.dag(
        "ingest",
        "Make up for missed days, load new batches, and check that the feeds are fresh.",
        deployment.on_event_or_at("inbox", f"{at.minute} {at.hour} * * *"),
    ) as dag:
        catch_up() >> ingest() >> check()
    return dag
