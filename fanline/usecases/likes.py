"""Likes. Both of these set a state, and return the original post's id."""

from sqlalchemy import text

from fanline.model.events import Liked, Unliked
from fanline.stores.services import Services
from fanline.usecases.locks import lock_viewer
from fanline.usecases.targets import find_original, require_visible, visible_original
from fanline.usecases.transactions import transaction

_INSERT = text("""
    WITH made AS (INSERT INTO likes VALUES (:post, :viewer) ON CONFLICT DO NOTHING RETURNING *)
    INSERT INTO like_changes SELECT post_id, 1 FROM made
""")
_DELETE = text("""
    WITH gone AS (DELETE FROM likes WHERE post_id = :post AND user_id = :viewer RETURNING post_id)
    INSERT INTO like_changes SELECT post_id, -1 FROM gone
""")


async def like(services: Services, viewer_id: int, post_id: int) -> int:
    async with transaction(services) as tx:
        await lock_viewer(tx, viewer_id)
        target = await visible_original(tx, viewer_id, post_id, hold=True)
        if await tx.run(_INSERT, post=target.post_id, viewer=viewer_id):
            tx.emit(Liked(viewer_id, target.author_id, target.post_id))
    return target.post_id


async def unlike(services: Services, viewer_id: int, post_id: int) -> int:
    """Takes the like back even from a post that is hidden by now, and only then says so."""
    async with transaction(services) as tx:
        target = await find_original(tx, viewer_id, post_id)
        if target and await tx.run(_DELETE, post=target.post_id, viewer=viewer_id):
            tx.emit(Unliked(viewer_id, target.author_id, target.post_id))
    return require_visible(target).post_id
