"""Every change starts by locking the accounts it concerns, in id order, so that none deadlock.

One whose row or relationships change is locked, so that its changes take turns. One that is only
aimed at, such as the followed, is shared: any number may do that at once, beside its own changes.
Protecting, suspending or deleting it is exclusive, and waits for those too.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import text

from fanline.base.errors import NotFound, Unauthenticated
from fanline.model.events import RelationshipsChanged
from fanline.stores.postgres.lock_waits import GIVE_WAY
from fanline.usecases.transactions import Transaction

_ACCOUNTS = "SELECT id, lower(handle), is_protected, is_suspended, following_count FROM users"
_LOCK = text(f"{_ACCOUNTS} WHERE id = ANY(:ids) ORDER BY id FOR NO KEY UPDATE")
_LOCK_ONE = text(f"{_ACCOUNTS} WHERE id = :id FOR NO KEY UPDATE")
_EXCLUDE = text(f"{_ACCOUNTS} WHERE id = :id FOR UPDATE")
_OWN = f"SELECT * FROM ({_ACCOUNTS} WHERE id = :viewer FOR NO KEY UPDATE) AS own"
_SHARED = f"SELECT * FROM ({_ACCOUNTS} WHERE id = :target FOR KEY SHARE) AS shared"
_OWN_FIRST, _SHARED_FIRST = text(f"{_OWN} UNION ALL {_SHARED}"), text(f"{_SHARED} UNION ALL {_OWN}")
ACTIVE_VIEWER = f"id = :viewer AND deleted_at IS NULL AND NOT is_suspended AND {GIVE_WAY}"
"""For a statement that locks the viewer's row by itself."""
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


def inactive_viewer() -> Unauthenticated:
    return Unauthenticated("This account is deleted or suspended.")


async def lock_accounts(tx: Transaction, ids: Collection[int]) -> dict[int, LockedAccount]:
    """Returns those that are not deleted."""
    return _by_id(await tx.rows(_LOCK, ids=list(ids)))


async def lock_exclusively(tx: Transaction, account_id: int) -> LockedAccount | None:
    return _by_id(await tx.rows(_EXCLUDE, id=account_id)).get(account_id)


async def lock_account(tx: Transaction, account_id: int) -> LockedAccount:
    """Exclusively, for the service key, which also acts on suspended accounts."""
    if account := await lock_exclusively(tx, account_id):
        return account
    raise no_such_account()


async def lock_viewer(
    tx: Transaction, viewer_id: int, *, exclusively: bool = False
) -> LockedAccount:
    rows = await tx.rows(_EXCLUDE if exclusively else _LOCK_ONE, id=viewer_id)
    return _active_viewer(_by_id(rows).get(viewer_id))


async def lock_pair(
    tx: Transaction,
    viewer_id: int,
    target_id: int,
    *,
    even_suspended: bool = False,
    share_target: bool = False,
) -> tuple[LockedAccount, LockedAccount]:
    """Ending a relationship, and blocking, must work while they are suspended."""
    if share_target:
        statement = _OWN_FIRST if viewer_id < target_id else _SHARED_FIRST
        accounts = _by_id(await tx.rows(statement, viewer=viewer_id, target=target_id))
    else:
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
        raise inactive_viewer()
    return viewer


def _by_id(rows: list[Any]) -> dict[int, LockedAccount]:
    return {row[0]: LockedAccount(*row) for row in rows if row[1] is not None}
