"""The DAGs, under the Airflow that `forestock up` starts: a further day, and a retraining."""

import re
from datetime import datetime

import httpx2 as httpx
from cycle_inputs import DAY, Exports

from forestock.data.export import write_table
from timing.bench import DAG, SMALL, Bench
from timing.report import Row
from timing.servers import Server, running

LOGIN = re.compile(r"user (?P<username>\S+), password (?P<password>\S+)\)")
CHAIN = ("inbox", "ingest", "features", "scoring", "monitoring")


def dags(bench: Bench) -> None:
    root, exports = bench.workspace(SMALL), Exports(bench.case(SMALL))
    with running(bench, "up", root, SMALL) as server:
        login = LOGIN.search(server.log.read_text())
        with httpx.Client(base_url=server.airflow, timeout=120, trust_env=False) as client:
            token = client.post("/auth/token", json=login.groupdict()).json()["access_token"]
            client.headers["Authorization"] = f"Bearer {token}"
            airflow = _Airflow(server, client)
            # These two start by themselves, and would compete with the rest.
            server.wait_until(lambda: airflow.ended("inbox") and airflow.ended("watch"), 1)
            airflow.report("watch")
            sales = exports.day(exports.last_day)["sales"].assign(date=exports.last_day + DAY)
            write_table(sales, root / "inbox" / "sales" / "further-day.csv")
            for names in (CHAIN, ["retraining"]):
                with bench.attempt(names[-1], DAG, SMALL):
                    airflow.play(*names)


class _Airflow:
    def __init__(self, server: Server, client: httpx.Client) -> None:
        self._server, self._client, self._most_gigabytes = server, client, 0.0

    def play(self, *names: str) -> None:
        """Trigger the first DAG, and follow it through those that it sets off."""
        self._client.post(_runs(names[0]), json={"logical_date": None}).raise_for_status()
        for name in names:
            self._server.wait_until(lambda name=name: self.ended(name), 2)
            self.report(name)
        if len(names) > 1:
            seconds = _seconds(self._latest(names[0]), self._latest(names[-1]))
            self._server.bench.report.add(Row("a day, from file to alerts", DAG, SMALL, seconds))

    def ended(self, name: str) -> bool:
        self._most_gigabytes = max(self._most_gigabytes, self._server.gigabytes())
        state = self._latest(name).get("state")
        if state == "failed":
            raise RuntimeError(f"The DAG {name} failed.")
        return state == "success"

    def report(self, name: str) -> None:
        run, held, self._most_gigabytes = self._latest(name), self._most_gigabytes, 0.0
        self._server.bench.report.add(Row(name, DAG, SMALL, _seconds(run, run), held))

    def _latest(self, name: str) -> dict[str, str]:
        found = self._client.get(_runs(name), params={"order_by": "-id", "limit": 1}).json()
        return next(iter(found.get("dag_runs", [])), {})


def _runs(name: str) -> str:
    return f"/api/v2/dags/forestock_{name}/dagRuns"


def _seconds(first: dict[str, str], last: dict[str, str]) -> float:
    start, end = map(datetime.fromisoformat, (first["start_date"], last["end_date"]))
    return (end - start).total_seconds()
