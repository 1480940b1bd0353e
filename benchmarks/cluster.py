"""`forestock forecast` alone, on two Dask workers, and with one of them killed midway.

The script fails if the three forecasts differ. The workers share this machine's cores.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil
from distributed import Client, LocalCluster
from forecasting import forecast_command
from measure import measure, parser_for

RUNS = {"m5": "auto", "vn2": "holt-winters"}


@contextmanager
def two_workers() -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def kill_a_busy_worker(client: Client) -> None:
    processes = client.run(lambda: psutil.Process().pid)
    for _ in range(6000):
        for worker, tasks in client.processing().items():
            if tasks:
                return psutil.Process(processes[worker]).kill()
        time.sleep(0.01)
    sys.exit("No worker was given a task.")


def compare(case: Path, model: str, client: Client, scratch: Path) -> None:
    forecasts, output = [], scratch / "forecast.parquet"
    shared = ["--dask-url", client.scheduler.address]
    for label, options in {"alone": [], "one worker killed": shared, "two workers": shared}.items():
        client.wait_for_workers(2)
        with ThreadPoolExecutor(1) as pool:
            command = [*forecast_command(case, output), "--model", model, *options]
            run = pool.submit(measure, *command)
            if "killed" in label:
                kill_a_busy_worker(client)
        print(f"{case.name:8} {model:14} {label:18} {run.result()}", flush=True)
        forecasts.append(pd.read_parquet(output))
    if not all(forecast.equals(forecasts[0]) for forecast in forecasts):
        sys.exit("The forecasts differ.")


def main() -> None:
    cases = parser_for(__doc__).parse_args().shared / "cases"
    with tempfile.TemporaryDirectory() as scratch, two_workers() as client:
        for name, model in RUNS.items():
            compare(cases / name, model, client, Path(scratch))
    print("Every forecast was identical to that of one process.")


if __name__ == "__main__":
    main()
