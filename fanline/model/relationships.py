"""Everything about a viewer's place in the graph that decides what they see."""

from collections.abc import Collection

import msgspec
from sqlalchemy import text

from fanline.stores.cache import keys
from fanline.stores.cache.records import SETS_OF_IDS, RecordCache
from fanline.stores.postgres.database import Database, among

_RELATIONSHIPS = text(f"""
    SELECT viewer.id, viewer.relationship_version, viewer.filter_version,
        ARRAY(SELECT followee_id FROM follows WHERE follower_id = viewer.id),
        ARRAY(SELECT followee_id FROM follows JOIN users ON users.id = followee_id
              WHERE follower_id = viewer.id AND users.delivery <> 'push'),
        ARRAY(SELECT followee_id FROM follows WHERE follower_id = viewer.id AND NOT show_reposts),
        ARRAY(SELECT target_id FROM mutes WHERE user_id = viewer.id),
        ARRAY(SELECT target_id FROM blocks WHERE user_id = viewer.id
              UNION ALL SELECT user_id FROM blocks WHERE target_id = viewer.id),
        ARRAY(SELECT tag_id FROM followed_tags WHERE user_id = viewer.id),
        ARRAY(SELECT group_id FROM group_members WHERE user_id = viewer.id),
        ARRAY(SELECT group_id FROM group_members WHERE user_id = viewer.id AND is_admin)
    FROM users AS viewer WHERE viewer.id = {among("ids")}
""")


class Relationships(msgspec.Struct, frozen=True, array_like=True, gc=False):
    viewer_id: int = 0
    """0 for a caller with no account."""
    version: int = 0
    filter_version: int = 0
    """Goes up with `version`, but only for mutes and blocks."""
    following: frozenset[int] = frozenset()
    pulled: frozenset[int] = frozenset()
    """The followed accounts whose posts are merged in on reading. Exact only in a home list."""
    no_reposts: frozenset[int] = frozenset()
    muted: frozenset[int] = frozenset()
    blocked: frozenset[int] = frozenset()
    """In either direction."""
    tags: frozenset[int] = frozenset()
    groups: frozenset[int] = frozenset()
    """Including deleted ones, until a worker has erased their members."""
    admin_of: frozenset[int] = frozenset()


async def load_relationships(
    database: Database, viewer_ids: Collection[int]
) -> dict[int, Relationships]:
    found = {viewer_id: Relationships(viewer_id) for viewer_id in viewer_ids}
    rows = await database.scan(_RELATIONSHIPS, ids=list(viewer_ids))
    for viewer_id, version, filter_version, *lists in rows:
        found[viewer_id] = Relationships(viewer_id, version, filter_version, *map(frozenset, lists))
    return found


RELATIONSHIPS = RecordCache(Relationships, keys.relationships, load_relationships, SETS_OF_IDS)
