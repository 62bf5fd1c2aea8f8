"""The version of an account's relationships, by which timelines and streams know they are old."""

from collections.abc import Collection

from sqlalchemy import text

from fanline.model.events import RelationshipsChanged
from fanline.usecases.transactions import Transaction

_BUMP = text(
    "UPDATE users SET relationship_version = relationship_version + 1 WHERE id = ANY(:ids)"
)


async def bump_versions(tx: Transaction, actor_id: int, affected_ids: Collection[int]) -> None:
    """The accounts must be locked already."""
    await tx.run(_BUMP, ids=list(affected_ids))
    tx.emit(RelationshipsChanged(actor_id, tuple(affected_ids)))
