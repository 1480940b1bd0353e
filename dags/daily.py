"""The stages of a run. Each hands the run's id to the next in an asset event."""

from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, Asset, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from forestock.dags.deployment import UNREPORTED, Deployment, as_of


def features_dag(deployment: Deployment) -> DAG:
    data, features = deployment.asset("data"), deployment.asset("features")

    @task(inlets=[data], outlets=[features])
    def snapshot() -> None:
        day = _received(data).get("as_of")
        _send(features, deployment.answer("stage", "features", *as_of(day)))

    description = "Pin a run, and store its features in Feast."
    with deployment.dag("features", description, deployment.on_each_event(data)) as dag:
        snapshot()
    return dag


def scoring_dag(deployment: Deployment) -> DAG:
    features, forecasts = deployment.asset("features"), deployment.asset("forecasts")

    @task(inlets=[features], outlets=[forecasts])
    def score() -> None:
        _send(forecasts, deployment.answer("stage", "score", "--run", _run_id(features)))

    description = "Forecast with the champion, assess risks, plan orders and publish."
    with deployment.dag("scoring", description, deployment.on_each_event(features)) as dag:
        score()
    return dag


def monitoring_dag(deployment: Deployment) -> DAG:
    forecasts = deployment.asset("forecasts")

    @task(inlets=[forecasts])
    def monitor() -> None:
        deployment.run("stage", "monitor", "--run", _run_id(forecasts))

    @task(outlets=[deployment.asset("decay")])
    def ask_for_retraining() -> None:
        """Skipped, so that it sends no event, unless drift or decay has lasted."""
        deployment.run("retraining-due")

    description = "Measure drift and accuracy, and send alerts."
    with deployment.dag("monitoring", description, deployment.on_each_event(forecasts)) as dag:
        monitor() >> ask_for_retraining()
    return dag


def watch_dag(deployment: Deployment) -> DAG:
    @task(**UNREPORTED)
    def watch() -> None:
        deployment.run("alerts", "check", *as_of(deployment.day_of_run()))

    description = "Notice a missing run, and retry alerts that could not be sent."
    with deployment.dag("watch", description, timedelta(hours=1)) as dag:
        watch()
    return dag


def _received(asset: Asset) -> dict[str, Any]:
    """What the event that started this DAG carries; if started by hand, the latest event."""
    context = get_current_context()
    triggers = context["triggering_asset_events"][asset]
    events = list(triggers or context["inlet_events"][asset].ascending(False).limit(1))
    if not events:
        raise AirflowFailException(f"No {asset.name} yet. Start with the ingest DAG.")
    return max(events, key=lambda event: event.timestamp).extra


def _run_id(asset: Asset) -> str:
    return str(int(_received(asset)["run"]))


def _send(asset: Asset, run: dict[str, Any]) -> None:
    get_current_context()["outlet_events"][asset].extra = run
