"""A real Dask scheduler and two workers, each a process of its own."""

import asyncio
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pandas as pd
import pytest
from distributed import Client
from support import shop
from support.services import HOST, Server, free_ports
from support.shops import tangled_chain
from support.workspaces import make_workspace
from typer.testing import CliRunner

import forestock
from forestock.cli.main import app
from forestock.core import cluster, panel
from forestock.core.cluster import ClusterError, spread
from forestock.feature_repo.snapshots import in_memory
from forestock.pipeline.cycle import run_day
from forestock.training.demand.catalogue import recipe_named
from forestock.training.demand.forecaster import train
from forestock.training.demand.tuning import tune
from forestock.training.evaluation.backtest import backtest

HISTORY = tangled_chain()
SUMS = [partial(sum, [number, 1]) for number in range(20)]


class Dask(Server):
    def __init__(self, *arguments):
        super().__init__()
        self.arguments, self.url = arguments, f"tcp://{HOST}:{self.port}"

    def command(self):
        loopback = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        port = "--port" if self.arguments == ("scheduler",) else "--worker-port"
        return [sys.executable, "-m", "dask", *self.arguments, *loopback, port, str(self.port)]

    def answers(self):
        log = (self.folder / "server.log").read_text()
        return "Scheduler at" in log or "Registered to" in log


class Cluster:
    def __init__(self, stack):
        self.scheduler = stack.enter_context(Dask("scheduler")).start()
        self.url = self.scheduler.url
        worker = ("worker", self.url, "--nthreads=1", "--no-nanny")
        self.workers = [stack.enter_context(Dask(*worker)) for _ in range(2)]
        self.client = stack.enter_context(Client(self.url, set_as_default=False))

    def tasks_done(self):
        done = self.client.run(lambda dask_worker: dask_worker.state.executed_count)
        return pd.Series(done)


@pytest.fixture(scope="module")
def scheduler():
    with ExitStack() as stack:
        yield Cluster(stack)


@pytest.fixture
def dask(scheduler, monkeypatch):
    for worker in scheduler.workers:
        (worker.folder / "server.log").write_text("")
        worker.start()
    monkeypatch.setattr(panel, "PARTITION_SERIES", 12)
    return scheduler


def forecast(name="auto"):
    features = in_memory(HISTORY)
    forecaster = train(recipe_named(name, horizon=14, effort=0.2), HISTORY, features)
    return forecaster.forecast(HISTORY, features, 14).to_frame()


def backtested():
    recipe = recipe_named("lightgbm", horizon=14, effort=0.1)
    return backtest(recipe, HISTORY, in_memory(HISTORY), [112, 126]).tallies


def tuned():
    recipe = recipe_named("moving-average", horizon=14)
    return pd.DataFrame(tune(recipe, HISTORY, in_memory(HISTORY), trials=3)[1].trials)


@pytest.mark.parametrize(
    "work",
    [forecast, partial(forecast, "tsb"), backtested, tuned],
    ids=["global model", "a model for each series", "backtest", "tuning"],
)
def test_two_workers_give_what_one_process_does(dask, work, monkeypatch):
    before = dask.tasks_done()
    with forestock.cluster(dask.url):
        shared = work()
    assert (dask.tasks_done() > before).all()
    monkeypatch.undo()
    pd.testing.assert_frame_equal(shared, work(), check_exact=True)


def test_a_worker_killed_midway_changes_nothing(dask, monkeypatch):
    victim, before = dask.workers[0], dask.tasks_done()

    def kill_while_it_works():
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            begun = dask.tasks_done()[victim.url] > before[victim.url]
            if begun and dask.client.processing()[victim.url]:
                victim.stop()
                return

    with ThreadPoolExecutor(1) as pool, forestock.cluster(dask.url):
        pool.submit(kill_while_it_works)
        shared = forecast()
        assert victim.process is None
    monkeypatch.undo()
    assert shared.equals(forecast())


def test_a_workspace_and_a_command_are_switched_on_by_an_address(dask, tmp_path):
    sales, settings = shop.sales(0, 59), {"forecast": {"model": "moving-average"}}
    alone = run_day(make_workspace(tmp_path / "alone", settings, sales=sales)).forecast.to_frame()
    before = dask.tasks_done().sum()
    settings |= {"services": {"dask_url": dask.url}}
    run = run_day(make_workspace(tmp_path / "shared", settings, sales=sales))
    assert run.forecast.to_frame().equals(alone)
    assert (after_run := dask.tasks_done().sum()) > before

    sales.to_parquet(tmp_path / "sales.parquet")
    output = tmp_path / "forecast.parquet"
    options = ["--model", "moving-average", "--dask-url", dask.url, "--output", str(output)]
    CliRunner().invoke(app, ["forecast", str(tmp_path / "sales.parquet"), *options])
    assert pd.read_parquet(output)["mean"].to_numpy() == pytest.approx(alone["mean"], abs=1e-5)
    assert dask.tasks_done().sum() > after_run


def test_a_notebook_s_running_event_loop_is_no_obstacle(dask):
    async def cell():
        with forestock.cluster(dask.url):
            return list(spread(SUMS))

    assert asyncio.run(cell()) == list(range(1, 21))


def test_a_worker_with_other_code_is_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "code_version", lambda _: "0.0.1")
    with forestock.cluster(dask.url), pytest.raises(ClusterError, match="same release"):
        list(spread(SUMS))


def test_a_cluster_with_no_workers_is_not_waited_for(dask, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
    for worker in dask.workers:
        worker.stop()
    with forestock.cluster(dask.url), pytest.raises(ClusterError, match="has no workers"):
        list(spread(SUMS))


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_scheduler_lost_midway_is_named_in_one_line(blow, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with (
        Dask("scheduler").start() as lost,
        Dask("worker", lost.url, "--nthreads=1", "--no-nanny").start(),
        forestock.cluster(lost.url),
    ):
        results = spread(SUMS)
        next(results)
        monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
        lost.process.send_signal(blow)
        with pytest.raises(ClusterError, match=r"cannot be reached \([^<\n]+\)\. Check"):
            list(results)


def test_a_scheduler_that_is_down_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    url = f"tcp://{HOST}:{free_ports(1)[0]}"
    with forestock.cluster(url), pytest.raises(ClusterError, match=f"{url} cannot be reached"):
        list(spread(SUMS))
