"""Likes. Both of these set a state, and return the original post's id."""

from sqlalchemy import text

from fanline.accounts.locks import lock_viewer
from fanline.outbox.changes import changing
from fanline.posts.counts import count_down, count_up
from fanline.posts.targets import find_original, require_visible, visible_original
from fanline.services import Services

_INSERT = text("INSERT INTO likes VALUES (:post, :viewer) ON CONFLICT DO NOTHING")
_DELETE = text("DELETE FROM likes WHERE post_id = :post AND user_id = :viewer")


async def like(services: Services, viewer_id: int, post_id: int) -> int:
    async with changing(services) as change:
        await lock_viewer(change, viewer_id)
        target = await visible_original(change, viewer_id, post_id, hold=True)
        if (await change.run(_INSERT, post=target.post_id, viewer=viewer_id)).rowcount:
            await count_up(change, "likes", target.post_id)
    return target.post_id


async def unlike(services: Services, viewer_id: int, post_id: int) -> int:
    """Takes the like back even from a post that is hidden by now, and only then says so."""
    async with changing(services) as change:
        target = await find_original(change, viewer_id, post_id)
        if target and (await change.run(_DELETE, post=target.post_id, viewer=viewer_id)).rowcount:
            await count_down(change, "likes", [target.post_id])
    return require_visible(target).post_id
