"""Mutes and blocks. Each of these sets a state, so repeating it changes nothing."""

from typing import Literal

from sqlalchemy import text

from fanline.base.errors import Forbidden
from fanline.model.events import Blocked, Unblocked
from fanline.stores.services import Services
from fanline.usecases.follows import refuse_self, stop_following
from fanline.usecases.locks import bump_versions, lock_pair
from fanline.usecases.transactions import Transaction, transaction

MAX_MUTES_OR_BLOCKS = 50_000
"""Of each kind. They are read with every page of the account's timeline."""

Table = Literal["mutes", "blocks"]


async def mute(services: Services, viewer_id: int, target_id: int) -> None:
    async with transaction(services, viewer_id) as tx:
        if await _add(tx, "mutes", viewer_id, target_id):
            await bump_versions(tx, viewer_id, [viewer_id], filters=True)


async def unmute(services: Services, viewer_id: int, target_id: int) -> None:
    async with transaction(services, viewer_id) as tx:
        if await _remove(tx, "mutes", viewer_id, target_id):
            await bump_versions(tx, viewer_id, [viewer_id], filters=True)


async def block(services: Services, viewer_id: int, target_id: int) -> None:
    async with transaction(services, viewer_id) as tx:
        if await _add(tx, "blocks", viewer_id, target_id):
            tx.emit(Blocked(viewer_id, target_id))
            await stop_following(tx, viewer_id, target_id)
            await stop_following(tx, target_id, viewer_id)
            await bump_versions(tx, viewer_id, [viewer_id, target_id], filters=True)


async def unblock(services: Services, viewer_id: int, target_id: int) -> None:
    async with transaction(services, viewer_id) as tx:
        if await _remove(tx, "blocks", viewer_id, target_id):
            tx.emit(Unblocked(viewer_id, target_id))
            await bump_versions(tx, viewer_id, [viewer_id, target_id], filters=True)


async def _add(tx: Transaction, table: Table, viewer_id: int, target_id: int) -> bool:
    refuse_self(viewer_id, target_id)
    await lock_pair(
        tx, viewer_id, target_id, even_suspended=table == "blocks", share_target=table == "mutes"
    )
    insert = text(f"""
        INSERT INTO {table} VALUES (:viewer, :target) ON CONFLICT DO NOTHING
        RETURNING (SELECT count(*) FROM {table} WHERE user_id = :viewer)
    """)
    count_before = await tx.value(insert, viewer=viewer_id, target=target_id)
    if count_before is not None and count_before >= MAX_MUTES_OR_BLOCKS:
        raise Forbidden(f"An account may have {MAX_MUTES_OR_BLOCKS} {table} at most.")
    return count_before is not None


async def _remove(tx: Transaction, table: Table, viewer_id: int, target_id: int) -> bool:
    await lock_pair(tx, viewer_id, target_id, even_suspended=True, share_target=table == "mutes")
    delete = text(f"DELETE FROM {table} WHERE user_id = :viewer AND target_id = :target")
    return bool(await tx.run(delete, viewer=viewer_id, target=target_id))
