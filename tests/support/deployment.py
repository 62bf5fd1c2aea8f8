"""A whole deployment in real processes, every one of which may be stopped, frozen or killed."""

import asyncio
import inspect
import re
import secrets
import time
from contextlib import ExitStack, asynccontextmanager

import asyncpg
import redis

from fanline.feeds.verification import sample_feeds, verify_feed
from fanline.settings import Settings
from fanline.stores.housekeeping import make_partitions_ahead
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import open_database, open_services
from fanline.tools.local.postgres import PostgresServer
from fanline.tools.local.redis import CACHE_CONFIG, RedisServer
from tests.support.processes import run_fanline, serve, worker
from tests.support.servers import temporary_folder

# Commits still wait for their write to the log, so killing PostgreSQL loses none of them.
POSTGRES_CONFIG = {"fsync": "off", "max_connections": 200}


async def until(condition, what, seconds=60):
    """Returns the first true value of `condition()`, which may be async."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"Gave up after {seconds} s waiting for {what}"
        await asyncio.sleep(0.05)


async def together(*blocking_calls):
    """Runs them in threads, so that clients go on meanwhile."""
    return await asyncio.gather(*map(asyncio.to_thread, blocking_calls))


def redis_command(server, *command):
    with redis.Redis.from_url(server.url) as client:
        return client.execute_command(*command)


class Deployment:
    def __init__(self, folder, cleanup, postgres_config):
        self.folder = folder
        self._cleanup = cleanup
        self.postgres = self.own(PostgresServer(folder / "postgres", config=postgres_config))
        self.cache = self.own(RedisServer(folder / "cache", config=CACHE_CONFIG))
        self.queue = self.own(RedisServer(folder / "queue"))
        self.apis, self.workers = [], []
        self._database_url = self.postgres.url
        self.settings = {
            "database_url": self.postgres.url,
            "cache_url": self.cache.url,
            "queue_url": self.queue.url,
            "service_key": [secrets.token_hex(16)],
            "rate_limits": "off",
            "metrics_report_seconds": 0.5,
            # A busy machine must not look like an outage. Tests that freeze the cache lower it.
            "cache_timeout_seconds": 10,
            # Small enough that a dozen people have celebrities, and pages below the cached lists.
            "celebrity_threshold": 7,
            "timeline_cap": 30,
        }

    def own(self, child):
        self._cleanup.callback(child.kill)
        return child

    async def start_parts(self, apis=1, workers=1, **settings):
        self.settings |= settings
        self.apis += [self.own(serve(self.settings)) for _ in range(apis)]
        self.workers += [self.own(worker(self.settings)) for _ in range(workers)]
        await together(*(part.start for part in self.parts if not part.is_running))

    def use_database(self, url):
        """For commands and `sql` at once, and for each part from its next start."""
        self._database_url = self.settings["database_url"] = url
        for part in self.parts:
            part.environment["FANLINE_DATABASE_URL"] = url

    @property
    def parts(self):
        return [*self.apis, *self.workers]

    async def command(self, *arguments, **overrides):
        return await asyncio.to_thread(run_fanline, self.settings, *arguments, **overrides)

    async def sql(self, statement, *arguments):
        connection = await asyncpg.connect(self._database_url)
        try:
            return await connection.fetch(statement, *arguments)
        finally:
            await connection.close()

    async def value(self, statement, *arguments):
        return (await self.sql(statement, *arguments))[0][0]

    async def drained(self, seconds=60):
        async def is_empty():
            return not await self.sql("""
                SELECT FROM pending_events
                UNION ALL SELECT FROM consumers, log_state WHERE claimed < head
                UNION ALL SELECT FROM batches WHERE parked_at IS NULL
            """)

        await until(is_empty, "every event to be handled", seconds)

    async def unverified(self):
        """What `fanline verify` would list, without the seconds that it takes to start."""
        async with open_services(Settings(**self.settings)) as services:
            return [
                sample
                for sample in await sample_feeds(services, 100)
                if not (await verify_feed(services, sample, depth=2000)).is_clean
            ]

    def crashes(self):
        """Tracebacks in the logs of Fanline's processes. An outage is no reason for one."""
        # A line of the log is a JSON object. What follows one and is not is a process's last words.
        entries = (entry for part in self.parts for entry in re.split(r"\n(?=\{)", part.logs()))
        return [entry for entry in entries if "Traceback" in entry]


@asynccontextmanager
async def stores(postgres_config=None):
    """A Deployment with PostgreSQL, migrated, and both Redis servers. `start_parts` comes next."""
    with temporary_folder() as folder, ExitStack() as cleanup:
        deployment = Deployment(folder, cleanup, POSTGRES_CONFIG | (postgres_config or {}))
        await together(deployment.postgres.start, deployment.cache.start, deployment.queue.start)
        async with open_database(Settings(database_url=deployment.postgres.url)) as database:
            await migrate(database)
            await make_partitions_ahead(database)
        yield deployment
