"""Accounts that the application's backend manages with the service key."""

import secrets
from contextlib import suppress

from asyncpg import UniqueViolationError
from msgspec.structs import replace
from sqlalchemy import text

from fanline.base.errors import NotFound
from fanline.base.validation import check_identifier
from fanline.model import account_rules
from fanline.model.accounts import ACCOUNTS, AccountRecord
from fanline.model.events import UserUpdated
from fanline.stores.cache import keys
from fanline.stores.cache.client import CacheUnavailable
from fanline.stores.cache.records import RecordCache
from fanline.stores.postgres.database import Database
from fanline.stores.services import Services
from fanline.usecases.accounts import (
    ProfileChanges,
    create_account,
    handle_taken,
    profile_updated,
    save_profile,
)
from fanline.usecases.locks import lock_account
from fanline.usecases.transactions import transaction

_TAKE_TURNS = text(
    "SELECT pg_advisory_xact_lock(hashtextextended(:external_id, hashtext(current_schema())))"
)
_BY_EXTERNAL_IDS = text("SELECT external_id, id FROM users WHERE external_id = ANY(:ids)")
_BY_EXTERNAL_ID = text("SELECT id FROM users WHERE external_id = :external_id")
# Importing follows or posts makes such accounts, and nobody can sign in to them.
_UNCLAIMED = text("""
    SELECT id FROM users
    WHERE lower(handle) = lower(:handle) AND external_id IS NULL AND password_hash IS NULL
    FOR UPDATE
""")
_SUSPEND = text("UPDATE users SET is_suspended = :suspended WHERE id = :id")


async def _select_ids(database: Database, external_ids: list[str]) -> dict[str, int]:
    return dict(await database.rows(_BY_EXTERNAL_IDS, ids=external_ids))


_LIKELY_IDS = RecordCache(int, keys.external_user, _select_ids)
"""No write updates it, since events hold no external ids. The account's record decides."""


async def find_by_external_id(services: Services, external_id: str) -> AccountRecord | None:
    """Includes suspended accounts."""
    check_identifier("externalId", external_id)
    now = services.cache.reads
    if likely_id := await _LIKELY_IDS.get_one(services, external_id):
        account = await ACCOUNTS.get_one(services, likely_id, as_of=now)
        if account and account.external_id == external_id:
            return account
    rows = await services.database.rows(_BY_EXTERNAL_ID, external_id=external_id)
    if not rows:
        return None
    with suppress(CacheUnavailable):
        await services.cache.delete([keys.external_user(external_id)])
    return await ACCOUNTS.get_one(services, rows[0].id)


async def get_by_external_id(services: Services, external_id: str) -> AccountRecord:
    if account := await find_by_external_id(services, external_id):
        return account
    raise NotFound("No account has this external id. Make one with `upsertUser`.")


async def upsert_user(
    services: Services, external_id: str, handle: str | None, changes: ProfileChanges
) -> int:
    """Without a handle, an account keeps the one it has, and a new one gets one made up."""
    check_identifier("externalId", external_id)
    if handle is not None:
        account_rules.check_handle(handle)
    async with transaction(services) as tx:
        await tx.run(_TAKE_TURNS, external_id=external_id)
        account_id: int = (
            await tx.value(_BY_EXTERNAL_ID, external_id=external_id)
            or (handle and await tx.value(_UNCLAIMED, handle=handle))
            or await create_account(tx, handle or _made_up_handle(), by_service=True)
        )
        before, is_new = await lock_account(tx, account_id), bool(tx.events)
        tx.account_id = account_id
        names = {"external_id": external_id} | ({"handle": handle} if handle else {})
        try:
            has_changed = await save_profile(tx, account_id, changes, **names)
        except UniqueViolationError:
            raise handle_taken(handle or before.handle) from None
        # A backend may send the same user at every sign-in, and should not hear of each.
        if has_changed and not is_new:
            handles = tuple(
                keys.hash_handle(each.lower()) for each in (before.handle, handle) if each
            )
            tx.emit(
                replace(profile_updated(before, changes), handle_hashes=handles, by_service=True)
            )
    return account_id


def _made_up_handle() -> str:
    # Random, because a handle is public and an external id is not. 60 bits do not clash.
    return "user_" + "".join(secrets.choice("abcdefghijkmnpqrstuvwxyz23456789") for _ in range(12))


async def set_suspended(services: Services, account_id: int, suspended: bool) -> None:
    async with transaction(services, account_id) as tx:
        if (await lock_account(tx, account_id)).is_suspended != suspended:
            await tx.run(_SUSPEND, id=account_id, suspended=suspended)
            tx.emit(UserUpdated(account_id, visibility_changed=True, by_service=True))
