"""Deleting posts, and afterwards the likes and reposts that pointed at them."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import text

from fanline.base.errors import Forbidden
from fanline.model.events import PostDeleted, ReactionErasureDue, Recounted
from fanline.stores.batches import Claim
from fanline.stores.cache import keys
from fanline.stores.cache.client import CacheUnavailable
from fanline.stores.services import Services
from fanline.usecases.alterations import DESCRIBE, alteration
from fanline.usecases.counts import count_down, lock_counts
from fanline.usecases.locks import lock_accounts
from fanline.usecases.targets import no_such_post, visible_original
from fanline.usecases.transactions import Transaction, transaction

_BATCH = 200

_AUTHOR = text("SELECT author_id FROM posts WHERE id = :id")
_DELETE = text(f"""
    WITH post AS (
        DELETE FROM posts WHERE id = ANY(:ids) RETURNING *
    ), unindexed AS (
        DELETE FROM post_index USING post
        WHERE (post_index.author_id, post_index.id) = (post.author_id, post.id)
    ), ungrouped AS (
        DELETE FROM group_posts USING post
        WHERE (group_posts.author_id, post_id) = (post.author_id, post.id)
    ), unthreaded AS (
        UPDATE replies SET author_id = NULL WHERE post_id = ANY(:ids)
    ), untagged AS (
        DELETE FROM post_tags USING post
        WHERE (post_tags.author_id, post_id) = (post.author_id, post.id)
    ), unreposted AS (
        DELETE FROM reposts USING post
        WHERE (original_id, reposts.author_id) = (post.repost_of_id, post.author_id)
    ), forgotten AS (
        UPDATE idempotency_keys AS used SET fingerprint = NULL FROM post
        WHERE (used.author_id, key, post_id) = (post.author_id, post.idempotency_key, post.id)
    ), counted AS (
        UPDATE users SET post_count = post_count - lost.posts
        FROM (SELECT author_id, count(*) AS posts FROM post WHERE group_id ISNULL GROUP BY 1) lost
        WHERE users.id = lost.author_id
    )
    SELECT {DESCRIBE} FROM post
""")
_DROP_COUNTS = text("""
    WITH dropped AS (DELETE FROM reaction_counts WHERE post_id = ANY(:ids) RETURNING *)
    SELECT id FROM unnest(CAST(:ids AS bigint[])) AS id
    WHERE id IN (SELECT post_id FROM dropped WHERE reposts > 0)
       OR (SELECT true FROM likes WHERE post_id = id LIMIT 1)
       OR (SELECT true FROM bookmarks WHERE post_id = id LIMIT 1)
       OR (SELECT true FROM reports WHERE post_id = id LIMIT 1)
""")
_SOME_REPOSTS = text(
    f"SELECT post_id, author_id FROM reposts WHERE original_id = :id LIMIT {_BATCH}"
)
_ERASE_REACTIONS = [
    text(f"""
        DELETE FROM {table} WHERE post_id = :id
        AND ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE post_id = :id LIMIT 5000))
    """)
    for table in ("likes", "bookmarks", "reports")
]
_SOME_POSTS = text(f"""
    (SELECT id FROM post_index WHERE author_id = :id ORDER BY id DESC LIMIT {_BATCH})
    UNION ALL
    (SELECT post_id FROM group_posts WHERE author_id = :id ORDER BY post_id DESC LIMIT {_BATCH})
""")
_ERASE_LIKES_BY_ACCOUNT = text(f"""
    WITH gone AS (
        DELETE FROM likes WHERE user_id = :id
        AND post_id = ANY(ARRAY(SELECT post_id FROM likes WHERE user_id = :id LIMIT {_BATCH}))
        RETURNING post_id
    ) INSERT INTO like_changes SELECT post_id, -1 FROM gone RETURNING post_id
""")


async def delete_post(services: Services, viewer_id: int | None, post_id: int) -> None:
    """With no viewer, this is the service key, which may delete any post."""
    async with transaction(services) as tx:
        author_id = await tx.value(_AUTHOR, id=post_id)
        if author_id is not None:
            if viewer_id is not None and viewer_id != author_id:
                await visible_original(tx, viewer_id, post_id)
                raise Forbidden("Only its author may delete a post.")
            await lock_accounts(tx, [author_id])
            await remove_posts(tx, [post_id], viewer_id)
    if not tx.events:
        # This may be the retry of a deletion that died before it reached the cache.
        with suppress(CacheUnavailable):
            await services.cache.delete([keys.post(post_id)])
        raise no_such_post()


async def remove_posts(
    tx: Transaction, post_ids: Sequence[int], actor_id: int | None = None
) -> None:
    """Their authors must be locked already."""
    gone = {post.id: post for post in await tx.rows(_DELETE, ids=post_ids)}
    parents = [post.reply_to_id for post in gone.values() if post.reply_to_id]
    originals = [post.repost_of_id for post in gone.values() if post.repost_of_id]
    await lock_counts(tx, [*gone, *parents, *originals])
    await count_down(tx, "replies", parents)
    await count_down(tx, "reposts", originals)
    tx.events += [alteration(PostDeleted, post, actor_id=actor_id) for post in gone.values()]
    for (post_id,) in await tx.rows(_DROP_COUNTS, ids=list(gone)):
        tx.emit(ReactionErasureDue(gone[post_id].author_id, post_id))


async def erase_some_reposts(tx: Transaction, deleted_post_id: int) -> bool:
    """Reads stopped showing them when their original went. False when no rows were left."""
    if reposts := await tx.rows(_SOME_REPOSTS, id=deleted_post_id):
        await lock_accounts(tx, [repost.author_id for repost in reposts])
        await remove_posts(tx, [repost.post_id for repost in reposts])
    return bool(reposts)


async def erase_reactions(services: Services, claim: Claim, deleted_post_id: int) -> None:
    """Its likes, bookmarks and reports."""
    for erase_some in _ERASE_REACTIONS:
        while await services.database.run(erase_some, id=deleted_post_id):
            await claim.progress()


async def erase_some_posts(tx: Transaction, deleted_account_id: int) -> bool:
    """False when none were left."""
    await lock_accounts(tx, [deleted_account_id])
    if post_ids := await tx.values(_SOME_POSTS, id=deleted_account_id):
        await remove_posts(tx, post_ids)
    return bool(post_ids)


async def erase_some_likes(tx: Transaction, deleted_account_id: int) -> bool:
    """False when none were left."""
    post_ids = await tx.values(_ERASE_LIKES_BY_ACCOUNT, id=deleted_account_id)
    if post_ids:
        tx.emit(Recounted(deleted_account_id, tuple(post_ids)))
    return bool(post_ids)
