"""A Fanline in this process, on real servers, in which the test plays the worker."""

from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from redis.asyncio import Redis
from sqlalchemy import text

from fanline.edge.consumers import consumers
from fanline.feeds.kinds import read_key
from fanline.feeds.pages import Window, read_page
from fanline.model.viewpoint import Viewpoint
from fanline.settings import Settings
from fanline.stores import event_log
from fanline.stores.postgres.revisions import migrate
from fanline.stores.postgres.tables.base import Base
from fanline.stores.services import open_database, open_services
from fanline.usecases.accounts import create_account
from fanline.usecases.consumers import Dispatcher
from fanline.usecases.posting import Draft, create_post
from fanline.usecases.transactions import transaction

SERVICE_KEY = "a-service-key-for-tests"
KEPT_TABLES = {"deployment_state", "cache_nodes", "log_state", "consumers"}


class World:
    def __init__(self, services, cache_redis):
        self.services = services
        self.settings = services.settings
        self.cache_redis = cache_redis

    async def empty(self):
        deletions = ", ".join(
            f"emptied_{name} AS (DELETE FROM {name})"
            for name in Base.metadata.tables
            if name not in KEPT_TABLES
        )
        await self.services.database.run(text(f"WITH {deletions} SELECT"))
        await self.sql("UPDATE consumers SET claimed = (SELECT head FROM log_state)")
        await self.cache_redis.flushall()
        await self.services.queue.redis.flushall()

    async def sql(self, statement, **parameters):
        async with self.services.database.write() as connection:
            return await connection.rows(text(statement), **parameters)

    def dispatchers(self):
        """By name, all but search's."""
        return {
            each.name: Dispatcher(self.services, each)
            for each in consumers(self.settings)
            if not each.name.startswith("search")
        }

    async def deliver(self):
        """Runs the timeline consumer alone."""
        await event_log.append_pending(self.services.database)
        await self.dispatchers()["timeline"].run_all()

    async def drain(self):
        """Does what a worker would, apart from indexing, until no event is due."""
        database, dispatchers = self.services.database, self.dispatchers().values()
        await event_log.append_pending(database)
        for dispatcher in dispatchers:
            await dispatcher.run_all()
        while await event_log.append_pending(database):
            for dispatcher in dispatchers:
                await dispatcher.run_all()
        await self.services.state.refresh()
        failed = await self.sql(
            "SELECT last_error FROM batches WHERE last_error IS NOT NULL AND consumer !~ '^search'"
        )
        assert not failed

    async def account(self, handle):
        async with transaction(self.services) as tx:
            return await create_account(tx, handle)

    async def accounts(self, handles):
        return [await self.account(handle) for handle in handles.split()]

    async def post(self, author_id, words="hello", **draft):
        return await create_post(self.services, author_id, Draft(words, **draft))

    async def page(self, viewer_id, size=20, feed="home", **window):
        viewpoint = Viewpoint(self.services, viewer_id)
        return await read_page(viewpoint, read_key(feed), Window(size, **window))

    async def timeline(self, viewer_id, page_size=20, feed="home"):
        """Every id in a feed, by walking its pages. None if the viewer cannot read it."""
        ids, has_next = [], True
        while has_next:
            page = await self.page(viewer_id, page_size, feed, after=ids[-1] if ids else None)
            if page is None:
                return None
            assert len(page.posts) == page_size or not page.has_next
            ids += [post.id for post in page.posts]
            has_next = page.has_next
        return ids


@asynccontextmanager
async def open_world(settings):
    async with open_services(settings) as services, Redis.from_url(settings.cache_url) as cache:
        yield World(services, cache)


@pytest.fixture(scope="session")
async def make_settings(database_url, cache_url, queue_url):
    """Settings for this process's migrated database and its two Redis servers."""

    def make(**overrides):
        defaults = {
            "database_url": database_url,
            "cache_url": cache_url,
            "queue_url": queue_url,
            "service_key": SERVICE_KEY,
            "password_cost": "test",
            "rate_limits": "off",
            # A busy machine must not look like an outage.
            "cache_timeout_seconds": 10,
        }
        return Settings(**defaults | overrides)

    async with open_database(make()) as database:
        await migrate(database)
    return make


@pytest.fixture
async def make_world(make_settings):
    """The first world of a test starts empty. Further ones are other processes on the same data."""
    worlds = []
    async with AsyncExitStack() as stack:

        async def make(**overrides):
            world = await stack.enter_async_context(open_world(make_settings(**overrides)))
            if not worlds:
                await world.empty()
            worlds.append(world)
            return world

        yield make


@pytest.fixture
async def world(make_world):
    return await make_world()
