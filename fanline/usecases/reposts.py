"""Reposts. Both of these set a state, and return the ids of the original and of the repost."""

from sqlalchemy import text

from fanline.base.errors import Forbidden
from fanline.base.ids import REPOST_BIT
from fanline.model.events import PostCreated
from fanline.model.topics import topics_of_post
from fanline.stores.services import Services
from fanline.usecases.counts import count_up
from fanline.usecases.locks import lock_viewer
from fanline.usecases.post_deletion import remove_posts
from fanline.usecases.posting import ensure_current_partitions
from fanline.usecases.targets import Target, find_original, require_visible, visible_original
from fanline.usecases.transactions import Transaction, transaction

_EXISTING = text(
    "SELECT post_id FROM reposts WHERE original_id = :original AND author_id = :viewer"
)
_INSERT = text("""
    WITH post AS (
        INSERT INTO posts (id, author_id, text, repost_of_id)
        VALUES (id_after(next_post_id(true), :original), :viewer, '', :original) RETURNING id
    ), indexed AS (
        INSERT INTO post_index SELECT :viewer, id FROM post
    ), counted AS (
        UPDATE users SET post_count = post_count + 1 WHERE id = :viewer
    )
    INSERT INTO reposts SELECT :original, :viewer, id, :original_author FROM post RETURNING post_id
""")
_ORIGINAL_OF_UNDONE = text("""
    SELECT CAST(body -> 'repost_of_id' AS bigint) FROM (
        SELECT account_id, body FROM pending_events UNION ALL SELECT account_id, body FROM events
    ) AS event
    WHERE account_id = :viewer AND CAST(body -> 'post_id' AS bigint) = :repost
    LIMIT 1
""")


async def repost(services: Services, viewer_id: int, post_id: int) -> tuple[int, int]:
    await ensure_current_partitions(services)
    async with transaction(services, viewer_id) as tx:
        await lock_viewer(tx, viewer_id)
        target = await visible_original(tx, viewer_id, post_id, hold=True)
        repost_id = await _existing(tx, viewer_id, target)
        return target.post_id, repost_id or await _insert(tx, viewer_id, target)


async def undo_repost(services: Services, viewer_id: int, post_id: int) -> tuple[int, int | None]:
    """Takes the repost back even if the original is hidden by now, and only then says so."""
    async with transaction(services, viewer_id) as tx:
        await lock_viewer(tx, viewer_id)
        target = await find_original(tx, viewer_id, post_id)
        if target is None and post_id & REPOST_BIT:
            # A repeated call names a repost that is gone; its event still names the original.
            original_id = await tx.value(_ORIGINAL_OF_UNDONE, viewer=viewer_id, repost=post_id)
            if original_id:
                target = await find_original(tx, viewer_id, original_id)
        repost_id = await _existing(tx, viewer_id, target) if target else None
        if repost_id:
            await remove_posts(tx, [repost_id], viewer_id)
    return require_visible(target).post_id, repost_id


async def _existing(tx: Transaction, viewer_id: int, target: Target) -> int | None:
    repost_id: int | None = await tx.value(_EXISTING, original=target.post_id, viewer=viewer_id)
    return repost_id


async def _insert(tx: Transaction, viewer_id: int, target: Target) -> int:
    if target.group_id:
        raise Forbidden("A group's posts cannot be reposted.")
    if target.is_protected:
        raise Forbidden("A protected account's posts cannot be reposted.")
    if target.is_hidden:
        raise Forbidden("A hidden post cannot be reposted.")
    # Counting first takes a lock under which one post's reposts commit in the order of their ids.
    await count_up(tx, "reposts", target.post_id)
    repost_id: int = await tx.value(
        _INSERT, viewer=viewer_id, original=target.post_id, original_author=target.author_id
    )
    topics = topics_of_post(viewer_id, is_repost=True)
    tx.emit(
        PostCreated(
            viewer_id, repost_id, topics, target.post_id, repost_of_author_id=target.author_id
        )
    )
    return repost_id
