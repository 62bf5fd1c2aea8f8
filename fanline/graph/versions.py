"""The version of an account's relationships, by which timelines and streams know they are old."""

from collections.abc import Collection

from sqlalchemy import text

from fanline.outbox.changes import Change
from fanline.outbox.events import RelationshipsChanged

_BUMP = text(
    "UPDATE users SET relationship_version = relationship_version + 1 WHERE id = ANY(:ids)"
)


async def bump_versions(change: Change, actor_id: int, affected_ids: Collection[int]) -> None:
    """The accounts must be locked already."""
    await change.run(_BUMP, ids=list(affected_ids))
    change.emit(RelationshipsChanged(actor_id, tuple(affected_ids)))
