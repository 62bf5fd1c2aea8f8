"""Accounts with a password: signing up, signing in and changing it."""

from sqlalchemy import text

from fanline.base.errors import BadUserInput, Forbidden, Unauthenticated
from fanline.base.scopes import Scopes
from fanline.base.validation import check_storable
from fanline.model import account_rules
from fanline.stores.services import Services
from fanline.usecases.accounts import create_account, save_profile
from fanline.usecases.passwords import hash_password, password_matches
from fanline.usecases.sessions import NewSession, issue_token, revoke_all
from fanline.usecases.transactions import transaction

_BY_HANDLE = text("""
    SELECT id, password_hash, session_epoch, is_suspended FROM users WHERE lower(handle) = :handle
""")
_PASSWORD = text("SELECT password_hash FROM users WHERE id = :id")
_REPLACE_PASSWORD = text("""
    UPDATE users SET password_hash = :new WHERE id = :id AND password_hash = :old
""")


async def sign_up(
    services: Services, handle: str, password: str, display_name: str | None = None
) -> NewSession:
    settings = services.settings
    if not settings.sign_up:
        raise Forbidden("Signing up is closed.")
    account_rules.check_handle(handle)
    account_rules.check_password("password", password)
    account_rules.check_display_name(display_name or "")
    password_hash = await hash_password(settings, password)
    async with transaction(services) as tx:
        account_id = await create_account(tx, handle, password_hash)
        if display_name:
            await save_profile(tx, account_id, {"display_name": display_name})
        return await issue_token(tx, account_id, 0, settings.session_ttl_seconds)


async def sign_in(services: Services, handle: str, password: str) -> NewSession:
    settings = services.settings
    check_storable("password", password, account_rules.MAX_PASSWORD_LENGTH)
    rows = await services.database.rows(_BY_HANDLE, handle=account_rules.lookup_handle(handle))
    if not await password_matches(settings, rows[0].password_hash if rows else None, password):
        raise Unauthenticated("The handle or the password is wrong.")
    account = rows[0]
    if account.is_suspended:
        raise Forbidden("This account is suspended.")
    async with transaction(services) as tx:
        # The epoch is the one read with the hash, so a password changed since then wins.
        return await issue_token(
            tx, account.id, account.session_epoch, settings.session_ttl_seconds
        )


async def change_password(
    services: Services, account_id: int, current: str, new: str, scopes: Scopes = None
) -> NewSession:
    """The new session gets the caller's `scopes`, and so may do no more than the old one."""
    settings = services.settings
    check_storable("currentPassword", current, account_rules.MAX_PASSWORD_LENGTH)
    account_rules.check_password("newPassword", new)
    wrong = BadUserInput("currentPassword", "The current password is wrong.")
    [(old_hash,)] = await services.database.rows(_PASSWORD, id=account_id)
    if not await password_matches(settings, old_hash, current):
        raise wrong
    new_hash = await hash_password(settings, new)
    async with transaction(services) as tx:
        replaced = await tx.run(_REPLACE_PASSWORD, id=account_id, old=old_hash, new=new_hash)
        if not replaced:
            raise wrong
        epoch = (await revoke_all(tx, account_id)).session_epoch
        return await issue_token(tx, account_id, epoch, settings.session_ttl_seconds, scopes)
