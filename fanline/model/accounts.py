"""Accounts as reads see them, through the cache. Counts change too often to be among the fields."""

import msgspec
from sqlalchemy import text

from fanline.base.ids import rfc3339
from fanline.stores.cache import keys
from fanline.stores.cache.records import RecordCache
from fanline.stores.postgres.database import Database

_ACCOUNTS = text("""
    SELECT id, handle, coalesce(display_name, handle), bio, avatar_url, metadata_json,
           is_protected, is_suspended, session_epoch, jwts_valid_from, external_id, created_at
    FROM users WHERE id = ANY(:ids) AND deleted_at IS NULL
""")
_HANDLES = text("SELECT lower(handle), id FROM users WHERE lower(handle) = ANY(:handles)")


class AccountRecord(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: int
    handle: str = ""
    display_name: str = ""
    bio: str = ""
    avatar_url: str | None = None
    metadata_json: str | None = None
    is_protected: bool = False
    is_suspended: bool = False
    session_epoch: int = 0
    jwts_valid_from: int = 0
    external_id: str | None = None
    created_at: str = ""


async def _select_accounts(database: Database, ids: list[int]) -> dict[int, AccountRecord]:
    return {
        row.id: AccountRecord(*row[:-1], created_at=rfc3339(row.created_at))  # type: ignore[misc]
        for row in await database.rows(_ACCOUNTS, ids=ids)
    }


async def _select_handles(database: Database, handles: list[str]) -> dict[str, int]:
    return dict(await database.rows(_HANDLES, handles=handles))


ACCOUNTS = RecordCache(AccountRecord, keys.account, _select_accounts)
"""Includes suspended accounts, but not deleted ones."""
ACCOUNT_IDS_BY_HANDLE = RecordCache(int, keys.handle, _select_handles)
