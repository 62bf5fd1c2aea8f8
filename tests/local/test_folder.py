import os
import socket
from subprocess import PIPE, Popen

import psutil
import pytest

from fanline.base.errors import CommandFailed
from fanline.tools.local import folder as folder_module
from fanline.tools.local.discovery import ENVIRONMENT_FILE, running_environment
from fanline.tools.local.folder import hold_folder
from fanline.tools.local.privileges import servers_can_enter
from fanline.tools.local.supervisor import Supervisor


def test_secrets_and_ports_are_kept_unless_a_port_is_taken(server_folder):
    with hold_folder(server_folder) as folder:
        secret, port = folder.secret("key"), folder.port("cache")
    with hold_folder(server_folder) as folder:
        assert (folder.secret("key"), folder.port("cache")) == (secret, port)
        with socket.create_server(("127.0.0.1", port)):
            assert folder.port("cache") != port
    assert (server_folder / "stack.json").stat().st_mode & 0o077 == 0


def test_a_stack_is_found_only_while_it_runs(server_folder, monkeypatch):
    monkeypatch.setenv("FANLINE_DATA_DIR", str(server_folder))
    with hold_folder(server_folder) as folder:
        assert running_environment() is None
        folder.publish({"FANLINE_URL": "first"})
        folder.publish({"FANLINE_URL": "second"})
        assert running_environment() == {"FANLINE_URL": "second"}
    assert running_environment() is None
    (server_folder / ENVIRONMENT_FILE).write_text('{"FANLINE_URL": "left by a crash"}')
    assert running_environment() is None


def test_a_file_is_no_data_folder(server_folder):
    (server_folder / "notes").write_text("mine")
    with pytest.raises(CommandFailed, match="Cannot use"), hold_folder(server_folder / "notes"):
        pass
    assert (server_folder / "notes").read_text() == "mine"


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root runs the servers as another user.")
def test_a_private_folder_stays_private_and_the_servers_go_elsewhere(server_folder, monkeypatch):
    monkeypatch.setattr(folder_module, "REACHABLE_PARENT", server_folder / "reachable")
    home = server_folder / "home"
    home.mkdir(mode=0o700)
    with hold_folder(home / "data") as folder:
        servers = folder.servers
    with hold_folder(home / "data") as folder:
        assert folder.servers == servers
    assert servers_can_enter(servers)
    assert not servers_can_enter(home)

    servers.rmdir()
    with pytest.raises(CommandFailed, match="is gone"), hold_folder(home / "data"):
        pass


def test_a_process_that_only_has_the_pid_of_a_leftover_is_spared(server_folder):
    with hold_folder(server_folder) as folder, Popen(["cat"], stdin=PIPE) as process:
        created = psutil.Process(process.pid).create_time()
        entry = {"pid": process.pid, "stop_signal": "SIGTERM"}

        folder.write("processes.json", [entry | {"created": created - 5}])
        assert Supervisor(folder).end_leftovers() == 0
        assert process.poll() is None

        folder.write("processes.json", [entry | {"created": created}])
        assert Supervisor(folder).end_leftovers() == 1
        assert process.poll() == -15
