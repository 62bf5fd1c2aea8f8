"""Mutes and blocks. Each of these sets a state, so repeating it changes nothing."""

from typing import Literal

from sqlalchemy import text

from fanline.accounts.locks import lock_pair
from fanline.errors import Forbidden
from fanline.graph.follows import refuse_self, stop_following
from fanline.graph.versions import bump_versions
from fanline.outbox.changes import Change, changing
from fanline.services import Services

MAX_SHIELDS = 50_000
"""Of each kind. They are read with every page of the account's timeline."""

Table = Literal["mutes", "blocks"]


async def mute(services: Services, viewer_id: int, target_id: int) -> None:
    async with changing(services, viewer_id) as change:
        if await _raise_shield(change, "mutes", viewer_id, target_id):
            await bump_versions(change, viewer_id, [viewer_id])


async def unmute(services: Services, viewer_id: int, target_id: int) -> None:
    async with changing(services, viewer_id) as change:
        if await _lower_shield(change, "mutes", viewer_id, target_id):
            await bump_versions(change, viewer_id, [viewer_id])


async def block(services: Services, viewer_id: int, target_id: int) -> None:
    async with changing(services, viewer_id) as change:
        if await _raise_shield(change, "blocks", viewer_id, target_id):
            await stop_following(services, change, viewer_id, target_id)
            await stop_following(services, change, target_id, viewer_id)
            await bump_versions(change, viewer_id, [viewer_id, target_id])


async def unblock(services: Services, viewer_id: int, target_id: int) -> None:
    async with changing(services, viewer_id) as change:
        if await _lower_shield(change, "blocks", viewer_id, target_id):
            await bump_versions(change, viewer_id, [viewer_id, target_id])


async def _raise_shield(change: Change, table: Table, viewer_id: int, target_id: int) -> bool:
    refuse_self(viewer_id, target_id)
    await lock_pair(change, viewer_id, target_id)
    insert = text(f"""
        INSERT INTO {table} VALUES (:viewer, :target) ON CONFLICT DO NOTHING
        RETURNING (SELECT count(*) FROM {table} WHERE user_id = :viewer)
    """)
    count_before = (await change.run(insert, viewer=viewer_id, target=target_id)).scalar()
    if count_before is not None and count_before >= MAX_SHIELDS:
        raise Forbidden(f"An account may have {MAX_SHIELDS} {table} at most.")
    return count_before is not None


async def _lower_shield(change: Change, table: Table, viewer_id: int, target_id: int) -> bool:
    await lock_pair(change, viewer_id, target_id)
    delete = text(f"DELETE FROM {table} WHERE user_id = :viewer AND target_id = :target")
    return bool((await change.run(delete, viewer=viewer_id, target=target_id)).rowcount)
