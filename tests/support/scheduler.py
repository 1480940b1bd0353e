"""A running Airflow, seen through its API."""

import time

import httpx
import psutil

PATIENCE_SECONDS = 1500
"""For a machine that is busy with other work. A failed task ends the wait at once."""


class Airflow:
    def __init__(self, url, password, logs):
        self.api, self._logs = httpx.Client(base_url=url, timeout=120, trust_env=False), logs
        assert self.api.get("/api/v2/dags").status_code == 401
        login = self.api.post("/auth/token", json={"username": "admin", "password": password})
        self.api.headers["Authorization"] = f"Bearer {login.json()['access_token']}"

    def runs(self, name):
        found = self.api.get(f"/api/v2/dags/forestock_{name}/dagRuns?order_by=id")
        return found.json().get("dag_runs", [])

    def states(self, name):
        return [run["state"] for run in self.runs(name)]

    def tasks(self, name):
        """Those of a DAG's latest run, by name."""
        run = f"/api/v2/dags/forestock_{name}/dagRuns/{self.runs(name)[-1]['dag_run_id']}"
        found = self.api.get(f"{run}/taskInstances").json()["task_instances"]
        return {task["task_id"]: task for task in found}

    def wait_for(self, name, *states):
        """Until a DAG's runs are in these states."""
        deadline, failed_before = time.monotonic() + PATIENCE_SECONDS, self._failures()
        while self.states(name) != list(states):
            assert time.monotonic() < deadline, self._errors()
            if not self.runs(name):
                assert self.api.get("/api/v2/importErrors").json()["import_errors"] == []
            unexpected = self._failures() != failed_before and self.states(name) != list(states)
            assert not unexpected, self._errors()
            time.sleep(1.5)

    def _failures(self):
        return self.api.get("/api/v2/dags/~/dagRuns?state=failed").json()["total_entries"]

    def _errors(self):
        logs = self._logs.glob("dag_id=*/**/*.log")
        lines = (line for log in logs for line in log.read_text().splitlines())
        return "\n".join(line for line in lines if "error" in line.lower())


def listening_addresses(processes):
    ids = {process.pid for process in processes}
    sockets = (connection for connection in psutil.net_connections() if connection.pid in ids)
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
