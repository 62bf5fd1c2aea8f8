"""A deployment of release 1, put back from release1/ and upgraded. `make_fixture` made the files.

To show that a feature works on old data, add a test to test_release1.py that takes `old`:

    async def test_old_posts_can_be_bookmarked(old):
        await old.people.ann.on_post("bookmark", old.posts.first)

Each test has its own copy, in which the unfinished work is still to do.
"""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.parse import urlsplit
from uuid import uuid4

import asyncpg
import httpx
import pytest

from fanline.settings import Settings
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import open_database
from fanline.tools.local.programs import postgres_bin
from tests.support.api import WITHOUT_PAGES, open_api
from tests.support.people import Person
from tests.support.processes import run_fanline
from tests.support.world import open_world
from tests.upgrade.make_fixture import FOLDER

_TIMES = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = 'public' AND data_type = 'timestamp with time zone'
      AND table_name <> 'users'
"""


def read_lines(name):
    return [json.loads(line) for line in (FOLDER / name).read_text("utf-8").splitlines()]


async def migrate_to(url, revision=None, report=print):
    async with open_database(Settings(database_url=url)) as database:
        await migrate(database, report, up_to=revision)


@asynccontextmanager
async def connected(url):
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        await connection.close()


@pytest.fixture(scope="session")
def story():
    story = SimpleNamespace(**json.loads((FOLDER / "story.json").read_text("utf-8")))
    story.posts = SimpleNamespace(**story.posts)
    story.answers = read_lines("answers.jsonl")
    return story


@pytest.fixture(scope="session")
def restore(create_database, story):
    """Makes a database as release 1 left it, as if a moment ago, and returns its URL."""

    async def restore():
        url = create_database()
        script = FOLDER / "database.sql"
        psql = [postgres_bin() / "psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", script, url]
        await asyncio.to_thread(subprocess.run, psql, check=True, stdout=subprocess.DEVNULL)
        age = datetime.now(UTC) - datetime.fromisoformat(story.stopped_at)
        async with connected(url) as connection:
            for table, column in await connection.fetch(_TIMES):
                await connection.execute(f"UPDATE {table} SET {column} = {column} + $1", age)
        return url

    return restore


@pytest.fixture(scope="session")
async def upgraded_template(restore):
    url = await restore()
    migrated = await asyncio.to_thread(run_fanline, {"database_url": url}, "migrate")
    assert migrated.returncode == 0, migrated.stderr
    return urlsplit(url).path[1:]


@pytest.fixture
def upgraded_settings(make_settings, create_database, upgraded_template, story):
    return make_settings(
        **story.settings, database_url=create_database(f"TEMPLATE {upgraded_template}")
    )


@pytest.fixture
async def old(upgraded_settings, story):
    """An `Api` on the upgraded data, with the story's `people` and `posts` by name."""
    async with open_world(upgraded_settings.model_copy(update=WITHOUT_PAGES)) as world:
        await world.cache_redis.flushall()
        async with open_api(world) as api:
            people = {
                name: Person(api, story.tokens[name], user_id, name)
                for name, user_id in story.users.items()
            }
            api.people, api.posts = SimpleNamespace(**people), story.posts
            api.service = api.client(story.tokens["service"])
            yield api


@pytest.fixture
async def old_index(opensearch_url):
    """The settings for a copy of the release's search index."""
    prefix = f"test-{uuid4().hex}"
    async with httpx.AsyncClient(base_url=opensearch_url, timeout=60) as opensearch:
        for method, path, kind, body in read_lines("opensearch.jsonl"):
            written = await opensearch.request(
                method,
                path.replace("PREFIX", prefix),
                content=body.replace("PREFIX", prefix),
                headers={"content-type": kind},
            )
            written.raise_for_status()
        (await opensearch.post(f"/{prefix}-*/_refresh")).raise_for_status()
        yield {
            "opensearch_url": opensearch_url,
            "search_index_prefix": prefix,
            "opensearch_timeout_seconds": 30,
        }
        (await opensearch.delete(f"/{prefix}-*")).raise_for_status()
