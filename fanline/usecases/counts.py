"""Keeping counts exact.

A like or a follow only adds a row of +1 or -1, so that a crowd does not queue for one counter.
Readers add those rows to the stored count, and a worker folds them into it.
"""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Literal

from sqlalchemy import text

from fanline.model.events import DeliveryReviewDue, Followed, LikeEvent, Recounted, Unfollowed
from fanline.settings import Settings
from fanline.stores.postgres.lock_waits import retrying_locks
from fanline.stores.services import Services
from fanline.usecases.consumers import Batch, Consumer
from fanline.usecases.transactions import Transaction, transaction

Reaction = Literal["replies", "reposts"]

_FOLD_LIKES = text("""
    WITH folded AS (DELETE FROM like_changes WHERE post_id = ANY(:ids) RETURNING *)
    INSERT INTO reaction_counts (post_id, likes)
    SELECT post_id, sum(step) FROM folded WHERE (SELECT true FROM posts WHERE id = post_id)
    GROUP BY post_id ORDER BY post_id DESC
    ON CONFLICT (post_id) DO UPDATE SET likes = reaction_counts.likes + excluded.likes
""")
_FOLD_FOLLOWERS = text("""
    WITH folded AS (DELETE FROM follower_changes WHERE user_id = ANY(:ids) RETURNING *)
    UPDATE users SET follower_count = follower_count + step
    FROM (SELECT user_id, sum(step) AS step FROM folded GROUP BY user_id) AS change
    WHERE id = user_id AND deleted_at IS NULL RETURNING id, delivery, follower_count
""")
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


def needs_review(settings: Settings, delivery: str, follower_count: int) -> bool:
    """Whether an author's posts should change between being pushed and being pulled."""
    if delivery == "push":
        return follower_count >= settings.celebrity_threshold
    # Well below the threshold, so that one follower coming and going moves nobody.
    return delivery == "pull" and follower_count * 2 < settings.celebrity_threshold


async def _fold(services: Services, batch: Batch) -> None:
    events = batch.events.values()
    post_ids = {post_id for event in events for post_id in event.recounted_posts()}
    account_ids = {each.other_id for each in events if isinstance(each, Followed | Unfollowed)}
    # It gives way to any lock, since it would hold the other rows while it waited.
    await retrying_locks(partial(_fold_now, services, post_ids, account_ids), seconds=1)


async def _fold_now(services: Services, post_ids: set[int], account_ids: set[int]) -> None:
    async with transaction(services) as tx:
        if account_ids:
            for account_id, *standing in await tx.rows(_FOLD_FOLLOWERS, ids=list(account_ids)):
                if needs_review(services.settings, *standing):
                    tx.emit(DeliveryReviewDue(account_id))
        if post_ids:
            await tx.run(_FOLD_LIKES, ids=list(post_ids))


COUNTS = Consumer(
    "upkeep.counts",
    (LikeEvent, Recounted, Followed, Unfollowed),
    _fold,
    batch_size=500,
    pause_seconds=0.2,
)
