"""Groups as reads see them, through the cache, and what a group may hold."""

import re

import msgspec
from sqlalchemy import text

from fanline.base.errors import BadUserInput
from fanline.stores.cache import keys
from fanline.stores.cache.records import RecordCache
from fanline.stores.postgres.database import Database

MAX_NAME_CHARACTERS = 100
MAX_DESCRIPTION_CHARACTERS = 1000

_KEY = re.compile(r"[a-z0-9_.-]{1,100}")
_GROUPS = text("""
    SELECT id, is_closed, version, key, coalesce(name, key), description, metadata_json,
           member_count
    FROM groups WHERE id = ANY(:ids) AND deleted_at IS NULL
""")
_KEYS = text("SELECT key, id FROM groups WHERE key = ANY(:keys) AND deleted_at IS NULL")


class GroupRecord(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: int
    is_closed: bool = False
    version: int = 0
    key: str = ""
    name: str = ""
    description: str = ""
    metadata_json: str | None = None
    member_count: int = 0


def is_group_key(typed: str) -> bool:
    return bool(_KEY.fullmatch(typed))


def check_group_key(typed: str, field: str = "key") -> None:
    if not is_group_key(typed):
        raise BadUserInput(field, f"{field} must be 1 to 100 of a-z, 0-9, _, - and the full stop.")


async def _select_groups(database: Database, ids: list[int]) -> dict[int, GroupRecord]:
    return {row.id: GroupRecord(*row) for row in await database.rows(_GROUPS, ids=ids)}


async def _select_keys(database: Database, group_keys: list[str]) -> dict[str, int]:
    return dict(await database.rows(_KEYS, keys=group_keys))


GROUPS = RecordCache(GroupRecord, keys.group, _select_groups)
"""Includes closed groups, but not deleted ones."""
GROUP_IDS_BY_KEY = RecordCache(int, keys.group_key, _select_keys)
