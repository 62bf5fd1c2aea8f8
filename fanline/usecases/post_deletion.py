"""Deleting posts, and afterwards the likes and reposts that pointed at them."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import text

from fanline.base.errors import Forbidden
from fanline.model.events import PostDeleted, ReactionErasureDue
from fanline.model.topics import topics_of_post
from fanline.stores.batches import Claim
from fanline.stores.cache import keys
from fanline.stores.cache.client import CacheUnavailable
from fanline.stores.event_log import DELIVERED
from fanline.stores.services import Services
from fanline.usecases.bookmarks import erase_some_bookmarks_of
from fanline.usecases.counts import count_down, lock_counts
from fanline.usecases.locks import lock_accounts
from fanline.usecases.targets import no_such_post, visible_original
from fanline.usecases.transactions import Transaction, transaction

_BATCH = 200

_AUTHOR = text("SELECT author_id FROM posts WHERE id = :id")
_DELETE = text(f"""
    WITH gone AS (
        DELETE FROM posts WHERE id = ANY(:ids)
        RETURNING id, author_id, idempotency_key, reply_to_id, reply_to_author_id, repost_of_id
    ), unindexed AS (
        DELETE FROM post_index USING gone
        WHERE (post_index.author_id, post_index.id) = (gone.author_id, gone.id)
    ), unthreaded AS (
        UPDATE replies SET author_id = NULL WHERE post_id = ANY(:ids)
        RETURNING post_id AS id, root_id
    ), untagged AS (
        DELETE FROM post_tags USING gone
        WHERE (post_tags.author_id, post_id) = (gone.author_id, gone.id) RETURNING post_id, tag_id
    ), unreposted AS (
        DELETE FROM reposts USING gone
        WHERE (original_id, reposts.author_id) = (gone.repost_of_id, gone.author_id)
        RETURNING post_id AS id, original_author_id
    ), forgotten AS (
        UPDATE idempotency_keys AS used SET fingerprint = NULL FROM gone
        WHERE (used.author_id, key, post_id) = (gone.author_id, gone.idempotency_key, gone.id)
    ), counted AS (
        UPDATE users SET post_count = post_count - lost.posts
        FROM (SELECT author_id, count(*) AS posts FROM gone GROUP BY author_id) AS lost
        WHERE users.id = lost.author_id
        -- Until its protection has reached the streams, anyone may still hold an account's posts.
        RETURNING author_id, is_protected AND NOT EXISTS (
            SELECT FROM pending_events WHERE account_id = author_id AND body ? 'only_protection'
            UNION ALL
            SELECT FROM events
            WHERE account_id = author_id AND position > {DELIVERED} AND body ? 'only_protection'
        ) AS was_protected
    )
    SELECT *, ARRAY(SELECT tag_id FROM untagged WHERE post_id = id) AS tag_ids
    FROM gone LEFT JOIN unreposted USING (id) LEFT JOIN unthreaded USING (id)
    JOIN counted USING (author_id)
""")
_DROP_COUNTS = text("""
    WITH dropped AS (DELETE FROM reaction_counts WHERE post_id = ANY(:ids) RETURNING *)
    SELECT id FROM unnest(CAST(:ids AS bigint[])) AS id
    WHERE id IN (SELECT post_id FROM dropped WHERE likes + reposts > 0)
       OR (SELECT true FROM bookmarks WHERE post_id = id LIMIT 1)
""")
_SOME_REPOSTS = text(
    f"SELECT post_id, author_id FROM reposts WHERE original_id = :id LIMIT {_BATCH}"
)
_ERASE_LIKES_OF_POST = text("""
    DELETE FROM likes WHERE post_id = :id
    AND user_id = ANY(ARRAY(SELECT user_id FROM likes WHERE post_id = :id LIMIT 5000))
""")
_SOME_POSTS = text(
    f"SELECT id FROM post_index WHERE author_id = :id ORDER BY id DESC LIMIT {_BATCH}"
)
_ERASE_LIKES_BY_ACCOUNT = text(f"""
    DELETE FROM likes WHERE user_id = :id
    AND post_id = ANY(ARRAY(SELECT post_id FROM likes WHERE user_id = :id LIMIT {_BATCH}))
    RETURNING post_id
""")


async def delete_post(services: Services, viewer_id: int | None, post_id: int) -> None:
    """With no viewer, this is the service key, which may delete any post."""
    async with transaction(services) as tx:
        author_id = (await tx.run(_AUTHOR, id=post_id)).scalar()
        if author_id is not None:
            if viewer_id is not None and viewer_id != author_id:
                await visible_original(tx, viewer_id, post_id)
                raise Forbidden("Only its author may delete a post.")
            await lock_accounts(tx, [author_id])
            await remove_posts(tx, [post_id])
    if not tx.events:
        # This may be the retry of a deletion that died before it reached the cache.
        with suppress(CacheUnavailable):
            await services.cache.delete([keys.post(post_id)])
        raise no_such_post()


async def remove_posts(tx: Transaction, post_ids: Sequence[int]) -> None:
    """Their authors must be locked already."""
    gone = {post.id: post for post in await tx.run(_DELETE, ids=post_ids)}
    parents = [post.reply_to_id for post in gone.values() if post.reply_to_id]
    originals = [post.repost_of_id for post in gone.values() if post.repost_of_id]
    await lock_counts(tx, [*gone, *parents, *originals])
    await count_down(tx, "replies", parents)
    await count_down(tx, "reposts", originals)
    for post in gone.values():
        tx.emit(
            PostDeleted(
                post.author_id,
                post.id,
                topics_of_post(
                    post.author_id, post.tag_ids, post.root_id, is_repost=bool(post.repost_of_id)
                ),
                post.repost_of_id,
                post.reply_to_author_id,
                post.original_author_id,
                post.was_protected,
            )
        )
    for (post_id,) in await tx.run(_DROP_COUNTS, ids=list(gone)):
        tx.emit(ReactionErasureDue(gone[post_id].author_id, post_id))


async def erase_reactions(services: Services, claim: Claim, deleted_post_id: int) -> None:
    """Reads stopped showing the reposts when their original went; this removes their rows."""
    while reposts := await services.database.rows(_SOME_REPOSTS, id=deleted_post_id):
        async with transaction(services) as tx:
            await lock_accounts(tx, [repost.author_id for repost in reposts])
            await remove_posts(tx, [repost.post_id for repost in reposts])
        await claim.progress()
    while await services.database.run(_ERASE_LIKES_OF_POST, id=deleted_post_id):
        await claim.progress()
    while await erase_some_bookmarks_of(services, deleted_post_id):
        await claim.progress()


async def erase_some_posts(tx: Transaction, deleted_account_id: int) -> bool:
    """False when none were left."""
    await lock_accounts(tx, [deleted_account_id])
    if post_ids := list((await tx.run(_SOME_POSTS, id=deleted_account_id)).scalars()):
        await remove_posts(tx, post_ids)
    return bool(post_ids)


async def erase_some_likes(tx: Transaction, deleted_account_id: int) -> bool:
    """False when none were left."""
    post_ids = list((await tx.run(_ERASE_LIKES_BY_ACCOUNT, id=deleted_account_id)).scalars())
    await lock_counts(tx, post_ids)
    await count_down(tx, "likes", post_ids)
    return bool(post_ids)
