import os
import subprocess
import sys

import asyncpg
import psutil
import pytest
import redis

from fanline.base.errors import CommandFailed
from fanline.tools.local.child import is_alive
from fanline.tools.local.postgres import NOT_DURABLE, PostgresServer
from fanline.tools.local.redis import RedisServer
from tests.support.stack import eventually


async def query(url, statement):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval(statement)
    finally:
        await connection.close()


async def test_postgres_comes_back_from_a_crash_even_if_its_old_pid_is_in_use(server_folder):
    config = NOT_DURABLE | {"synchronous_commit": "on"}
    with PostgresServer(server_folder / "my data", config=config) as server:
        await query(server.url, "CREATE TABLE kept AS SELECT lower('CAFÉ') AS word")
        server.kill()
        lock = server.data / "postmaster.pid"
        with RedisServer(server_folder / "stranger") as stranger:
            lock.write_text(f"{stranger.pid}\n" + lock.read_text().partition("\n")[2])
            server.start()
            assert stranger.is_running
        assert await query(server.url, "SELECT word FROM kept") == "café"
        with pytest.raises(asyncpg.InvalidPasswordError):
            await query(server.url.replace(server.password, "guess"), "SELECT 1")


def test_a_paused_server_does_not_answer_and_can_still_be_stopped(server_folder):
    with RedisServer(server_folder / "redis") as server:
        server.pause()
        assert not server.is_ready()
    assert server.exit_status == 0


def test_redis_wants_its_password(cache_url):
    with redis.Redis.from_url(cache_url) as client:
        assert client.config_get("maxmemory-policy", "save") == {
            "maxmemory-policy": "allkeys-lru",
            "save": "",
        }
    anonymous = "redis://" + cache_url.partition("@")[2]
    with redis.Redis.from_url(anonymous) as client, pytest.raises(redis.AuthenticationError):
        client.ping()


def test_a_server_that_cannot_start_is_reported_with_its_log(server_folder):
    with pytest.raises(CommandFailed, match=r"(?s)Redis exited with status 1.*no-such-option"):
        RedisServer(server_folder / "redis", config={"no-such-option": 1}).start()


def test_a_server_does_not_outlive_a_parent_that_is_killed(server_folder):
    script = (
        "import pathlib, sys; from fanline.tools.local.redis import RedisServer;"
        "server = RedisServer(pathlib.Path(sys.argv[1])).start();"
        "print(server.pid, flush=True); input()"
    )
    command = [sys.executable, "-c", script, server_folder / "redis"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        assert server.uids().real != 0
        os.kill(parent.pid, 9)
    eventually(lambda: not is_alive(server))
