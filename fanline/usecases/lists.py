"""Keeping lists. Each change sets a state, so repeating it changes nothing."""

from sqlalchemy import text

from fanline.base.errors import Forbidden, NotFound
from fanline.base.ids import global_list_id
from fanline.model.events import ListChanged
from fanline.model.lists import check_list_name
from fanline.stores.services import Services
from fanline.usecases.locks import lock_pair, lock_viewer
from fanline.usecases.transactions import Transaction, transaction

_ERASURE_BATCH = 200

_CREATE = text("""
    INSERT INTO lists (owner_id, name) VALUES (:owner, :name)
    RETURNING id, (SELECT count(*) FROM lists WHERE owner_id = :owner)
""")
_LOCK = text("SELECT FROM lists WHERE id = :list AND owner_id = :owner FOR UPDATE")
_RENAME = text("UPDATE lists SET name = :name WHERE id = :list")
_DELETE = text("""
    WITH members AS (DELETE FROM list_members WHERE list_id = :list),
         marker AS (DELETE FROM read_markers WHERE user_id = :owner AND feed = :feed)
    DELETE FROM lists WHERE id = :list
""")
_ADD = text("""
    INSERT INTO list_members VALUES (:list, :member) ON CONFLICT DO NOTHING
    RETURNING (SELECT count(*) FROM list_members WHERE list_id = :list)
""")
_REMOVE = text("DELETE FROM list_members WHERE list_id = ANY(:lists) AND user_id = :member")
_BUMP = text("""
    UPDATE lists SET version = version + 1
    WHERE id = ANY(ARRAY(SELECT id FROM lists WHERE id = ANY(:lists) ORDER BY id FOR UPDATE))
    RETURNING owner_id, id
""")
_ONE_OWNED = text("SELECT id FROM lists WHERE owner_id = :owner LIMIT 1")
_SOME_JOINED = text(f"SELECT list_id FROM list_members WHERE user_id = :id LIMIT {_ERASURE_BATCH}")


def no_such_list() -> NotFound:
    """Also for someone else's, so that the error does not reveal it."""
    return NotFound("There is no such list.")


async def create_list(services: Services, viewer_id: int, name: str) -> int:
    check_list_name(name)
    async with transaction(services) as tx:
        await lock_viewer(tx, viewer_id)
        list_id, count_before = await tx.first(_CREATE, owner=viewer_id, name=name)
        if count_before >= (cap := services.settings.list_cap):
            raise Forbidden(f"An account may have {cap} lists at most.")
        # Its id may be cached as missing.
        tx.emit(ListChanged(viewer_id, list_id))
    return int(list_id)


async def rename_list(services: Services, viewer_id: int, list_id: int, name: str) -> None:
    check_list_name(name)
    async with transaction(services) as tx:
        await _lock_list(tx, viewer_id, list_id)
        await tx.run(_RENAME, list=list_id, name=name)
        tx.emit(ListChanged(viewer_id, list_id))


async def delete_list(services: Services, viewer_id: int, list_id: int) -> None:
    async with transaction(services) as tx:
        await _lock_list(tx, viewer_id, list_id)
        await _delete(tx, viewer_id, list_id)


async def add_to_list(services: Services, viewer_id: int, list_id: int, member_id: int) -> None:
    async with transaction(services, viewer_id) as tx:
        await lock_pair(tx, viewer_id, member_id, share_target=True)
        await _lock_list(tx, viewer_id, list_id)
        count_before = await tx.value(_ADD, list=list_id, member=member_id)
        if count_before is not None:
            if count_before >= (cap := services.settings.list_member_cap):
                raise Forbidden(f"A list may have {cap} members at most.")
            await _bump_versions(tx, [list_id])


async def remove_from_list(
    services: Services, viewer_id: int, list_id: int, member_id: int
) -> None:
    async with transaction(services, viewer_id) as tx:
        await _lock_list(tx, viewer_id, list_id)
        if await tx.run(_REMOVE, lists=[list_id], member=member_id):
            await _bump_versions(tx, [list_id])


async def erase_some_lists(tx: Transaction, deleted_account_id: int) -> bool:
    """Its own, and its places in other people's. False when none were left."""
    if list_id := await tx.value(_ONE_OWNED, owner=deleted_account_id):
        await _bump_versions(tx, [list_id])
        await _delete(tx, deleted_account_id, list_id)
        return True
    if list_ids := await tx.values(_SOME_JOINED, id=deleted_account_id):
        await _bump_versions(tx, list_ids)
        await tx.run(_REMOVE, lists=list_ids, member=deleted_account_id)
    return bool(list_ids)


async def _lock_list(tx: Transaction, owner_id: int, list_id: int) -> None:
    if not await tx.run(_LOCK, list=list_id, owner=owner_id):
        raise no_such_list()


async def _delete(tx: Transaction, owner_id: int, list_id: int) -> None:
    await tx.run(_DELETE, list=list_id, owner=owner_id, feed=f"list:{global_list_id(list_id)}")
    tx.emit(ListChanged(owner_id, list_id))


async def _bump_versions(tx: Transaction, list_ids: list[int]) -> None:
    for owner_id, list_id in await tx.rows(_BUMP, lists=list_ids):
        tx.emit(ListChanged(owner_id, list_id))
