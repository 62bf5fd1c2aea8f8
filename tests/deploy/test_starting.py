"""What an operator sees on starting Fanline."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

from typer.testing import CliRunner

from fanline.cli import app
from fanline.settings import Settings, misspelt_settings
from tests.support.processes import run_fanline

ROOT = Path(__file__).parents[2]


def test_the_version_is_the_projects():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"fanline {version}\n")


def test_only_what_nothing_reads_is_called_misspelt(monkeypatch):
    right = ["FANLINE_SIGN_UP", "fanline_max_cost", "FANLINE_DATA_DIR", "PATH"]
    wrong = ["FANLINE_QUEU_URL", "fanline_signup"]
    monkeypatch.setattr(os, "environ", dict.fromkeys(right + wrong, "secret"))
    assert list(misspelt_settings()) == [
        "FANLINE_QUEU_URL is not a setting, and is ignored. The nearest is FANLINE_QUEUE_URL.",
        "fanline_signup is not a setting, and is ignored. The nearest is FANLINE_SIGN_UP.",
    ]


def test_a_command_warns_of_a_misspelt_setting_and_goes_on(make_settings):
    result = run_fanline(make_settings(), "migrate", signup="false")
    assert result.returncode == 0
    assert re.search("FANLINE_SIGNUP .* FANLINE_SIGN_UP", result.stderr)


def test_the_example_in_the_manual_leaves_nothing_open(monkeypatch):
    manual = (ROOT / "docs/operations.md").read_text()
    example = re.search(r"## Deploying\s+```sh\n(.*?)```", manual, re.DOTALL)[1]
    assert "0.0.0.0" not in example
    exports = [line for line in example.splitlines() if line.startswith("export ")]
    script = "\n".join(["openssl() { echo 0123456789abcdef; }", *exports, "env"])
    printed = subprocess.run(["/bin/sh", "-c", script], env={}, capture_output=True, text=True)
    monkeypatch.setattr(os, "environ", dict(re.findall(r"(\w+)=(.*)", printed.stdout)))
    settings = Settings()
    assert not settings.sign_up
    assert all([settings.service_key, settings.metrics_token, settings.trusted_proxies])
    assert list(misspelt_settings()) == []
