"""PostgreSQL, Redis and an MLflow server crash in the middle of a run."""

import os
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import redis as redis_client
from support.interruptions import WHOLE, Command, Point, apart, forestock, succeed
from support.receivers import Webhook
from support.services import PASSWORD, Mlflow, on_servers
from support.story import everything

DROPS, SEED = int(os.environ.get("FAULT_DROPS", "1")), int(os.environ.get("FAULT_SEED", "0"))


def moved(scene, services, tmp_path):
    """The scene's workspace, taken to the servers by a backup."""
    succeed(scene.workspace(tmp_path), "backup", tmp_path / "backup.zip")
    variables = {f"FORESTOCK_SERVICES__{name.upper()}": url for name, url in services.items()}
    succeed(tmp_path, "restore", "backup.zip", "moved", environment=variables)
    with (tmp_path / "moved" / "forestock.toml").open("a") as settings:
        settings.write("\n[services]\n")
        settings.writelines(f'{name} = "{url}"\n' for name, url in services.items())
    return tmp_path / "moved"


def dropping(server, folder, point):
    command = Command(folder, "run", point=point)
    server.stop()
    ending = command.release().finish()
    assert PASSWORD not in ending.output
    return ending


def test_each_lost_server_is_named_and_the_run_goes_on_from_there(story, tmp_path, postgres, redis):
    scene = story["run"]
    with Mlflow() as mlflow:
        services = on_servers(postgres, redis, mlflow.start())
        folder = moved(scene, services, tmp_path)

        assert "Cannot use MLflow" in dropping(mlflow, folder, Point("forecast")).error
        story.assert_whole(scene, folder)
        assert "Cannot open MLflow" in forestock(folder, "run").error
        mlflow.start()

        assert "Cannot use the records" in dropping(postgres, folder, Point("plan", 2)).error
        assert "Cannot open the records" in forestock(folder, "run").error
        postgres.start()
        story.assert_whole(scene, folder)

        assert "the online store" in dropping(redis, folder, Point("materialize")).error
        story.assert_whole(scene, folder)
        redis.start()

        story.assert_recovers(scene, folder)
        told = [call["message"] for call in story.operator.received]
        assert "MLflow" in told[0]
        assert PASSWORD not in "".join(told)

        redis_client.from_url(services["online_store_url"]).flushdb()
        story.assert_recovers(replace(scene, told=Counter()), folder)

        succeed(folder, "backup", tmp_path / "of the servers.zip")
    with postgres.down(), redis.down():
        succeed(tmp_path, "restore", "of the servers.zip", "embedded")
        assert apart(everything, tmp_path / "embedded") == (scene.shown, scene.state)


@pytest.mark.parametrize("number", range(DROPS))
def test_the_database_may_be_lost_at_any_point(story, tmp_path, postgres, redis, number):
    """It holds the records, Feast's registry and MLflow's."""
    scene = story["run"]
    folder = moved(scene, on_servers(postgres, redis), tmp_path)
    point = Point.drawn(np.random.default_rng([SEED, number]), WHOLE, scene.writes)
    print(point)

    ending = dropping(postgres, folder, point)

    assert ending.code == 0 or re.search(
        "Cannot (open|use) (the records|MLflow|Feast)", ending.error
    )
    postgres.start()
    story.assert_whole(scene, folder)
    story.assert_recovers(scene, folder)


def test_a_run_that_cannot_begin_is_alerted(story, tmp_path):
    scene = story["run"]
    folder = scene.workspace(tmp_path)
    with Webhook() as silent:  # It holds a port, and refuses connections.
        lost = {
            "FORESTOCK_SERVICES__MLFLOW_URL": f"postgresql://me:{PASSWORD}@127.0.0.1:{silent.server_port}/x"
        }
        error = forestock(folder, "run", environment=lost).error

    (call,) = story.operator.received
    for text in (error, call["message"]):
        assert re.search("Cannot open MLflow.*refused", text)
        assert PASSWORD not in text
