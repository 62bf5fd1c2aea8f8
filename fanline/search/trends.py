"""The last day's hashtags, by how many public authors used each.

Workers keep the counts as posts and accounts change, so a read is the top of one index. Every
change names some (tag, author) pairs, and those are worked out afresh from the posts and accounts
as they are now. Changes take turns, so their order and repetition do not matter.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import TextClause, text

from fanline.base.ids import first_id_at
from fanline.base.text.entities import EntityKind, find_entities
from fanline.base.text.tokens import tag_key
from fanline.model.relationships import Relationships
from fanline.model.viewpoint import may_surface
from fanline.search.layout import StoredPost
from fanline.search.writing import read_range
from fanline.stores.postgres.database import Database, advisory_key
from fanline.stores.services import Services

MAX_TRENDS = 100
_WINDOW = timedelta(hours=24)
# Short transactions, since new posts wait their turn behind each.
_BATCH = 2000

_TOP = text(f"""
    SELECT tag, author_count FROM trends WHERE last_post_id >= :first_id
    ORDER BY author_count DESC, last_post_id DESC, tag LIMIT {MAX_TRENDS}
""")
_TAKE_TURN = text(f"SELECT pg_advisory_xact_lock({advisory_key('trends')})")

# The changes. A post may have been deleted or edited, and forgotten here, since it was read.
_RECORD = text("""
    INSERT INTO recent_hashtags (post_id, tag, author_id)
    SELECT post_id, tag, author_id
    FROM unnest(CAST(:ids AS bigint[]), CAST(:tags AS text[]), CAST(:authors AS bigint[]),
                CAST(:edits AS bigint[])) AS used (post_id, tag, author_id, edits)
    WHERE (SELECT edit_count = edits AND hidden_by IS NULL FROM posts WHERE id = post_id)
    ON CONFLICT DO NOTHING RETURNING tag, author_id
""")
_FORGET = text("DELETE FROM recent_hashtags WHERE post_id = ANY(:ids) RETURNING tag, author_id")
_PRUNE = text(f"""
    DELETE FROM recent_hashtags WHERE post_id = ANY(ARRAY(
        SELECT post_id FROM recent_hashtags WHERE post_id < :first_id
        ORDER BY post_id LIMIT {_BATCH}
    )) RETURNING tag, author_id
""")
_REVIEW = text(f"""
    SELECT DISTINCT tag, author_id FROM recent_hashtags WHERE author_id = :id AND tag > :after
    ORDER BY tag LIMIT {_BATCH}
""")

_AUTHORS = text("""
    SELECT id, is_protected, is_suspended FROM users WHERE id = ANY(:ids) AND deleted_at IS NULL
""")
_COUNT_AUTHORS = text("""
    WITH pair AS MATERIALIZED (
        SELECT tag, author_id,
            (SELECT max(post_id) FROM recent_hashtags AS used
             WHERE is_public AND used.author_id = pair.author_id AND tag = pair.tag) AS post_id,
            (SELECT true FROM trend_authors AS counted
             WHERE counted.author_id = pair.author_id AND tag = pair.tag) AS was_counted
        FROM unnest(CAST(:tags AS text[]), CAST(:authors AS bigint[]), CAST(:public AS boolean[]))
            AS pair (tag, author_id, is_public)
    ), added AS (
        INSERT INTO trend_authors SELECT tag, author_id, post_id FROM pair WHERE post_id IS NOT NULL
        ON CONFLICT (tag, author_id) DO UPDATE SET last_post_id = excluded.last_post_id
    ), removed AS (
        DELETE FROM trend_authors AS counted USING pair
        WHERE (counted.tag, counted.author_id) = (pair.tag, pair.author_id) AND post_id IS NULL
    )
    SELECT tag, count(post_id) - count(was_counted) FROM pair GROUP BY tag
""")
_COUNT_TAGS = text("""
    WITH changed AS MATERIALIZED (
        SELECT tag, gain,
            (SELECT max(last_post_id) FROM trend_authors WHERE tag = changed.tag) AS post_id
        FROM unnest(CAST(:tags AS text[]), CAST(:gains AS bigint[])) AS changed (tag, gain)
    ), removed AS (
        DELETE FROM trends WHERE tag = ANY(ARRAY(SELECT tag FROM changed WHERE post_id IS NULL))
    )
    INSERT INTO trends SELECT * FROM changed WHERE post_id IS NOT NULL
    ON CONFLICT (tag) DO UPDATE
    SET author_count = trends.author_count + excluded.author_count,
        last_post_id = excluded.last_post_id
""")


class Trend(NamedTuple):
    tag: str
    author_count: int


@dataclass
class _LastRead:
    trends: list[Trend] = field(default_factory=list)
    read_at: float = float("-inf")
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)


_last_reads: WeakKeyDictionary[Services, _LastRead] = WeakKeyDictionary()


async def trending(services: Services) -> list[Trend]:
    last = _last_reads.setdefault(services, _LastRead())
    asked_at = time.monotonic()
    async with last.reading:
        if asked_at - last.read_at > services.settings.trends_cache_seconds:
            rows = await services.database.rows(_TOP, first_id=_first_recent_id())
            last.trends, last.read_at = [Trend(*row) for row in rows], time.monotonic()
    return last.trends


async def record(database: Database, posts: Iterable[StoredPost]) -> None:
    first_id = _first_recent_id()
    uses = [
        (post.id, tag_key(entity.value), post.author_id, post.edit_count)
        for post in posts
        if post.id >= first_id and post.group_id is None
        for entity in find_entities(post.text)
        if entity.kind is EntityKind.HASHTAG
    ]
    for at in range(0, len(uses), _BATCH):
        ids, tags, authors, edits = zip(*uses[at : at + _BATCH], strict=True)
        await _count(database, _RECORD, ids=ids, tags=tags, authors=authors, edits=edits)


async def record_range(
    database: Database, first_id: int, last_id: int, report: Callable[[], Awaitable[None]]
) -> None:
    while posts := await read_range(database, max(first_id, _first_recent_id()), last_id):
        await record(database, posts)
        await report()
        last_id = posts[-1].id - 1


async def forget(database: Database, post_ids: Collection[int]) -> None:
    if post_ids:
        await _count(database, _FORGET, ids=list(post_ids))


async def review(database: Database, account_id: int) -> None:
    """For an account that may have become public, or stopped being so."""
    after = ""
    while len(tags := await _count(database, _REVIEW, id=account_id, after=after)) == _BATCH:
        after = tags[-1]


async def prune(database: Database) -> None:
    while len(await _count(database, _PRUNE, first_id=_first_recent_id())) >= _BATCH:
        pass


async def _count(database: Database, change: TextClause, **parameters: object) -> list[str]:
    """Runs a change, and counts afresh the pairs that it gives. Returns their tags, in order."""
    async with database.write() as connection:
        await connection.run(_TAKE_TURN)
        if not (pairs := await connection.rows(change, **parameters)):
            return []
        tags, authors = zip(*set(pairs), strict=True)
        # Not from the cache: a count that followed a stale record would stay wrong.
        accounts = await connection.rows(_AUTHORS, ids=authors)
        visitor = Relationships()
        public = {account.id for account in accounts if may_surface(visitor, account)}
        counted = await connection.rows(
            _COUNT_AUTHORS,
            tags=tags,
            authors=authors,
            public=[each in public for each in authors],
        )
        tags, gains = zip(*counted, strict=True)
        await connection.run(_COUNT_TAGS, tags=tags, gains=gains)
        return [tag for tag, _ in pairs]


def _first_recent_id() -> int:
    return first_id_at(datetime.now(UTC) - _WINDOW)
