"""What `searchUsers` and `trendingHashtags` cost, and what they cost with ten times the data.

python -m benchmarks.search_growth
"""

import argparse
import asyncio
import random
import shutil
import statistics
import string
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import text

from fanline.base.ids import IMPORTED_BIT, created_at, first_id_at
from fanline.model.viewpoint import Viewpoint
from fanline.search import trends
from fanline.search.layout import StoredPost
from fanline.search.users import search_users
from fanline.settings import Settings
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import Services, open_database, open_services
from fanline.tools.local.postgres import PostgresServer
from fanline.tools.local.privileges import make_temporary_folder
from fanline.tools.local.redis import RedisServer

BATCH = 500
ROUNDS = 200
ALPHABETS = [
    string.ascii_lowercase,
    "абвгдежзиклмнопрстуф",
    "山田中村佐藤木本川井",
    "김이박최민수지호",
]

_USERS = text("""
    INSERT INTO users (handle, display_name)
    SELECT * FROM unnest(CAST(:handles AS text[]), CAST(:names AS text[]))
""")
_POSTS = text("""
    INSERT INTO posts (id, author_id, text)
    SELECT * FROM unnest(CAST(:ids AS bigint[]), CAST(:authors AS bigint[]), CAST(:texts AS text[]))
""")


class Site:
    """As many tagged posts in the last day as accounts. A few tags are in most of them."""

    def __init__(self, services: Services, size: int) -> None:
        self.services, self.size = services, size
        self._chance = random.Random(1)
        self._next_id = first_id_at(datetime.now(UTC) - timedelta(hours=1)) | IMPORTED_BIT

    async def load(self) -> None:
        database = self.services.database
        await ensure_partitions(database, [created_at(self._next_id), datetime.now(UTC)])
        for start in range(0, self.size, BATCH):
            handles = [f"{self._word(ALPHABETS[0])}{start + n}" for n in range(BATCH)]
            alphabets = self._chance.choices(ALPHABETS, weights=[7, 1, 1, 1], k=BATCH)
            names = [f"{self._word(each)} {self._word(each)}".title() for each in alphabets]
            await database.run(_USERS, handles=handles, names=names)
        for _ in range(0, self.size, BATCH):
            await trends.record(database, await self.add_posts(BATCH))
        async with database.bulk() as connection:
            await connection.execute(text("ANALYZE"))

    async def add_posts(self, count: int) -> list[StoredPost]:
        ids = range(self._next_id, self._next_id + 2 * count, 2)
        self._next_id = ids.stop
        authors = [self._chance.randint(1, self.size) for _ in ids]
        texts = [f"#tag{int((self.size / 10) ** self._chance.random())}" for _ in ids]
        await self.services.database.run(_POSTS, ids=list(ids), authors=authors, texts=texts)
        return [StoredPost(*post, False) for post in zip(ids, authors, texts, strict=True)]

    def _word(self, alphabet: str) -> str:
        return "".join(self._chance.choices(alphabet, k=self._chance.randint(2, 5)))


async def timed(step: Awaitable[object]) -> float:
    began = time.perf_counter()
    await step
    return time.perf_counter() - began


async def time_search(typed: str, site: Site) -> float:
    return await timed(search_users(Viewpoint(site.services, None), typed, 20))


async def time_trends(site: Site) -> float:
    return await timed(trends.trending(site.services))


async def time_counting(site: Site) -> float:
    return await timed(trends.record(site.services.database, await site.add_posts(20)))


async def measure(accounts: int) -> None:
    async with AsyncExitStack() as stack:
        stack.callback(shutil.rmtree, folder := make_temporary_folder())
        sites = []
        for size in (accounts, accounts * 10):
            postgres = stack.enter_context(PostgresServer(folder / f"postgres-{size}"))
            redis = stack.enter_context(RedisServer(folder / f"redis-{size}"))
            settings = Settings(
                database_url=postgres.url,
                cache_url=redis.url,
                queue_url=redis.url,
                trends_cache_seconds=0,
            )
            async with open_database(settings) as database:
                await migrate(database)
            sites.append(Site(await stack.enter_async_context(open_services(settings)), size))
            await sites[-1].load()

        steps: dict[str, Callable[[Site], Awaitable[float]]] = {
            f"searchUsers {typed}": partial(time_search, typed)
            for typed in ("a", "ж", "山", "김", "an", "nobody")
        }
        steps |= {"trendingHashtags": time_trends, "Counting 20 new posts": time_counting}
        for name, step in steps.items():
            # By turns, so that whatever else the machine does slows both alike.
            rounds = [[await step(site) for site in sites] for _ in range(ROUNDS)]
            small, large = (statistics.median(each) * 1e3 for each in zip(*rounds, strict=True))
            print(f"{name}: {small:.2f} ms, then {large:.2f} ms ({large / small - 1:+.0%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=20_000, help="of the smaller site")
    asyncio.run(measure(**vars(parser.parse_args())))
