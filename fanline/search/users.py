"""Finds accounts, in PostgreSQL, by the start of a handle or of the words in a name.

The oldest accounts come first, but a GIN index gives its matches in no order. So each term in it
starts with its account's band of ids, each band twice as wide as the last. A search reads band
after band until its page is full, and never sees the rest of a common letter's matches.
"""

import unicodedata
from typing import NamedTuple

from sqlalchemy import text

from fanline.model.account_rules import lookup_handle
from fanline.model.viewpoint import Viewpoint
from fanline.search.query import check_query

# Names and queries are folded by the same SQL functions. OFFSET 0 keeps the planner from walking
# the primary key instead. NOT is_suspended is the index's condition.
_SEARCH = text("""
    WITH RECURSIVE asked AS MATERIALIZED (
        SELECT typed_words(:name) AS words, (SELECT id_band(max(id)) FROM users) AS last_band
    ), walk (rank, band, ids, missing) AS (
        SELECT 0, last_band, ARRAY(
            SELECT id FROM users
            WHERE lower(handle) = :handle AND (0, id) > (CAST(:after_rank AS bigint), :after_id)
        ), CAST(:limit AS integer)
        FROM asked
        UNION ALL
        SELECT next.rank, next.band, ARRAY(
            SELECT id FROM (
                SELECT id, lower(handle COLLATE "C") AS handle FROM users
                WHERE (next.rank, next.band) >= (:after_rank, id_band(:after_id))
                    AND NOT is_suspended
                    AND account_terms(id, handle, display_name) @@ account_query(
                        next.band, CASE next.rank WHEN 1 THEN ARRAY['@' || :handle] ELSE words END)
                OFFSET 0
            ) AS matches
            WHERE (next.rank, id) > (:after_rank, :after_id) AND next.rank = CASE
                WHEN handle = :handle THEN 0 WHEN starts_with(handle, :handle) THEN 1 ELSE 2 END
            ORDER BY id LIMIT missing - cardinality(ids)
        ), missing - cardinality(ids)
        FROM walk, asked, LATERAL (
            SELECT rank + CAST(band = last_band AS integer), (band + 1) % (last_band + 1)
        ) AS next (rank, band)
        WHERE next.rank <= 2 AND cardinality(ids) < missing
    )
    SELECT rank, id FROM walk, unnest(ids) AS id ORDER BY rank, id
""")
# A few spare hits save a second query when one is hidden. After that, each query asks for more.
_SPARE_HITS = 3
_GROWTH = 4
_MAX_HITS = 1000


class UserHit(NamedTuple):
    rank: int
    """0 for the very handle, 1 for the start of a handle, 2 for a name."""
    account_id: int


async def search_users(
    viewpoint: Viewpoint, typed: str, size: int, after: UserHit | None = None
) -> tuple[list[UserHit], bool]:
    """The page, and whether more follow. The index only proposes: each hit is checked here."""
    check_query(typed)
    typed = unicodedata.normalize("NFKC", typed).strip()
    handle = lookup_handle(typed)
    blocked = (await viewpoint.relationships()).blocked
    found: list[UserHit] = []
    after, limit = after or UserHit(-1, 0), size + 1 + _SPARE_HITS
    while True:
        rows = await viewpoint.services.database.scan(
            _SEARCH,
            handle=handle,
            name="" if handle and typed.startswith("@") else typed,
            after_rank=after.rank,
            after_id=after.account_id,
            limit=limit,
        )
        hits = [UserHit(*row) for row in rows if row.id not in blocked]
        visible = await viewpoint.accounts([hit.account_id for hit in hits])
        found += [hit for hit in hits if hit.account_id in visible]
        if len(found) > size or len(rows) < limit:
            return found[:size], len(found) > size
        after, limit = UserHit(*rows[-1]), min(limit * _GROWTH, _MAX_HITS)
