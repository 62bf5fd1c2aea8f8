"""Fixtures that give tests real, throwaway servers.

FANLINE_TEST_POSTGRES_URL and FANLINE_TEST_OPENSEARCH_URL name servers to use instead of starting
them. Tests that stop or kill a server make their own, in `server_folder`.
"""

import fcntl
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest
from filelock import FileLock

from fanline.tools.local.opensearch import OpenSearchServer
from fanline.tools.local.postgres import NOT_DURABLE, PostgresServer
from fanline.tools.local.privileges import make_temporary_folder
from fanline.tools.local.programs import OPENSEARCH, ProgramUnavailable, fetch, postgres_bin
from fanline.tools.local.redis import CACHE_CONFIG, RedisServer


@contextmanager
def temporary_folder():
    folder = make_temporary_folder()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def server_folder():
    """Like `tmp_path`, but the servers' user can reach it. Give each server a folder inside."""
    with temporary_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def postgres_url():
    """The server's own database, from which others are created."""
    if url := os.environ.get("FANLINE_TEST_POSTGRES_URL"):
        yield url
        return
    config = NOT_DURABLE | {"max_connections": 300}
    with temporary_folder() as folder, PostgresServer(folder / "postgres", config=config) as server:
        yield server.url


@pytest.fixture(scope="session")
def create_database(postgres_url):
    """Returns a function that makes an empty database and returns its URL."""
    names = []

    def run(statement):
        psql = postgres_bin() / "psql"
        subprocess.run([psql, "-Xq", "-c", statement, postgres_url], check=True)

    def create(options=""):
        names.append(name := f"test_{secrets.token_hex(6)}")
        run(f"CREATE DATABASE {name} {options}")
        return urlsplit(postgres_url)._replace(path=f"/{name}").geturl()

    yield create
    for name in names:
        run(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def database_url(create_database):
    return create_database()


@pytest.fixture(scope="session")
def cache_url():
    with temporary_folder() as folder, RedisServer(folder / "cache", config=CACHE_CONFIG) as server:
        yield server.url


@pytest.fixture(scope="session")
def queue_url():
    with temporary_folder() as folder, RedisServer(folder / "queue") as server:
        yield server.url


@pytest.fixture(scope="session")
def opensearch_url(pytestconfig, tmp_path_factory):
    """One server for all of xdist's workers, so keep to an index prefix of your own."""
    if url := os.environ.get("FANLINE_TEST_OPENSEARCH_URL"):
        return url
    try:
        fetch(OPENSEARCH)
    except ProgramUnavailable as error:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"OpenSearch cannot run here. {error}")
    own = tmp_path_factory.getbasetemp()
    # Undone after the last test, where waiting for another worker counts against no time limit.
    cleanup = ExitStack()
    pytestconfig.add_cleanup(cleanup.close)
    meeting_place = own.parent if hasattr(pytestconfig, "workerinput") else own
    return cleanup.enter_context(shared_opensearch(meeting_place))


@contextmanager
def shared_opensearch(meeting_place):
    """The first process to ask starts the server, and keeps it until no other uses it."""
    address = meeting_place / "opensearch.url"
    with (meeting_place / "opensearch.users").open("a") as users, ExitStack() as cleanup:
        fcntl.flock(users, fcntl.LOCK_SH)
        with FileLock(meeting_place / "opensearch.lock"):
            if not address.exists():
                folder = cleanup.enter_context(temporary_folder())
                server = OpenSearchServer(folder / "opensearch").start()
                address.write_text(server.url)
                cleanup.callback(server.kill)
                cleanup.callback(address.unlink)
                cleanup.callback(fcntl.flock, users, fcntl.LOCK_EX)
        yield address.read_text()
