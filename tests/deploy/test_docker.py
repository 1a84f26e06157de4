"""What can be checked of the image and the compose file without a container engine."""

import json
import re
import shutil
import tomllib

import pytest
import yaml
from typer.main import get_command

from sayso import Limits
from sayso.cli import cli
from sayso_core.values import seconds
from tests.deploy.chart import CHART, ROOT, output, run

DOCKERFILE = (ROOT / "Dockerfile").read_text()


def check_accepted(command):
    name, *arguments = command
    get_command(cli).commands[name].make_context(name, arguments)


@pytest.fixture
def compose(tmp_path):
    # A copy, so that a developer's .env stays out of it.
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    return lambda **env: run("docker-compose", "config", "--format", "json", cwd=tmp_path, env=env)


def test_compose_migrates_first_and_runs_commands_that_exist(compose):
    services = json.loads(output(compose(SAYSO_DATABASE_URL="postgresql:///shop")))["services"]
    for name in ("migrate", "server", "worker"):
        check_accepted(services[name]["command"])
        assert services[name]["environment"]["SAYSO_APP"] == services[name]["configs"][0]["target"]
    for service in (services["server"], services["worker"]):
        assert service["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        assert seconds(service["stop_grace_period"]) > Limits().drain
    published = [port for service in services.values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in published] == ["127.0.0.1"]


def test_compose_asks_for_the_database(compose):
    assert "set it to the URL of your PostgreSQL database" in compose().stderr


def test_the_image_runs_a_command_that_exists_as_the_charts_user():
    check_accepted(json.loads(re.search(r"^CMD (.+)", DOCKERFILE, re.MULTILINE)[1]))
    user = yaml.safe_load((CHART / "values.yaml").read_text())["podSecurityContext"]
    assert f"\nUSER {user['runAsUser']}:{user['runAsGroup']}\n" in DOCKERFILE


def test_the_build_context_holds_all_that_the_wheel_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {package.split("/")[0] for package in packages}
    needed |= {"pyproject.toml", "constraints.txt", project["project"]["readme"]}
    assert needed <= set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
