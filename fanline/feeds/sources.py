"""Where a feed's ids come from: the cached lists of its topics and, below those, PostgreSQL."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import TextClause, text

from fanline.base.ids import MAX_ID, REPOST_BIT
from fanline.model.topics import Topic, TopicKind, Topics, by_kind
from fanline.stores.cache.id_lists import IdList, from_newest
from fanline.stores.postgres.database import Database
from fanline.stores.services import Services

# Each has an index on the topic's number and the post's id.
_POSTS_OF = {
    TopicKind.AUTHOR: "SELECT author_id, id, author_id FROM post_index",
    TopicKind.TAG: "SELECT tag_id, post_id, author_id FROM post_tags",
    TopicKind.CONVERSATION: """SELECT root_id, post_id, author_id FROM replies
                               WHERE author_id IS NOT NULL""",
    TopicKind.GROUP: "SELECT group_id, post_id, author_id FROM group_posts WHERE NOT is_reply",
    TopicKind.EVERYONE: """SELECT 0, id, author_id FROM posts WHERE reply_to_id IS NULL
                           AND repost_of_id IS NULL AND group_id IS NULL""",
}
_REPOSTS = text("""
    SELECT post_id FROM reposts
    WHERE original_id = ANY(:originals) AND author_id = ANY(:authors)
      AND post_id >= :low AND post_id < :high
""")


def _nearest(posts: str, beyond: str, within: str, direction: str, far_end: int) -> TextClause:
    """The ids of many topics that are nearest to a cursor.

    Taking `limit` ids from each topic would read topics × limit rows. So a small sample from
    each gives a bound first, and only topics whose whole sample is inside it are read further.
    """
    return text(f"""
        WITH filed AS NOT MATERIALIZED (
            SELECT * FROM ({posts}) AS post (number, id, author_id)
            WHERE author_id NOT IN (SELECT unnest(CAST(:skipped AS bigint[])))
        ), sample AS MATERIALIZED (
            SELECT topic, id FROM unnest(CAST(:topics AS bigint[])) AS topic, LATERAL (
                SELECT id FROM filed WHERE number = topic AND id {beyond} :cursor
                ORDER BY id {direction} LIMIT :sample
            ) AS nearest
        ), kept AS MATERIALIZED (
            SELECT * FROM sample ORDER BY id {direction} LIMIT :limit
        ), bound AS MATERIALIZED (
            SELECT coalesce(
                (SELECT id FROM kept ORDER BY id {direction} OFFSET :limit - 1), {far_end}
            ) AS id
        )
        SELECT ARRAY(
            SELECT id FROM kept
            UNION ALL
            SELECT further.id FROM (
                SELECT topic, {"min" if direction == "DESC" else "max"}(id) AS last FROM kept
                GROUP BY topic HAVING count(*) = :sample AND :sample < :limit
            ) AS busy, LATERAL (
                SELECT id FROM filed
                WHERE number = topic AND id {beyond} last AND id {within} (SELECT id FROM bound)
                ORDER BY id {direction} LIMIT :limit
            ) AS further
            ORDER BY id {direction} LIMIT :limit
        )
    """)


class _Queries(NamedTuple):
    older: TextClause
    newer: TextClause
    newest_of_each: TextClause


_QUERIES = {
    kind: _Queries(
        _nearest(posts, "<", ">", "DESC", far_end=-1),
        _nearest(posts, ">", "<", "ASC", far_end=MAX_ID),
        text(f"""
            SELECT topic, ARRAY(
                SELECT id FROM ({posts}) AS post (number, id) WHERE number = topic
                ORDER BY id DESC LIMIT :limit
            ) FROM unnest(CAST(:topics AS bigint[])) AS topic
        """),
    )
    for kind, posts in _POSTS_OF.items()
}


async def pull_ids(
    database: Database,
    topics: Topics,
    cursor: int,
    limit: int,
    *,
    newer: bool = False,
    skipped_authors: Collection[int] = (),
) -> list[int]:
    """Up to `limit` ids just older, or just newer, than the cursor, nearest first."""
    found: list[int] = []
    for kind, numbers in topics.items():
        if kind is TopicKind.AUTHOR:
            numbers = {*numbers}.difference(skipped_authors)
        if numbers:
            [(ids,)] = await database.scan(
                _QUERIES[kind].newer if newer else _QUERIES[kind].older,
                topics=sorted(numbers),
                skipped=list(skipped_authors),
                cursor=cursor,
                limit=limit,
                sample=min(limit, 2 * limit // len(numbers) + 1),
            )
            found += ids
    # Cut before dropping repeats: a kind that gave `limit` ids may have more just beyond them.
    return list(dict.fromkeys(sorted(found, reverse=not newer)[:limit]))


async def read_topic_lists(
    services: Services, topics: Sequence[Topic], as_of: int | None = None
) -> Collection[IdList]:
    async def select(missing: list[Topic], size: int) -> dict[Topic, IdList]:
        return {
            kind.of(number): from_newest(ids, size)
            for kind, numbers in by_kind(missing).items()
            for number, ids in await services.database.scan(
                _QUERIES[kind].newest_of_each, topics=list(numbers), limit=size + 1
            )
        }

    return await services.topic_lists.get_shared(topics, select, as_of)


class Merge:
    """The k-way merge of id lists, which hold every id above `floor`. Several may have one post."""

    def __init__(self, lists: Collection[IdList]) -> None:
        self.floor = max([id_list.floor for id_list in lists], default=0)
        self._lists = [id_list.ids for id_list in lists]

    def older(self, cursor: int, count: int) -> list[int] | None:
        """Up to `count` ids below the cursor, descending. None if only PostgreSQL can say."""
        merged: set[int] = set()
        low = self.floor
        for ids in self._lists:
            # Once a list has given `count` ids, only newer ones matter, and most topics have none.
            if ids and ids[-1] > low:
                end = bisect_left(ids, cursor)
                start = bisect_right(ids, low, max(0, end - count), end)
                merged.update(ids[start:end])
                if end - start == count:
                    low = ids[start]
        return sorted(merged, reverse=True)[:count] if merged or not self.floor else None

    def newer(self, cursor: int, count: int) -> list[int] | None:
        """Up to `count` ids above the cursor, ascending. None if only PostgreSQL can say."""
        if self.floor and cursor < self.floor:
            return None
        merged: set[int] = set()
        for ids in self._lists:
            start = bisect_right(ids, cursor)
            merged.update(ids[start : start + count])
        return sorted(merged)[:count]

    def reposts(self, low: int, high: int) -> set[int] | None:
        """From `low` up to `high`. None if only PostgreSQL can say."""
        if self.floor and low <= self.floor:
            return None
        return {
            each
            for ids in self._lists
            for each in ids[bisect_left(ids, low) : bisect_left(ids, high)]
            if each & REPOST_BIT
        }


async def pull_repost_ids(
    database: Database, originals: Collection[int], authors: Collection[int], low: int, high: int
) -> set[int]:
    rows = await database.scan(
        _REPOSTS, originals=list(originals), authors=list(authors), low=low, high=high
    )
    return {post_id for (post_id,) in rows}
