"""Walking an account's followers."""

from collections.abc import AsyncIterator

from sqlalchemy import text

from fanline.stores.postgres.database import Database

BATCH_SIZE = 1000

_BATCH = text(f"""
    SELECT array_agg(follower_id), max(seq) FROM (
        SELECT follower_id, seq FROM follows WHERE followee_id = :id AND seq > :after
        ORDER BY seq LIMIT {BATCH_SIZE}
    ) AS batch
""")


async def follower_batches(
    database: Database, account_id: int, after: int = 0
) -> AsyncIterator[tuple[list[int], int]]:
    """Yields follower ids, and the position from which to go on."""
    while True:
        [(follower_ids, after)] = await database.rows(_BATCH, id=account_id, after=after)
        if follower_ids:
            yield follower_ids, after
        if len(follower_ids or ()) < BATCH_SIZE:
            return
