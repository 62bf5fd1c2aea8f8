"""Finds accounts, in PostgreSQL, by the start of a handle or of the words in a name."""

import unicodedata
from typing import NamedTuple

from sqlalchemy import text

from fanline.model.account_rules import lookup_handle
from fanline.model.viewpoint import Viewpoint
from fanline.search.query import check_query

# Names and queries pass through one SQL function, which leaves no quote or backslash in a word.
_SEARCH = text("""
    SELECT rank, id FROM (
        SELECT id, CASE WHEN lower(handle) = :handle THEN 0
                        WHEN starts_with(lower(handle), :handle) THEN 1 ELSE 2 END AS rank
        FROM users
        WHERE user_search_terms(handle, display_name) @@ (
            SELECT CAST(concat_ws(
                ' | ', '''@' || :handle || ''':*', string_agg('''' || word || ''':*', ' & ')
            ) AS tsquery)
            FROM unnest(name_words(:name)) AS word
        ) AND handle IS NOT NULL AND NOT is_suspended AND id <> ALL(:blocked)
    ) AS found
    WHERE (rank, id) > (CAST(:after_rank AS bigint), :after_id)
    ORDER BY rank, id LIMIT :limit
""")


class UserHit(NamedTuple):
    rank: int
    """0 for the very handle, 1 for the start of a handle, 2 for a name."""
    account_id: int


async def search_users(
    viewpoint: Viewpoint, typed: str, size: int, after: UserHit | None = None
) -> tuple[list[UserHit], bool]:
    """The page, and whether more follow."""
    check_query(typed)
    typed = unicodedata.normalize("NFKC", typed).strip()
    handle = lookup_handle(typed)
    rows = await viewpoint.services.database.scan(
        _SEARCH,
        handle=handle,
        name="" if handle and typed.startswith("@") else typed,
        blocked=list((await viewpoint.relationships()).blocked),
        after_rank=after.rank if after else -1,
        after_id=after.account_id if after else 0,
        limit=size + 1,
    )
    return [UserHit(*row) for row in rows[:size]], len(rows) > size
