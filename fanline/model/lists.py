"""An account's private lists of other accounts, through the cache."""

import msgspec
from sqlalchemy import text

from fanline.base.errors import BadUserInput
from fanline.base.validation import check_text, is_blank
from fanline.stores.cache import keys
from fanline.stores.cache.records import SETS_OF_IDS, RecordCache
from fanline.stores.postgres.database import Database

MAX_NAME_CHARACTERS = 100

_LISTS = text("""
    SELECT id, owner_id, name, version, ARRAY(SELECT user_id FROM list_members WHERE list_id = id)
    FROM lists WHERE id = ANY(:ids)
""")
_OWNED = text("SELECT id FROM lists WHERE owner_id = :owner ORDER BY id")


class ListRecord(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: int
    owner_id: int
    name: str
    version: int
    member_ids: frozenset[int]


def check_list_name(name: str) -> None:
    check_text("name", name, MAX_NAME_CHARACTERS)
    if is_blank(name):
        raise BadUserInput("name", "A list needs a name.")


async def list_ids_of(database: Database, owner_id: int) -> list[int]:
    return [list_id for (list_id,) in await database.rows(_OWNED, owner=owner_id)]


async def _select_lists(database: Database, ids: list[int]) -> dict[int, ListRecord]:
    return {
        list_id: ListRecord(list_id, owner_id, name, version, frozenset(members))
        for list_id, owner_id, name, version, members in await database.rows(_LISTS, ids=ids)
    }


LISTS = RecordCache(ListRecord, keys.account_list, _select_lists, SETS_OF_IDS)
