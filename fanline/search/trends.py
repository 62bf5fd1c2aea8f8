"""The last day's hashtags. They are counted in PostgreSQL, which knows who is public right now."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import text

from fanline.base.ids import first_id_at
from fanline.base.text.entities import EntityKind, find_entities
from fanline.base.text.tokens import tag_key
from fanline.search.layout import StoredPost
from fanline.search.writing import read_range
from fanline.stores.postgres.database import Database
from fanline.stores.services import Services

MAX_TRENDS = 100
_WINDOW = timedelta(hours=24)
# Short deletes, each well within the statement time limit.
_PRUNE_BATCH = 50_000

_RECORD = text("""
    INSERT INTO recent_hashtags (post_id, tag, author_id)
    SELECT * FROM unnest(CAST(:ids AS bigint[]), CAST(:tags AS text[]), CAST(:authors AS bigint[]))
    ON CONFLICT DO NOTHING
""")
_FORGET = text("DELETE FROM recent_hashtags WHERE post_id = ANY(:ids)")
_PRUNE = text(f"""
    DELETE FROM recent_hashtags WHERE post_id = ANY(ARRAY(
        SELECT post_id FROM recent_hashtags WHERE post_id < :first_id LIMIT {_PRUNE_BATCH}
    ))
""")
_COUNT = text(f"""
    SELECT tag, count(DISTINCT used.author_id) AS authors
    FROM recent_hashtags AS used
    JOIN users ON users.id = used.author_id
    JOIN posts ON posts.id = used.post_id AND posts.id >= :first_id
    WHERE used.post_id >= :first_id AND handle IS NOT NULL AND NOT is_protected AND NOT is_suspended
    GROUP BY tag ORDER BY authors DESC, max(used.post_id) DESC, tag LIMIT {MAX_TRENDS}
""")


class Trend(NamedTuple):
    tag: str
    author_count: int


@dataclass
class _LastCount:
    trends: list[Trend] = field(default_factory=list)
    counted_at: float = float("-inf")
    counting: asyncio.Lock = field(default_factory=asyncio.Lock)


_last_counts: WeakKeyDictionary[Services, _LastCount] = WeakKeyDictionary()


async def trending(services: Services) -> list[Trend]:
    last = _last_counts.setdefault(services, _LastCount())
    asked_at = time.monotonic()
    async with last.counting:
        if asked_at - last.counted_at > services.settings.trends_cache_seconds:
            rows = await services.database.scan(_COUNT, first_id=_first_recent_id())
            last.trends, last.counted_at = [Trend(*row) for row in rows], time.monotonic()
    return last.trends


async def record(database: Database, posts: Iterable[StoredPost]) -> None:
    first_id = _first_recent_id()
    uses = sorted(
        (post.id, tag_key(entity.value), post.author_id)
        for post in posts
        if post.id >= first_id
        for entity in find_entities(post.text)
        if entity.kind is EntityKind.HASHTAG
    )
    if uses:
        ids, tags, authors = zip(*uses, strict=True)
        await database.run(_RECORD, ids=ids, tags=tags, authors=authors)


async def record_range(
    database: Database, first_id: int, last_id: int, report: Callable[[], Awaitable[None]]
) -> None:
    while posts := await read_range(database, max(first_id, _first_recent_id()), last_id):
        await record(database, posts)
        await report()
        last_id = posts[-1].id - 1


async def forget(database: Database, post_ids: Collection[int]) -> None:
    if post_ids:
        await database.run(_FORGET, ids=list(post_ids))


async def prune(database: Database) -> None:
    await database.run(_PRUNE, first_id=_first_recent_id())


def _first_recent_id() -> int:
    return first_id_at(datetime.now(UTC) - _WINDOW)
