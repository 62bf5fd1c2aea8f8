"""What can be checked of the Dockerfile and the Compose file without a container engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from fanline.cli import app
from fanline.settings import Settings

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
OURS = {name: service for name, service in SERVICES.items() if "build" in service}


@pytest.fixture
def deploy(tmp_path):
    """A copy, with its secrets made."""
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    subprocess.run([copy / "make-env"], check=True, capture_output=True)
    return copy


def test_the_image_does_not_run_as_root():
    last_stage = (DEPLOY / "Dockerfile").read_text().rpartition("\nFROM ")[2].splitlines()
    (user,) = (line.split()[1] for line in last_stage if line.startswith("USER "))
    assert int(user) > 0
    assert not any("user" in service for service in OURS.values())


def test_containers_use_commands_and_settings_that_exist():
    assert OURS.keys() == {"api", "worker", "migrate"}
    for service in OURS.values():
        name, *arguments = service["command"]
        get_command(app).commands[name].make_context(name, arguments)
        for variable in service["environment"]:
            assert variable.removeprefix("FANLINE_").lower() in Settings.model_fields


def test_no_two_services_build_one_tag():
    tags = [service.get("image", name) for name, service in OURS.items()]
    assert len(set(tags)) == len(tags)


def test_sign_up_starts_closed(deploy):
    assert "FANLINE_SIGN_UP=false" in (deploy / ".env").read_text().splitlines()


def test_no_port_is_open_to_other_machines():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_secrets_are_private_and_made_only_once(deploy):
    secrets = (deploy / ".env").read_text()
    assert len(set(re.findall(r"=([0-9a-f]{48})\n", secrets))) == 4
    assert (deploy / ".env").stat().st_mode & 0o077 == 0
    subprocess.run([deploy / "make-env"], check=True, capture_output=True)
    assert (deploy / ".env").read_text() == secrets


def test_compose_accepts_the_file(deploy):
    for compose in (["docker-compose"], ["docker", "compose"]):
        is_there = shutil.which(compose[0])
        if is_there and subprocess.run([*compose, "version"], capture_output=True).returncode == 0:
            break
    else:
        pytest.skip("Docker Compose is not installed. conda-forge has it as `docker-compose`.")
    environment = {name: value for name, value in os.environ.items() if "FANLINE" not in name}
    command = [*compose, "--profile", "monitoring", "config", "--format", "json"]
    result = subprocess.run(command, cwd=deploy, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    variables = json.loads(result.stdout)["services"]["worker"]["environment"]
    assert (
        f"FANLINE_SERVICE_KEY={variables['FANLINE_SERVICE_KEY']}" in (deploy / ".env").read_text()
    )
