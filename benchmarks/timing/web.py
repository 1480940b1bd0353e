"""The API and the dashboard. One client times each address, with another item in each request."""

import itertools
import os
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

import httpx2 as httpx
import numpy as np
from measure import FORESTOCK

from forestock.pipeline.accounts import Accounts
from forestock.pipeline.runs import StoredRun, published_run
from forestock.pipeline.workspace import Workspace
from forestock.records import runs
from forestock.serving.batch.forecast_file import write_forecast
from timing.bench import API, PAGE, SMALL, Bench
from timing.report import Ratio, Row, duration
from timing.servers import Server, running

LISTS = ["series", "forecasts", "risks", "suggestions", "alerts", "approvals", "audit"]
PAGES = [
    *("/", "/alerts", "/alerts?state=all&page=3", "/alerts/1"),
    *("/items", "/items?q=1&f.abc=A&by=location&sort=money_short", "/item?{series}"),
    *("/item/drivers?{series}", "/item/past?{series}", "/item/what-if?{series}&on_hand=5"),
    *("/buy", "/buy?supplier=Simulated+supplier+07", "/accuracy", "/accuracy/reports"),
    *("/models", "/models/demand/1", "/data", "/data/1", "/audit"),
]
ADDRESSES = {
    "/api/v1/forecasts?{series}": 20,
    "/api/v1/what-if?{series}&on_hand=10{price}": 100,
    "/api/v1/history?{series}": 300,
    **{f"/api/v1/{name}": 300 for name in LISTS},
    **dict.fromkeys(PAGES, 300),
}
"""Each with its aim for the 95th percentile, in milliseconds."""
REQUESTS, CLIENTS, STORED_RUNS = 20, 8, 90


def large_workspace(bench: Bench) -> None:
    workspace = Workspace.open(bench.workspace(bench.large))
    _copy_run(workspace)
    with _serving(bench, workspace, bench.large) as site:
        site.read_everything()
        site.decide()
        with bench.attempt("clients during a run", API, bench.large):
            site.publish_under_load()


def small_workspace(bench: Bench) -> None:
    with _serving(bench, Workspace.open(bench.workspace(SMALL)), SMALL) as site:
        site.read_everything()
        site.decide()
        site.once("POST", "/run")
        site.once("POST", "/accuracy/replay", data={"days": 28})
        items = b"sku,lead_time_days\nSKU000000,5\n"
        site.once("POST", "/data", data={"table": "items"}, files={"file": ("items.csv", items)})


@contextmanager
def _serving(bench: Bench, workspace: Workspace, data: str) -> Iterator["_Site"]:
    with running(bench, "serve", workspace.root, data) as server:
        site = _Site(server, workspace, data)
        with site.client:
            yield site


class _Site:
    def __init__(self, server: Server, workspace: Workspace, data: str) -> None:
        self.bench, self.server, self.workspace, self.data = server.bench, server, workspace, data
        self.run, self._random = published_run(workspace), random.Random(0)
        self._series = self.run.forecast.series[["sku", "location"]].to_dict("records")
        self._price = "&price=2.5" if workspace.loaded("prices") else ""
        name = f"benchmark-{server.process.pid}"
        self._token = Accounts(workspace.records).add_token(name, read_only=False, days=1)
        self.client = self._connect()

    def read_everything(self) -> None:
        """First answers wait for libraries and models to load, and are timed apart."""
        firsts = {address: self.client.get(self._fill(address)) for address in ADDRESSES}
        for address, aim in ADDRESSES.items():
            label = address.format(series="sku=...", price=self._price)
            with self.bench.attempt(label, _interface(address), self.data):
                self.bench.seconds_left()
                times = [_seconds(self.client.get(self._fill(address))) for _ in range(REQUESTS)]
                median, slow = np.percentile(times, [50, 95])
                first = _seconds(firsts[address])
                note = f"95th percentile {duration(slow)}, first {duration(first)}"
                self._add(label, _interface(address), median, note)
                name = f"{label}, {self.data}: 95th percentile in ms"
                self.bench.report.aims.append(Ratio(name, 1000 * slow, aim))

    def decide(self) -> None:
        """Each answer waits for the plan to be brought up to date."""
        expires = str(self.run.as_of + timedelta(days=30))
        body = {"selection": self._series[0], "factor": 2, "expires": expires, "reason": "A test"}
        self.once("POST", "/api/v1/overrides", json=body)
        wanted = self.client.get("/api/v1/suggestions?action=buy&limit=1").json()["items"]
        self.once("POST", "/api/v1/approvals", json={"supplier": wanted[0]["supplier"]})
        self.once("GET", "/buy/order.xlsx")
        self.once("POST", "/api/v1/alerts/1/acknowledge", json={})

    def once(self, method: str, address: str, **content: Any) -> None:
        """A form that starts a job is timed until the job has ended."""
        with self.bench.attempt(f"{method} {address}", _interface(address), self.data):
            self.bench.seconds_left()
            started = time.perf_counter()
            answer = self.client.request(method, address, follow_redirects=True, **content)
            while "Refresh" in answer.headers:
                self.bench.seconds_left()
                answer = self.client.get(answer.url, follow_redirects=True)
            answer.raise_for_status()
            self._add(f"{method} {address}", _interface(address), time.perf_counter() - started)

    def publish_under_load(self) -> None:
        """Clients ask without a pause while a run is published, and none may see an error."""
        stop, times, statuses = threading.Event(), [], Counter()

        def ask(number: int) -> None:
            with self._connect() as client:
                for address in itertools.islice(itertools.cycle(ADDRESSES), number, None):
                    answer = client.get(self._fill(address))
                    times.append(answer.elapsed.total_seconds())
                    statuses[answer.status_code] += 1
                    if stop.is_set():
                        return

        def is_new() -> bool:
            return self.client.get("/api/v1/run").json()["run"] != self.run.id

        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(ask, number) for number in range(CLIENTS)]
            try:
                run = self.bench.measure(*FORESTOCK, "run", cwd=self.workspace.root)
                if published_run(self.workspace).id == self.run.id:
                    raise RuntimeError("The decisions gave the run nothing new to publish.")
                self.server.wait_until(is_new, 0.5)
            finally:
                stop.set()
        for each in clients:
            each.result()
        if set(statuses) != {200}:
            raise RuntimeError(f"The statuses were {dict(statuses)}.")
        median, slow = np.percentile(times, [50, 95])
        note = f"95th percentile {duration(slow)}; {len(times):,} requests, no error; run {run}"
        self._add(f"{CLIENTS} clients during a run", API, median, note)

    def _connect(self) -> httpx.Client:
        headers, url = {"Authorization": f"Bearer {self._token}"}, self.server.dashboard
        return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    def _fill(self, address: str) -> str:
        series = urlencode(self._random.choice(self._series))
        return address.format(series=series, price=self._price)

    def _add(self, feature: str, interface: str, seconds: float, note: str = "") -> None:
        row = Row(feature, interface, self.data, seconds, self.server.gigabytes(), note)
        self.bench.report.add(row)


def _interface(address: str) -> str:
    return API if address.startswith("/api/") else PAGE


def _seconds(answer: httpx.Response) -> float:
    return answer.raise_for_status().elapsed.total_seconds()


def _copy_run(workspace: Workspace) -> None:
    """Store the published run again for each earlier day, with its forecast moved back to match."""
    real = published_run(workspace)
    with workspace.records.connect() as connection:
        stored = len(runs.complete_runs(connection))
    for days in range(stored, STORED_RUNS):
        record = replace(real.record, as_of=real.as_of - timedelta(days=days), backfill=True)
        with workspace.records.begin() as connection:
            copy = StoredRun(workspace, runs.add(connection, record))
            moved = replace(real.forecast, calendar=real.forecast.calendar.starting_at(-days))
            write_forecast(moved, copy.forecast_file, {"copy_of": real.id})
            for name in ("orders.parquet", "risks.parquet"):
                os.link(real.folder / name, copy.folder / name)
