"""The stores that the contenders share, with a dataset loaded."""

import hashlib
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from pathlib import Path

import asyncpg

from benchmarks.dataset import Dataset, load
from benchmarks.queries import NEW_TEXT
from fanline.settings import Settings
from fanline.stores.services import Services, open_services
from fanline.tools.local.folder import hold_folder
from fanline.tools.local.redis import RedisServer
from tests.support.deployment import Deployment, redis_command, together
from tests.support.processes import environment_of

# Commits are flushed to disk, as in production. The data fits in memory.
POSTGRES_CONFIG = {
    "shared_buffers": "2GB",
    "maintenance_work_mem": "512MB",
    "max_wal_size": "8GB",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "jit": "off",
}
# A run makes no reposts, so the last of them is about where the loaded posts end.
_FORGET_NEW_POSTS = """
    WITH gone AS (
        DELETE FROM posts WHERE id > (SELECT max(post_id) FROM reposts) AND text = $1
        RETURNING author_id, id
    ) DELETE FROM post_index WHERE (author_id, id) IN (SELECT * FROM gone)
"""
THRESHOLDS = {"hybrid": Settings.model_fields["celebrity_threshold"].default}
THRESHOLDS |= {"push": 10**12, "pull": 0}


def say(progress: str) -> None:
    print(f"{progress}…", file=sys.stderr, flush=True)


class Stack(Deployment):
    """Fanline has its defaults, but for a rate limit that is counted and never reached."""

    dataset: Dataset

    def __init__(self, folder: Path, cleanup: ExitStack, password: str) -> None:
        super().__init__(folder, cleanup, POSTGRES_CONFIG)
        self.postgres.password = password
        self.cache.config["maxmemory"] = "4gb"
        self.textbook_redis = self.own(RedisServer(folder / "textbook"))
        self.stores = (self.postgres, self.cache, self.queue, self.textbook_redis)
        self.settings = {
            "cache_url": self.cache.url,
            "queue_url": self.queue.url,
            "rate_limits": "all=100000000/1m",
        }

    @property
    def environment(self) -> dict[str, str]:
        for_peers = {"TEXTBOOK_REDIS_URL": self.textbook_redis.url, "NODE_ENV": "production"}
        return environment_of(self.settings) | for_peers

    def log(self, name: str) -> Path:
        (path := self.folder / f"{name}.log").unlink(missing_ok=True)
        return path

    async def script(self, statements: str) -> None:
        connection = await asyncpg.connect(self.settings["database_url"])
        try:
            await connection.execute(statements)
        finally:
            await connection.close()

    def services(self) -> AbstractAsyncContextManager[Services]:
        return open_services(Settings(**self.settings))

    async def use(self, dataset: Dataset) -> None:
        """Loads the dataset, unless an earlier run has."""
        self.dataset = dataset
        name = "bench_" + hashlib.sha256(repr(dataset).encode()).hexdigest()[:12]
        self.use_database(self.postgres.url)
        if not await self.sql("SELECT FROM pg_database WHERE datname = $1", name):
            say(f"Loading {dataset.accounts:,} active accounts and {dataset.posts:,} posts")
            await self.sql("DROP DATABASE IF EXISTS draft")
            await self.sql("CREATE DATABASE draft")
            await load(self.postgres.url_of("draft"), dataset)
            await self.sql(f"ALTER DATABASE draft RENAME TO {name}")
        self.use_database(self.postgres.url_of(name))
        await self.start_afresh("hybrid")

    async def start_afresh(self, strategy: str) -> None:
        """The data as loaded, empty caches, and authors where a worker would put them."""
        threshold = self.settings["celebrity_threshold"] = THRESHOLDS[strategy]
        wanted = f"CASE WHEN follower_count >= {max(threshold, 1)} THEN 'pull' ELSE 'push' END"
        await self.sql(f"UPDATE users SET delivery = {wanted} WHERE delivery <> {wanted}")
        await self.sql(_FORGET_NEW_POSTS, NEW_TEXT)
        await self.sql("TRUNCATE pending_events, events, event_topics, batches")
        await self.sql("TRUNCATE recent_hashtags, trend_authors, trends")
        await self.sql("UPDATE consumers SET claimed = (SELECT head FROM log_state)")
        await self.sql("VACUUM users, post_index")
        for server in (self.cache, self.queue, self.textbook_redis):
            redis_command(server, "FLUSHALL")


@asynccontextmanager
async def open_stack(data_dir: Path) -> AsyncIterator[Stack]:
    with hold_folder(data_dir) as folder, ExitStack() as cleanup:
        stack = Stack(folder.servers, cleanup, folder.secret("postgres_password"))
        cleanup.callback(stack.postgres.stop)
        await together(*(server.start for server in stack.stores))
        yield stack
