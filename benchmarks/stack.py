"""The stores that the contenders share, with a dataset loaded."""

import hashlib
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from pathlib import Path

import asyncpg

from benchmarks.dataset import Dataset, load, upgrade
from fanline.migrations import versions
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
THRESHOLDS = {"hybrid": Settings.model_fields["celebrity_threshold"].default}
THRESHOLDS |= {"push": 10**12, "pull": 0}


def say(progress: str) -> None:
    print(f"{progress}…", file=sys.stderr, flush=True)


class Stack(Deployment):
    """Fanline has its defaults, but for a rate limit that is counted and never reached."""

    dataset: Dataset
    release: Path | None = None
    """A checkout of release 1, installed."""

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
        """Loads the dataset and upgrades a copy, unless an earlier run has."""
        self.dataset = dataset
        self._loaded = "bench_" + hashlib.sha256(repr(dataset).encode()).hexdigest()[:12]
        revisions = len(list(Path(versions.__file__).parent.glob("r*.py")))
        self._upgraded = f"{self._loaded}_{revisions}"
        for name, source in ((self._loaded, "template0"), (self._upgraded, self._loaded)):
            self.use_database(self.postgres.url)
            if not await self.sql("SELECT FROM pg_database WHERE datname = $1", name):
                say(f"Preparing {dataset.accounts:,} active accounts and {dataset.posts:,} posts")
                url = await self._copy(source, "draft")
                await (load(url, dataset) if name == self._loaded else upgrade(url))
                await self.sql(f"ALTER DATABASE draft RENAME TO {name}")
        await self.start_afresh("hybrid")

    async def start_afresh(self, strategy: str) -> None:
        """The data as loaded, empty caches, and authors where a worker would put them."""
        threshold = self.settings["celebrity_threshold"] = THRESHOLDS[strategy]
        wanted = f"CASE WHEN follower_count >= {max(threshold, 1)} THEN 'pull' ELSE 'push' END"
        for source in (self._loaded, self._upgraded) if self.release else (self._upgraded,):
            self.use_database(await self._copy(source, f"{source}_run"))
            await self.sql(f"UPDATE users SET delivery = {wanted} WHERE delivery <> {wanted}")
            await self.sql("VACUUM users")
        for server in (self.cache, self.queue, self.textbook_redis):
            redis_command(server, "FLUSHALL")

    @property
    def release_environment(self) -> dict[str, str]:
        """Its own copy of the data, and its own database in each Redis."""
        own = {"database_url": self.postgres.url_of(f"{self._loaded}_run")}
        own |= {"cache_url": f"{self.cache.url}/9", "queue_url": f"{self.queue.url}/9"}
        return environment_of(self.settings | own)

    async def _copy(self, source: str, name: str) -> str:
        self.use_database(self.postgres.url)
        await self.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        await self.sql(f"CREATE DATABASE {name} TEMPLATE {source} STRATEGY FILE_COPY")
        return self.postgres.url_of(name)


@asynccontextmanager
async def open_stack(data_dir: Path) -> AsyncIterator[Stack]:
    with hold_folder(data_dir) as folder, ExitStack() as cleanup:
        stack = Stack(folder.servers, cleanup, folder.secret("postgres_password"))
        cleanup.callback(stack.postgres.stop)
        await together(*(server.start for server in stack.stores))
        yield stack
