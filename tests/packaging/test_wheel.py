"""The package as a user gets it: built from a clean copy, and installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest

from fanline.tools.local.programs import OPENSEARCH
from tests.support.stack import Up, eventually

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
MAPPED_FOLDERS = {"schema", "resolvers", "workers", "migrations"}
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name == "FANLINE_PROGRAMS_DIR" or not name.startswith(("FANLINE_", "PYTHON", "COVERAGE_"))
}


def run(*command, **options):
    options.setdefault("env", ENVIRONMENT)
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def source_files():
    if not (ROOT / ".git").exists():
        pytest.skip("Only Git can tell the sources from what was built.")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    return [Path(name) for name in listed.split("\0") if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def clean_copy(source_files, tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for path in source_files:
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, copy / path)
    return copy


@pytest.fixture(scope="module")
def wheel(clean_copy, tmp_path_factory):
    """Built from the source distribution, so that has to be whole too."""
    output = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", output, clean_copy)
    return next(output.glob("*.whl"))


@pytest.fixture(scope="module")
def without_node(tmp_path_factory):
    """An environment in which using Node, or fetching it, fails."""
    shims = tmp_path_factory.mktemp("shims")
    (shims / "node").write_text("#!/bin/sh\necho v22.12.0\n")
    (shims / "npm").write_text("#!/bin/sh\nexit 1\n")
    for shim in shims.iterdir():
        shim.chmod(0o755)
    return ENVIRONMENT | {"PATH": f"{shims}{os.pathsep}{os.environ['PATH']}"}


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def test_the_wheel_holds_every_source_file_and_the_pages_under_one_name(wheel, source_files):
    expected = {str(path) for path in source_files if path.parts[0] == "fanline"}
    expected |= {f"fanline/{path}" for path in source_files if path.parts[0] in MAPPED_FOLDERS}
    pages = {name for name in contents(wheel) if name.startswith("fanline/server/bundle/")}

    assert contents(wheel) - pages == expected
    assert {"index.html", "graphiql.html", "licenses.md"} <= {Path(name).name for name in pages}


def test_a_switch_builds_the_api_alone(wheel, clean_copy, without_node, tmp_path):
    command = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, clean_copy]
    run(*command, env=without_node | {"FANLINE_BUILD_WEB": "off"})

    api = {name for name in contents(wheel) if "/bundle/" not in name}
    assert contents(next(tmp_path.glob("*.whl"))) == api


class InstalledUp(Up):
    def command(self):
        return [self.log.parent / "venv/bin/fanline", *self.arguments]


@pytest.fixture
def demo(wheel, without_node, server_folder):
    venv = server_folder / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", wheel, env=without_node)
    search = "--search" if OPENSEARCH.is_fetched else "--no-search"
    with InstalledUp(server_folder, "--demo", search, PATH=without_node["PATH"]) as up:
        yield up


def test_the_installed_demo_serves_the_pages_a_timeline_and_search(demo):
    with httpx.Client(base_url=demo.url, timeout=30, trust_env=False) as http:
        for path in ["/", "/graphql"]:
            page = http.get(path, headers={"Accept": "text/html"}).raise_for_status()
            script = page.text.split('src="')[1].split('"')[0]
            assert "javascript" in http.get(script).raise_for_status().headers["Content-Type"]
        account = http.get("/client-config.json").json()["demoAccounts"][0]

    sign_in = "mutation ($account: SignInInput!) { signIn(input: $account) { token } }"
    token = demo.data_of(sign_in, account=account)["signIn"]["token"]
    home = demo.data_of("{ homeTimeline { edges { cursor } } }", token)
    assert len(home["homeTimeline"]["edges"]) == 20

    def search_finds_posts():
        found = demo.ask('{ searchPosts(query: "coffee") { edges { cursor } } }')
        return "errors" not in found and found["data"]["searchPosts"]["edges"]

    if OPENSEARCH.is_fetched:
        eventually(search_finds_posts, timeout_seconds=180)
