"""URLs, certificates and habits of hosted PostgreSQL and Redis services."""

import asyncio
import re
import socket
import subprocess
from contextlib import asynccontextmanager
from functools import partial

import pytest
import redis
import structlog
from sqlalchemy import text

from fanline.base.errors import CommandFailed
from fanline.settings import Settings
from fanline.stores.cache.backend import Node
from fanline.stores.queue import connect_queue
from fanline.stores.services import open_database
from fanline.tools.local.ports import HOST, free_port
from fanline.tools.local.postgres import NOT_DURABLE, PostgresServer
from fanline.tools.local.privileges import make_server_folder, write_server_file
from fanline.tools.local.redis import RedisServer
from tests.support.deployment import redis_command, together, until
from tests.support.relay import Relay
from tests.support.servers import temporary_folder
from tests.support.tools import program

IS_ENCRYPTED = text("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")


@pytest.fixture(scope="module")
def folder():
    with temporary_folder() as folder:
        yield folder


@pytest.fixture(scope="module")
def certificate(folder):
    """The files of a self-signed one for `localhost`, and so not for 127.0.0.1."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -out -"
    names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    command = [program("openssl", "openssl"), *request.split(), *names.split()]
    both = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    make_server_folder(folder / "tls")
    write_server_file(folder / "tls" / "server.pem", both)
    return folder / "tls" / "server.pem"


@pytest.fixture(scope="module")
def postgres(folder, certificate):
    config = NOT_DURABLE | {"ssl": "on", "ssl_cert_file": certificate, "ssl_key_file": certificate}
    with PostgresServer(folder / "postgres", password="a/b?c#d", config=config) as server:
        yield server


def by_name(url):
    return url.replace(HOST, "localhost")


async def ask(url, statement=IS_ENCRYPTED):
    async with open_database(Settings(database_url=url)) as database:
        return (await database.rows(statement))[0][0]


@pytest.mark.parametrize(
    "options",
    [
        "sslmode=require&channel_binding=require",
        "sslmode=verify-full&sslrootcert=system",
        "sslmode=require&sslrootcert=system",
        "sslrootcert=system",
    ],
)
async def test_options_that_prove_who_the_server_is(postgres, certificate, monkeypatch, options):
    url = f"{postgres.url}?{options}"
    with pytest.raises(CommandFailed, match="certificate"):
        await ask(by_name(url))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    # A URL is read once, so this one differs.
    url += "&connect_timeout=30"
    assert await ask(by_name(url))
    with pytest.raises(CommandFailed, match="mismatch"):
        await ask(url)


async def test_options_that_tune_are_accepted_and_settings_reach_the_server(postgres):
    tuning = "connect_timeout=10&keepalives=1&keepalives_idle=30&gssencmode=disable"
    url = f"{postgres.url}?{tuning}&channel_binding=prefer&options=-c%20work_mem%3D7MB"
    with structlog.testing.capture_logs() as logs:
        assert await ask(url.replace("://", "+asyncpg://"), text("SHOW work_mem")) == "7MB"
    assert [entry["options"] for entry in logs] == [["keepalives", "keepalives_idle"]]


@pytest.mark.parametrize(
    "options",
    [
        "gssencmode=require",
        "require_auth=scram-sha-256",
        "sslcrldir=/revoked",
        "channel_binding=required",
        "channel_binding=require&sslmode=disable",
        "sslrootcert=system&sslmode=disable",
        "connect_timeout=soon",
        "requiressl=1",
    ],
)
async def test_an_option_that_cannot_be_honoured_is_named(postgres, options):
    with pytest.raises(CommandFailed, match=options.partition("=")[0]):
        await ask(f"{postgres.url}?{options}")


async def test_the_host_that_takes_writes_is_found_among_several(postgres):
    with socket.create_server((HOST, 0)) as silent:
        hosts = f"@{HOST}:{free_port()},{HOST}:{silent.getsockname()[1]},"
        url = postgres.url.replace("@", hosts) + "?connect_timeout=2"
        assert await ask(url, text("SELECT inet_server_port()")) == postgres.port
    read_only = postgres.url.replace("@", f"@{HOST}:{postgres.port},")
    with pytest.raises(CommandFailed, match="read-write"):
        await ask(f"{read_only}?default_transaction_read_only=on")


async def test_a_redis_certificate_must_be_for_the_host(folder, certificate):
    port = free_port()
    config = {"tls-port": port, "tls-auth-clients": "no"}
    config |= {"tls-cert-file": certificate, "tls-key-file": certificate}

    async def met(*_):
        pass

    async def ping(url):
        queue, cache = connect_queue(Settings(queue_url=url)), Node(url, met)
        answers = await asyncio.gather(queue.ping(), cache.redis.ping(), return_exceptions=True)
        await queue.aclose(close_connection_pool=True)
        await cache.close()
        return answers

    with RedisServer(folder / "tls-redis", config=config) as server:
        url = f"rediss://:{server.password}@{HOST}:{port}?ssl_ca_certs={certificate}"
        assert await ping(by_name(url)) == [True, True]
        for refusal in await ping(url):
            assert isinstance(refusal, redis.ConnectionError)
            assert "mismatch" in str(refusal)
        for waiver in ("ssl_check_hostname=false", "ssl_cert_reqs=none"):
            assert await ping(f"{url}&{waiver}") == [True, True]


@asynccontextmanager
async def hiding(server, names):
    """The URL of a relay that renames these fields of INFO."""
    field = re.compile(rb"(?<=\n)(%b):" % "|".join(names).encode())
    relay = Relay(server.url, partial(field.sub, lambda found: b"x" * len(found[1]) + b":"))
    await relay.start()
    try:
        yield relay.url
    finally:
        await relay.stop()


@pytest.mark.parametrize("hidden", ["run_id", "master_replid", "run_id master_replid role"])
async def test_a_cache_that_hides_who_it_is_works_and_is_doubted_after_a_restart(
    start_api, server_folder, hidden
):
    with RedisServer(server_folder / "cache") as server:
        async with hiding(server, hidden.split()) as url:
            api = await start_api(cache_url=url)
            cache = api.world.services.cache
            ann, bob = await api.people("ann", "bob")
            await ann.follow(bob)
            retracted = await bob.post("I take this back")
            await api.settle()
            assert await ann.home() == [retracted]

            # Neither another process nor further connections make it cold.
            other = (await start_api(cache_url=url)).world.services
            await asyncio.gather(*(other.cache.delete([b"nothing"]) for _ in range(8)))
            await api.world.services.state.refresh()
            with api.sql() as statements:
                assert await ann.home() == [retracted]
            assert statements == []

            redis_command(server, "SAVE")
            await bob.delete(retracted)
            later = await bob.post("This is not in the snapshot")
            await api.settle()
            await together(server.kill)
            await together(server.start)
            assert redis_command(server, "INFO")["rdb_last_load_keys_loaded"] > 0
            await until(lambda: cache.get([b"nothing"]), "the cache")
            assert await ann.home() == [later]


@pytest.mark.parametrize("command", ["info", "evalsha", "mget", "del"])
async def test_an_unusable_cache_is_named_at_start_and_fails_no_request(
    start_api, server_folder, command
):
    with RedisServer(server_folder / "cache") as server, structlog.testing.capture_logs() as logs:
        redis_command(server, "ACL SETUSER", "default", f"-{command}")
        api = await start_api(cache_url=server.url)
        (entry,) = await until(lambda: [each for each in logs if "setting" in each], "the log")
        assert entry["setting"] == "FANLINE_CACHE_URL"
        assert command in entry["cause"]
        ann = await api.person("ann")
        assert [await ann.post("hello")] == await ann.home()


async def test_what_was_deleted_while_the_cache_was_away_is_gone_when_it_is_back(
    start_api, server_folder
):
    with RedisServer(server_folder / "cache") as server:
        api = await start_api(cache_url=server.url)
        cache, ann = api.world.services.cache, await api.person("ann")
        post = await ann.post("I take this back")
        assert await api.visitor.read_post(post)
        redis_command(server, "ACL SETUSER", "default", "-del")
        await ann.delete(post)
        assert not cache.is_available
        redis_command(server, "ACL SETUSER", "default", "+del")
        await until(lambda: cache.is_available, "the cache")
        assert await api.visitor.read_post(post) is None
