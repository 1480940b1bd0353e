"""`forestock status` on real servers."""

import socket

import pytest
from distributed import LocalCluster
from support.services import HOST, PASSWORD, on_servers
from typer.testing import CliRunner

from forestock.cli.main import app
from forestock.core.errors import InputError
from forestock.core.settings.root import check_settings
from forestock.core.settings.services import ServicesSettings
from forestock.pipeline import services
from forestock.pipeline.workspace import Workspace


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(services, "SECONDS_TO_ANSWER", 3)


def problems(**urls):
    found = services.check_services(ServicesSettings(**urls))
    return {service.setting: service.problem for service in found if service.problem}


def test_status_names_the_servers_that_are_down_and_shows_what_it_can(tmp_path, postgres, redis):
    Workspace.create(tmp_path, {"services": on_servers(postgres, redis)})

    def status():
        result = CliRunner().invoke(app, ["status", "--workspace", str(tmp_path)])
        assert PASSWORD not in result.output
        failed = [line.split("  ")[0] for line in result.output.splitlines() if "refused" in line]
        return result.exit_code, failed, "No sales yet" in result.output

    assert status() == (0, [], True)
    with redis.down():
        assert status() == (1, ["Redis"], True)
    with postgres.down():
        assert status() == (1, ["Records", "MLflow", "Feast's registry"], False)


def test_a_wrong_password_is_named_and_not_shown(postgres, redis):
    urls = on_servers(postgres, redis)
    found = problems(**{name: url.replace(PASSWORD, "mistyped") for name, url in urls.items()})
    assert found.keys() == urls.keys()
    assert all("password" in said and "mistyped" not in said for said in found.values()), found


def test_servers_that_accept_and_never_answer_are_given_up_on():
    with socket.create_server((HOST, 0)) as silent:
        place = f"{HOST}:{silent.getsockname()[1]}"
        urls = {
            "records_url": f"postgresql://user:{PASSWORD}@{place}/records",
            "mlflow_url": f"http://user:{PASSWORD}@{place}",
            "online_store_url": f"redis://:{PASSWORD}@{place}",
            "dask_url": f"tcp://{place}",
        }
        found = problems(**urls)
    assert found.keys() == urls.keys()
    assert all("time" in said.lower() and PASSWORD not in said for said in found.values()), found


def test_a_dask_scheduler_needs_a_worker():
    options = {"host": HOST, "dashboard_address": f"{HOST}:0", "protocol": "tcp"}
    with LocalCluster(n_workers=0, processes=False, **options) as cluster:
        found = problems(dask_url=cluster.scheduler_address)
    assert found == {"dask_url": "its scheduler has no workers"}


@pytest.mark.parametrize("sign", "@/?#")
def test_a_password_that_would_be_read_as_the_host_is_refused(sign):
    url = f"postgresql://user:first{sign}second@{HOST}/records"
    with pytest.raises(InputError, match=r"services\.records_url: .* write @ as %40") as refusal:
        check_settings({"services": {"records_url": url}})
    assert "second" not in str(refusal.value)
