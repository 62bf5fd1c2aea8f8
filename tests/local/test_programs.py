import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from fanline.tools.local import fetch, programs


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A machine where nothing can be fetched, and PATH has only what the test installs."""
    (tmp_path / "file").touch()
    monkeypatch.setenv("FANLINE_PROGRAMS_DIR", str(tmp_path / "file" / "programs"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "POSTGRES_FOLDERS_OFF_PATH", [])

    def install(name, version_line):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{version_line}'\n")
        (tmp_path / name).chmod(0o755)
        return tmp_path

    return install


# Without the memo, which the other tests of this process rely on.
postgres_bin = programs.postgres_bin.__wrapped__
redis_bin = programs.redis_bin.__wrapped__


def test_servers_on_path_stand_in_for_those_that_cannot_be_fetched(installed):
    installed("initdb", "")
    folder = installed("postgres", "postgres (PostgreSQL) 15.4 (Debian 15.4-1)")
    installed("redis-server", "Redis server v=7.0.15 sha=00000000:0")
    assert postgres_bin() == postgres_bin(15) == redis_bin() == folder
    with pytest.raises(programs.ProgramUnavailable, match="made by PostgreSQL 16"):
        postgres_bin(16)


def test_with_only_old_servers_the_message_says_what_to_install(installed):
    installed("initdb", "")
    installed("postgres", "postgres (PostgreSQL) 14.9")
    installed("redis-server", "Redis server v=6.2.7 sha=00000000:0")
    with pytest.raises(programs.ProgramUnavailable, match="Install PostgreSQL 15 or newer"):
        postgres_bin()
    with pytest.raises(programs.ProgramUnavailable, match="Install Redis 7 or newer"):
        redis_bin()


def test_concurrent_fetches_make_one_working_install(server_folder, monkeypatch):
    programs.redis_bin()
    if not programs.REDIS.is_fetched:
        pytest.skip("conda-forge's Redis is not to be had here.")
    monkeypatch.setenv("FANLINE_PROGRAMS_DIR", str(server_folder))
    interrupted = programs.REDIS.prefix / "bin" / "half-written"
    interrupted.parent.mkdir(parents=True)
    interrupted.touch()

    def fetch_and_stamp(_):
        prefix = programs.fetch(programs.REDIS)
        return prefix, (prefix / fetch.COMPLETE_MARKER).stat().st_mtime_ns

    with ThreadPoolExecutor() as pool:
        [(prefix, _)] = set(pool.map(fetch_and_stamp, range(3)))
    assert b"v=8." in subprocess.check_output([prefix / "bin/redis-server", "--version"])
    assert not interrupted.exists()
