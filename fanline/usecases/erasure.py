"""Deleting an account: one row hides everything at once, and a worker erases the rest."""

from collections.abc import Awaitable, Callable

from sqlalchemy import text

from fanline.model.events import AccountChanged, AccountErasureDue
from fanline.stores.event_log import Claim
from fanline.stores.services import Services
from fanline.usecases.graph_erasure import erase_some_relationships
from fanline.usecases.locks import lock_accounts, no_such_account
from fanline.usecases.post_deletion import erase_some_likes, erase_some_posts
from fanline.usecases.transactions import Transaction, transaction

_EMPTY_ACCOUNT = text("""
    UPDATE users
    SET deleted_at = now(), handle = NULL, external_id = NULL, password_hash = NULL,
        display_name = NULL, bio = '', avatar_url = NULL, metadata_json = NULL
    WHERE id = :id
""")
_ERASE_LEFTOVERS = text("""
    WITH sessions AS (DELETE FROM sessions WHERE user_id = :id),
         keys AS (DELETE FROM idempotency_keys WHERE author_id = :id)
    UPDATE users SET follower_count = 0, following_count = 0 WHERE id = :id
""")

_STEPS: tuple[Callable[[Transaction, int], Awaitable[bool]], ...] = (
    erase_some_posts,
    erase_some_likes,
    erase_some_relationships,
)


async def delete_account(services: Services, account_id: int) -> None:
    async with transaction(services, account_id) as tx:
        if account := (await lock_accounts(tx, [account_id])).get(account_id):
            await tx.run(_EMPTY_ACCOUNT, id=account_id)
            tx.emit(AccountChanged(account_id, (account.handle,), visibility_changed=True))
            tx.emit(AccountErasureDue(account_id))
    if account is None:
        raise no_such_account()


async def erase_account(services: Services, claim: Claim, account_id: int) -> None:
    """Each batch is a transaction of its own, so that nobody waits long for a lock."""
    for erase_some in _STEPS:
        found_some = True
        while found_some:
            async with transaction(services) as tx:
                found_some = await erase_some(tx, account_id)
            await claim.progress()
    await services.database.run(_ERASE_LEFTOVERS, id=account_id)
