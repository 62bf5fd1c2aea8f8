"""Bookmarks. Making and removing one set a state, and return the original post's id."""

from sqlalchemy import text

from fanline.model.events import Bookmarked, Unbookmarked
from fanline.stores.services import Services
from fanline.usecases.locks import lock_viewer
from fanline.usecases.targets import find_original, require_visible, visible_original
from fanline.usecases.transactions import Transaction, transaction

_INSERT = text("INSERT INTO bookmarks VALUES (:viewer, :post) ON CONFLICT DO NOTHING")
_DELETE = text("DELETE FROM bookmarks WHERE user_id = :viewer AND post_id = :post")
_ERASE_SOME = text("""
    DELETE FROM bookmarks
    WHERE ctid = ANY(ARRAY(SELECT ctid FROM bookmarks WHERE user_id = :id LIMIT 5000))
""")


async def bookmark(services: Services, viewer_id: int, post_id: int) -> int:
    async with transaction(services, viewer_id) as tx:
        await lock_viewer(tx, viewer_id)
        target = await visible_original(tx, viewer_id, post_id, hold=True)
        if await tx.run(_INSERT, viewer=viewer_id, post=target.post_id):
            tx.emit(Bookmarked(viewer_id, target.post_id))
    return target.post_id


async def unbookmark(services: Services, viewer_id: int, post_id: int) -> int:
    """Removes the bookmark even of a post that is hidden by now, and only then says so."""
    async with transaction(services, viewer_id) as tx:
        target = await find_original(tx, viewer_id, post_id)
        if target and await tx.run(_DELETE, viewer=viewer_id, post=target.post_id):
            tx.emit(Unbookmarked(viewer_id, target.post_id))
    return require_visible(target).post_id


async def erase_some_bookmarks(tx: Transaction, deleted_account_id: int) -> bool:
    """False when none were left."""
    return bool(await tx.run(_ERASE_SOME, id=deleted_account_id))
