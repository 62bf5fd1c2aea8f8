"""Making an account, and editing its profile."""

from typing import TypedDict

from sqlalchemy import text

from fanline.base.errors import Conflict
from fanline.base.validation import encode_metadata, is_blank
from fanline.model import account_rules
from fanline.model.events import UserCreated, UserUpdated
from fanline.stores.cache.keys import hash_handle
from fanline.stores.services import Services
from fanline.usecases.locks import LockedAccount, lock_viewer
from fanline.usecases.transactions import Transaction, transaction

_CREATE = text("""
    INSERT INTO users (handle, password_hash) VALUES (:handle, :password_hash)
    ON CONFLICT DO NOTHING RETURNING id
""")


class ProfileChanges(TypedDict, total=False):
    """A field left out stays as it is; None gives it its default."""

    display_name: str | None
    bio: str | None
    avatar_url: str | None
    is_protected: bool | None
    metadata: object


def handle_taken(handle: str) -> Conflict:
    return Conflict(f"The handle {handle} is taken.")


async def create_account(
    tx: Transaction, handle: str, password_hash: str | None = None, *, by_service: bool = False
) -> int:
    account_id: int | None = await tx.value(_CREATE, handle=handle, password_hash=password_hash)
    if account_id is None:
        raise handle_taken(handle)
    # The handle and the id may be cached as missing.
    tx.emit(UserCreated(account_id, (hash_handle(handle.lower()),), by_service=by_service))
    return account_id


async def update_profile(services: Services, account_id: int, changes: ProfileChanges) -> None:
    async with transaction(services, account_id) as tx:
        before = await lock_viewer(tx, account_id, exclusively=True)
        if await save_profile(tx, account_id, changes):
            tx.emit(profile_updated(before, changes))


async def save_profile(
    tx: Transaction, account_id: int, changes: ProfileChanges, **names: str
) -> bool:
    """Whether anything changed. `names` are a handle and an external id."""
    return await tx.update("users", account_id, _columns(changes) | names)


def profile_updated(before: LockedAccount, changes: ProfileChanges) -> UserUpdated:
    toggled = bool(changes.get("is_protected", before.is_protected)) != before.is_protected
    return UserUpdated(before.id, visibility_changed=toggled, only_protection=toggled)


def _columns(changes: ProfileChanges) -> dict[str, object]:
    columns: dict[str, object] = {}
    if "display_name" in changes:
        account_rules.check_display_name(name := changes["display_name"] or "")
        columns["display_name"] = None if is_blank(name) else name
    if "bio" in changes:
        account_rules.check_bio(bio := changes["bio"] or "")
        columns["bio"] = bio
    if "avatar_url" in changes:
        if (url := changes["avatar_url"]) is not None:
            account_rules.check_avatar_url(url)
        columns["avatar_url"] = url
    if "is_protected" in changes:
        columns["is_protected"] = bool(changes["is_protected"])
    if "metadata" in changes:
        columns["metadata_json"] = encode_metadata(changes["metadata"])
    return columns
