"""Deleting an account: one row hides everything at once, and a worker erases the rest."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from sqlalchemy import text

from fanline.model.events import AccountErasureDue, GroupErasureDue, ReactionErasureDue, UserDeleted
from fanline.stores.batches import Claim
from fanline.stores.cache.keys import hash_handle
from fanline.stores.postgres.lock_waits import retrying_locks
from fanline.stores.services import Services
from fanline.usecases.bookmarks import erase_some_bookmarks
from fanline.usecases.consumers import Batch, Consumer, wait_for_timelines
from fanline.usecases.group_erasure import (
    erase_a_membership,
    erase_some_group_posts,
    erase_some_members,
)
from fanline.usecases.lists import erase_some_lists
from fanline.usecases.locks import bump_versions, lock_accounts, lock_exclusively, no_such_account
from fanline.usecases.moderation import erase_reports
from fanline.usecases.notifying import erase_some_notifications
from fanline.usecases.post_deletion import (
    erase_reactions,
    erase_some_likes,
    erase_some_posts,
    erase_some_reposts,
)
from fanline.usecases.transactions import Transaction, transaction

_BATCH = 500

_Step = Callable[[Transaction, int], Awaitable[bool]]

_EMPTY_ACCOUNT = text("""
    WITH remembered AS (
        INSERT INTO deleted_external_ids SELECT id, external_id FROM users
        WHERE id = :id AND external_id NOTNULL
    )
    UPDATE users
    SET deleted_at = now(), handle = NULL, external_id = NULL, password_hash = NULL,
        display_name = NULL, bio = '', avatar_url = NULL, metadata_json = NULL
    WHERE id = :id
""")
_ERASE_LEFTOVERS = text("""
    WITH sessions AS (DELETE FROM sessions WHERE user_id = :id),
         keys AS (DELETE FROM idempotency_keys WHERE author_id = :id),
         tags AS (DELETE FROM followed_tags WHERE user_id = :id),
         markers AS (DELETE FROM read_markers WHERE user_id = :id)
    UPDATE users SET follower_count = 0, following_count = 0 WHERE id = :id
""")


class _Edges(NamedTuple):
    table: str
    deleted_side: str
    other_side: str
    others_count: str | None = None
    shapes_others_timeline: bool = False


_EDGES = (
    _Edges("follows", "follower_id", "followee_id", "follower_count"),
    # These two decide whether a reply to the deleted account shows.
    _Edges("follows", "followee_id", "follower_id", "following_count", True),
    _Edges("mutes", "target_id", "user_id", None, True),
    _Edges("mutes", "user_id", "target_id"),
    _Edges("blocks", "user_id", "target_id", None, True),
    _Edges("blocks", "target_id", "user_id", None, True),
    _Edges("follow_requests", "follower_id", "followee_id"),
    _Edges("follow_requests", "followee_id", "follower_id"),
)


async def delete_account(services: Services, account_id: int, *, by_service: bool = False) -> None:
    async with transaction(services, account_id) as tx:
        if account := await lock_exclusively(tx, account_id):
            await tx.run(_EMPTY_ACCOUNT, id=account_id)
            tx.emit(
                UserDeleted(
                    account_id,
                    (hash_handle(account.handle),),
                    visibility_changed=True,
                    by_service=by_service,
                )
            )
            tx.emit(AccountErasureDue(account_id))
    if account is None:
        raise no_such_account()


async def _erase(services: Services, batch: Batch) -> None:
    for event in batch.events.values():
        if isinstance(event, ReactionErasureDue):
            await _exhaust(services, batch.claim, event.post_id, erase_some_reposts)
            await erase_reactions(services, batch.claim, event.post_id)
        elif isinstance(event, GroupErasureDue):
            steps = (erase_some_members, erase_some_group_posts)
            await _exhaust(services, batch.claim, event.group_id, *steps)
        else:
            await _erase_account(services, batch.claim, event.account_id)


ERASURE = Consumer(
    "upkeep",
    (AccountErasureDue, GroupErasureDue, ReactionErasureDue),
    _erase,
    batch_size=1,
    lanes=2,
)


async def _erase_account(services: Services, claim: Claim, account_id: int) -> None:
    steps = (
        erase_some_posts,
        erase_some_likes,
        erase_some_bookmarks,
        _erase_some_relationships,
        erase_some_lists,
        erase_a_membership,
        erase_some_notifications,
    )
    await _exhaust(services, claim, account_id, *steps)
    await erase_reports(services, account_id)
    await services.database.run(_ERASE_LEFTOVERS, id=account_id)


async def _exhaust(services: Services, claim: Claim, deleted_id: int, *steps: _Step) -> None:
    """Each batch is a transaction of its own, so that nobody waits long for a lock."""

    async def erase_batch(erase_some: _Step) -> bool:
        async with transaction(services) as tx:
            return await erase_some(tx, deleted_id)

    for step in steps:
        # It gives way to any lock, since it would hold the other rows while it waited.
        while await retrying_locks(partial(erase_batch, step), seconds=1):
            await wait_for_timelines(services)
            await claim.progress()


async def _erase_some_relationships(tx: Transaction, account_id: int) -> bool:
    """Mends everyone else's counts too. False when none were left."""
    for edges in _EDGES:
        own_rows = f"{edges.table} WHERE {edges.deleted_side} = :id"
        select = text(f"SELECT {edges.other_side} FROM {own_rows} LIMIT {_BATCH}")
        if others := await tx.values(select, id=account_id):
            await lock_accounts(tx, others)
            delete = text(f"""
                DELETE FROM {own_rows} AND {edges.other_side} = ANY(:others)
                RETURNING {edges.other_side}
            """)
            erased = await tx.values(delete, id=account_id, others=others)
            if count := edges.others_count:
                mend = text(f"UPDATE users SET {count} = {count} - 1 WHERE id = ANY(:ids)")
                await tx.run(mend, ids=erased)
            if edges.shapes_others_timeline:
                await bump_versions(tx, account_id, erased, filters=edges.table != "follows")
            return True
    return False
