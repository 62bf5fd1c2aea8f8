"""Every change starts by locking the accounts it concerns, in id order, so that none deadlock."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import text

from fanline.base.errors import NotFound, Unauthenticated
from fanline.model.events import RelationshipsChanged
from fanline.usecases.transactions import Transaction

_LOCK = text("""
    SELECT id, lower(handle), is_protected, is_suspended, following_count
    FROM users WHERE id = ANY(:ids) ORDER BY id FOR UPDATE
""")
_BUMP = text("""
    UPDATE users SET relationship_version = relationship_version + 1,
                     filter_version = filter_version + :filters
    WHERE id = ANY(:ids)
""")


class LockedAccount(NamedTuple):
    id: int
    handle: str
    """In lower case."""
    is_protected: bool
    is_suspended: bool
    following_count: int


def no_such_account() -> NotFound:
    return NotFound("There is no such account.")


async def lock_accounts(tx: Transaction, ids: Collection[int]) -> dict[int, LockedAccount]:
    """Returns those that are not deleted."""
    rows = await tx.run(_LOCK, ids=list(ids))
    return {row.id: LockedAccount(*row) for row in rows if row[1] is not None}


async def lock_account(tx: Transaction, account_id: int) -> LockedAccount:
    """For the service key, which also acts on suspended accounts."""
    if account := (await lock_accounts(tx, [account_id])).get(account_id):
        return account
    raise no_such_account()


async def lock_viewer(tx: Transaction, viewer_id: int) -> LockedAccount:
    return _active_viewer((await lock_accounts(tx, [viewer_id])).get(viewer_id))


async def lock_pair(
    tx: Transaction, viewer_id: int, target_id: int, *, even_suspended: bool = False
) -> tuple[LockedAccount, LockedAccount]:
    """Ending a relationship, and blocking, must work while they are suspended."""
    accounts = await lock_accounts(tx, [viewer_id, target_id])
    viewer, target = _active_viewer(accounts.get(viewer_id)), accounts.get(target_id)
    if target is None or (target.is_suspended and not even_suspended):
        raise no_such_account()
    return viewer, target


async def bump_versions(
    tx: Transaction, actor_id: int, locked_ids: Collection[int], *, filters: bool = False
) -> None:
    """By these, feeds and streams know that they are old. `filters` are mutes and blocks."""
    await tx.run(_BUMP, ids=list(locked_ids), filters=int(filters))
    tx.emit(RelationshipsChanged(actor_id, tuple(locked_ids)))


def _active_viewer(viewer: LockedAccount | None) -> LockedAccount:
    if viewer is None or viewer.is_suspended:
        raise Unauthenticated("This account is deleted or suspended.")
    return viewer
