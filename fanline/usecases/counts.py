"""Keeping a post's like, reply and repost counts."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from sqlalchemy import text

from fanline.usecases.transactions import Transaction

Reaction = Literal["likes", "replies", "reposts"]

# A reply is newer than its parent, so newest first is the order in which every change locks.
_LOCK = text(
    "SELECT FROM reaction_counts WHERE post_id = ANY(:ids) ORDER BY post_id DESC FOR UPDATE"
)


async def count_up(tx: Transaction, reaction: Reaction, post_id: int) -> None:
    upsert = text(f"""
        INSERT INTO reaction_counts (post_id, {reaction}) VALUES (:id, 1)
        ON CONFLICT (post_id) DO UPDATE SET {reaction} = reaction_counts.{reaction} + 1
    """)
    await tx.run(upsert, id=post_id)


async def lock_counts(tx: Transaction, post_ids: Iterable[int]) -> None:
    """Call this before changing the counts of several posts."""
    await tx.run(_LOCK, ids=list(post_ids))


async def count_down(tx: Transaction, reaction: Reaction, post_ids: Iterable[int]) -> None:
    """Once for each time that a post is named."""
    if steps := Counter(post_ids):
        update = text(f"""
            UPDATE reaction_counts SET {reaction} = {reaction} - gone.step
            FROM unnest(CAST(:ids AS bigint[]), CAST(:steps AS bigint[])) AS gone (id, step)
            WHERE post_id = gone.id
        """)
        await tx.run(update, ids=list(steps), steps=list(steps.values()))
