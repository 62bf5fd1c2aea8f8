"""Post ids straight from PostgreSQL."""

from collections.abc import Collection

from sqlalchemy import TextClause, text

from fanline.base.ids import MAX_ID
from fanline.stores.postgres.database import Database


def _nearest(beyond: str, within: str, direction: str, far_end: int) -> TextClause:
    """The ids of many authors that are nearest to a cursor.

    Taking `limit` ids from each author would read authors × limit rows. So a small sample from
    each gives a bound first, and only authors whose whole sample is inside it are read further.
    """
    return text(f"""
        WITH sample AS MATERIALIZED (
            SELECT author, id, place FROM unnest(CAST(:authors AS bigint[])) AS author, LATERAL (
                SELECT id, row_number() OVER (ORDER BY id {direction}) AS place FROM post_index
                WHERE author_id = author AND id {beyond} :cursor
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
            SELECT further.id FROM kept, LATERAL (
                SELECT id FROM post_index
                WHERE author_id = author AND id {beyond} kept.id
                  AND id {within} (SELECT id FROM bound)
                ORDER BY id {direction} LIMIT :limit
            ) AS further
            WHERE place = :sample
            ORDER BY id {direction} LIMIT :limit
        )
    """)


_OLDER = _nearest("<", ">", "DESC", far_end=-1)
_NEWER = _nearest(">", "<", "ASC", far_end=MAX_ID)
_NEWEST_OF_EACH = text("""
    SELECT author, ARRAY(
        SELECT id FROM post_index WHERE author_id = author ORDER BY id DESC LIMIT :limit
    ) FROM unnest(CAST(:authors AS bigint[])) AS author
""")
_REPOSTS = text("""
    SELECT post_id FROM reposts
    WHERE original_id = ANY(:originals) AND author_id = ANY(:authors)
      AND post_id >= :low AND post_id < :high
""")


async def pull_ids(
    database: Database, authors: Collection[int], cursor: int, limit: int, *, newer: bool = False
) -> list[int]:
    """The authors' ids just older, or just newer, than the cursor, nearest first."""
    [(ids,)] = await database.scan(
        _NEWER if newer else _OLDER,
        authors=sorted(authors),
        cursor=cursor,
        limit=limit,
        sample=min(limit, 2 * limit // len(authors) + 1),
    )
    return list(ids)


async def pull_ids_of_each(
    database: Database, authors: Collection[int], limit: int
) -> dict[int, list[int]]:
    """Newest first."""
    return dict(await database.scan(_NEWEST_OF_EACH, authors=list(authors), limit=limit))


async def pull_repost_ids(
    database: Database, originals: Collection[int], authors: Collection[int], low: int, high: int
) -> list[int]:
    rows = await database.scan(
        _REPOSTS, originals=list(originals), authors=list(authors), low=low, high=high
    )
    return [post_id for (post_id,) in rows]
