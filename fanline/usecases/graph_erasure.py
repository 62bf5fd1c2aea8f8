"""Takes a deleted account out of the graph, and mends everyone else's counts."""

from typing import NamedTuple

from sqlalchemy import text

from fanline.usecases.locks import lock_accounts
from fanline.usecases.transactions import Transaction
from fanline.usecases.versions import bump_versions

_BATCH = 500


class _Edges(NamedTuple):
    table: str
    deleted_side: str
    other_side: str
    others_count: str | None = None
    shapes_others_timeline: bool = False


_EDGES = (
    _Edges("follows", "follower_id", "followee_id", "follower_count"),
    # These two decide whether a reply to the deleted account shows.
    _Edges("follows", "followee_id", "follower_id", "following_count", True),
    _Edges("mutes", "target_id", "user_id", None, True),
    _Edges("mutes", "user_id", "target_id"),
    _Edges("blocks", "user_id", "target_id", None, True),
    _Edges("blocks", "target_id", "user_id", None, True),
    _Edges("follow_requests", "follower_id", "followee_id"),
    _Edges("follow_requests", "followee_id", "follower_id"),
)


async def erase_some_relationships(tx: Transaction, account_id: int) -> bool:
    """False when none were left."""
    for edges in _EDGES:
        own_rows = f"{edges.table} WHERE {edges.deleted_side} = :id"
        select = text(f"SELECT {edges.other_side} FROM {own_rows} LIMIT {_BATCH}")
        if others := list((await tx.run(select, id=account_id)).scalars()):
            await lock_accounts(tx, others)
            delete = text(f"""
                DELETE FROM {own_rows} AND {edges.other_side} = ANY(:others)
                RETURNING {edges.other_side}
            """)
            erased = list((await tx.run(delete, id=account_id, others=others)).scalars())
            if count := edges.others_count:
                mend = text(f"UPDATE users SET {count} = {count} - 1 WHERE id = ANY(:ids)")
                await tx.run(mend, ids=erased)
            if edges.shapes_others_timeline:
                await bump_versions(tx, account_id, erased)
            return True
    return False
