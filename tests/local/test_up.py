import contextlib
import os
import shlex
import socket
from urllib.parse import urlsplit

import psutil
import pytest

from fanline.tools.local import programs
from fanline.tools.local.child import is_alive
from tests.support.processes import run_fanline
from tests.support.servers import temporary_folder
from tests.support.stack import Up, eventually

SIGN_UP = 'mutation { signUp(input: {handle: "ana", password: "correct horse"}) { token } }'
POST = "mutation($text: String!) { createPost(input: {text: $text}) { post { id } } }"
HOME = "{ homeTimeline { edges { node { text } } } }"
SEARCH = '{ searchPosts(query: "東京") { edges { node { text } } } }'


def home(up, token):
    return [edge["node"]["text"] for edge in up.data_of(HOME, token)["homeTimeline"]["edges"]]


def of_each(processes, read):
    """PostgreSQL's backends come and go."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            yield read(process)


def workers(up):
    found = of_each(up.descendants(), lambda one: one.cmdline()[-1:] == ["worker"] and one)
    return list(filter(None, found))


@pytest.fixture(scope="module")
def stack():
    with temporary_folder() as folder, Up(folder, "--no-search", FANLINE_TIMELINE_CAP="77") as up:
        up.token = up.data_of(SIGN_UP)["signUp"]["token"]
        up.data_of(POST, up.token, text="Still here")
        yield up


def test_everything_listens_on_loopback_and_shows_no_secret(stack):
    listening = [
        connection.laddr
        for connections in of_each(stack.descendants(), psutil.Process.net_connections)
        for connection in connections
        if connection.status == psutil.CONN_LISTEN
    ]
    assert len({address.port for address in listening}) >= 4
    assert {address.ip for address in listening} == {"127.0.0.1"}

    variables = stack.variables
    visible = str(list(of_each(stack.descendants(), psutil.Process.cmdline))) + stack.logs()
    assert variables["FANLINE_SERVICE_KEY"] not in visible
    for store in ("DATABASE", "CACHE", "QUEUE"):
        assert urlsplit(variables[f"FANLINE_{store}_URL"]).password not in visible


def test_other_commands_find_the_stack(stack):
    printed = run_fanline({}, "env", "--data-dir", stack.data).stdout
    exported = dict(shlex.split(line)[1].split("=", 1) for line in printed.splitlines())
    assert exported == stack.variables
    assert exported["FANLINE_TIMELINE_CAP"] == "77"

    token = run_fanline({"data_dir": stack.data}, "token", "ana").stdout.strip()
    assert home(stack, token) == ["Still here"]


def test_without_search_only_search_is_unavailable(stack):
    assert stack.ask(SEARCH, stack.token)["errors"][0]["extensions"]["code"] == "SEARCH_UNAVAILABLE"


def test_a_second_up_on_the_folder_is_refused(stack):
    second = run_fanline({}, "up", "--data-dir", stack.data)
    assert second.returncode == 1
    assert f"is using {stack.data}: it is running at {stack.url}" in second.stderr
    assert home(stack, stack.token) == ["Still here"]


def test_a_taken_port_is_refused(server_folder):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        refused = run_fanline({}, "up", "--data-dir", server_folder, "--port", port)
    assert refused.returncode == 1
    assert f"Cannot listen on port {port}: address already in use" in refused.stderr


def test_a_child_that_dies_is_started_again(stack):
    [worker] = workers(stack)
    worker.kill()
    eventually(lambda: workers(stack) not in ([], [worker]))


def test_ctrl_c_stops_every_child_and_the_data_survives(stack):
    children, variables = stack.descendants(), stack.variables
    stack.stop()
    assert stack.exit_status == 0
    assert not any(map(is_alive, children))
    assert "No local stack is running" in run_fanline({}, "env", "--data-dir", stack.data).stderr

    stack.start()
    assert stack.variables == variables
    assert home(stack, stack.token) == ["Still here"]


def test_a_start_after_kill_9_recovers_even_if_the_children_live_on(stack):
    children = psutil.Process(stack.pid).children()
    watchdogs = [child for child in children if child.cmdline()[0] == "/bin/sh"]
    for watchdog in watchdogs:
        watchdog.kill()
    os.kill(stack.pid, 9)
    eventually(lambda: not stack.is_running)
    assert stack.variables is None
    assert sum(map(is_alive, children)) >= 5

    stack.start()
    assert not any(map(is_alive, children))
    assert home(stack, stack.token) == ["Still here"]


def test_where_nothing_can_be_fetched_it_runs_on_installed_servers_without_search(server_folder):
    (server_folder / "file").touch()
    environment = {
        "FANLINE_PROGRAMS_DIR": str(server_folder / "file" / "programs"),
        "PATH": f"{programs.postgres_bin()}:{programs.redis_bin()}",
    }
    with Up(server_folder, **environment) as up:
        eventually(lambda: "Going on without post search" in up.logs())
        token = up.data_of(SIGN_UP)["signUp"]["token"]
        assert up.ask(SEARCH, token)["errors"][0]["extensions"]["code"] == "SEARCH_UNAVAILABLE"
        assert "FANLINE_OPENSEARCH_URL" not in up.variables


def test_the_demo_does_not_take_over_a_real_account(stack):
    stack.data_of(SIGN_UP.replace("ana", "Maya"))
    stack.stop()
    refused = run_fanline({}, "up", "--demo", "--no-search", "--data-dir", stack.data)
    assert refused.returncode == 1
    assert "handles that belong to other accounts here: maya." in refused.stderr
