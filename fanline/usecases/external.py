"""Accounts that the application's backend manages with the service key."""

from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from fanline.base.validation import check_identifier
from fanline.model import account_rules
from fanline.model.events import AccountChanged
from fanline.stores.services import Services
from fanline.usecases.accounts import ProfileChanges, create_account, handle_taken, save_profile
from fanline.usecases.locks import lock_account
from fanline.usecases.transactions import transaction

_TAKE_TURNS = text(
    "SELECT pg_advisory_xact_lock(hashtextextended(:external_id, hashtext(current_schema())))"
)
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
    account_rules.check_handle(handle)
    async with transaction(services) as tx:
        await tx.run(_TAKE_TURNS, external_id=external_id)
        account_id: int = (
            (await tx.run(_BY_EXTERNAL_ID, external_id=external_id)).scalar()
            or (await tx.run(_UNCLAIMED, handle=handle)).scalar()
            or await create_account(tx, handle)
        )
        before = await lock_account(tx, account_id)
        try:
            await tx.run(_NAME, id=account_id, handle=handle, external_id=external_id)
        except IntegrityError:
            raise handle_taken(handle) from None
        await save_profile(tx, account_id, changes)
        tx.emit(AccountChanged(account_id, handles=(before.handle, handle.lower())))
    return account_id


async def find_by_external_id(services: Services, external_id: str) -> int | None:
    check_identifier("externalId", external_id)
    rows = await services.database.rows(_BY_EXTERNAL_ID, external_id=external_id)
    return rows[0].id if rows else None


async def set_suspended(services: Services, account_id: int, suspended: bool) -> None:
    async with transaction(services, account_id) as tx:
        if (await lock_account(tx, account_id)).is_suspended != suspended:
            await tx.run(_SUSPEND, id=account_id, suspended=suspended)
            tx.emit(AccountChanged(account_id, visibility_changed=True))
