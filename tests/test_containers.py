"""What the container files promise. tests/dags/test_compose.py runs their commands."""

import re
import stat
import tomllib

import pytest
from support.compose import ROOT, compose, configuration, make_secrets


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return configuration(tmp_path_factory.mktemp("compose"))["services"]


def test_nothing_starts_until_secrets_are_made_and_none_has_a_default(tmp_path):
    assert "run docker/make-secrets" in compose(tmp_path, "config").stderr
    assert make_secrets(tmp_path) == 0
    text = (ROOT / "docker-compose.yml").read_text()
    made = re.findall(r"^(\w+)=\S{24,}$", (tmp_path / ".env").read_text(), re.MULTILINE)
    assert set(made) == set(re.findall(r"\$\{(\w+):\?", text))
    assert set(made).isdisjoint(re.findall(r"\$\{(\w+)(?::-|\})", text))


def test_secrets_are_new_private_and_never_replaced(tmp_path):
    one, two = (tmp_path / name / ".env" for name in ("one", "two"))
    assert make_secrets(one.parent) == make_secrets(two.parent) == 0
    first = one.read_text()
    assert set(first.split()).isdisjoint(two.read_text().split())
    assert stat.S_IMODE(one.stat().st_mode) == 0o600
    assert (make_secrets(one.parent), one.read_text()) == (1, first)


def test_only_services_with_a_login_are_published_and_only_on_loopback(services):
    published = {
        (name, port["host_ip"]) for name in services for port in services[name].get("ports", [])
    }
    assert published == {("dashboard", "127.0.0.1"), ("airflow-api", "127.0.0.1")}


def test_every_server_has_a_health_check_and_every_wait_a_condition(services):
    for name, service in services.items():
        assert ("healthcheck" in service) == (service["restart"] != "no"), name
        for needed, wait in service.get("depends_on", {}).items():
            ends = services[needed]["restart"] == "no"
            expected = "service_completed_successfully" if ends else "service_healthy"
            assert wait["condition"] == expected


def test_no_service_is_root_and_the_images_user_owns_its_volumes(services):
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    assert (
        re.findall(r"^USER (\d+)", dockerfile, re.MULTILINE)
        == re.findall(r"--uid (\d+)", dockerfile)
        == ["10001"]
    )
    owned = re.search(r"--owner forestock ([^&]+)", dockerfile)[1].split()
    for name, service in services.items():
        if service["image"] == "forestock:local":
            assert {volume["target"] for volume in service.get("volumes", [])} <= set(owned)
        else:
            assert service["user"] == name


def test_the_image_gets_every_folder_of_the_package_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folders = project["tool"]["setuptools"]["package-dir"].values()
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    included = {rule[1:] for rule in rules if rule.startswith("!")}
    assert included == {*folders, "pyproject.toml", "uv.lock", project["project"]["readme"]}
