"""Accounts that the application's backend manages with the service key."""

from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from fanline.accounts import rules
from fanline.accounts.locks import lock_account
from fanline.accounts.profiles import ProfileChanges, create_account, handle_taken, save_profile
from fanline.outbox.changes import changing
from fanline.outbox.events import AccountChanged
from fanline.services import Services
from fanline.validation import check_identifier

_TAKE_TURNS = text("SELECT pg_advisory_xact_lock(hashtextextended(:external_id, 0))")
_BY_EXTERNAL_ID = text("SELECT id FROM users WHERE external_id = :external_id")
# Importing follows or posts makes such accounts, and nobody can sign in to them.
_UNCLAIMED = text("""
    SELECT id FROM users
    WHERE lower(handle) = lower(:handle) AND external_id IS NULL AND password_hash IS NULL
    FOR UPDATE
""")
_NAME = text("UPDATE users SET handle = :handle, external_id = :external_id WHERE id = :id")
_SUSPEND = text("UPDATE users SET is_suspended = :suspended WHERE id = :id")


async def upsert_user(
    services: Services, external_id: str, handle: str, changes: ProfileChanges
) -> int:
    check_identifier("externalId", external_id)
    rules.check_handle(handle)
    async with changing(services) as change:
        await change.run(_TAKE_TURNS, external_id=external_id)
        account_id: int = (
            (await change.run(_BY_EXTERNAL_ID, external_id=external_id)).scalar()
            or (await change.run(_UNCLAIMED, handle=handle)).scalar()
            or await create_account(change, handle)
        )
        before = await lock_account(change, account_id)
        try:
            await change.run(_NAME, id=account_id, handle=handle, external_id=external_id)
        except IntegrityError:
            raise handle_taken(handle) from None
        await save_profile(change, account_id, changes)
        change.emit(AccountChanged(account_id, handles=(before.handle, handle.lower())))
    return account_id


async def find_by_external_id(services: Services, external_id: str) -> int | None:
    check_identifier("externalId", external_id)
    rows = await services.database.rows(_BY_EXTERNAL_ID, external_id=external_id)
    return rows[0].id if rows else None


async def set_suspended(services: Services, account_id: int, suspended: bool) -> None:
    async with changing(services, account_id) as change:
        if (await lock_account(change, account_id)).is_suspended != suspended:
            await change.run(_SUSPEND, id=account_id, suspended=suspended)
            change.emit(AccountChanged(account_id, visibility_changed=True))
