"""Reading notifications. The list and the badge are one walk, so they cannot disagree."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import text

from fanline.base.ids import MAX_ID
from fanline.model.events import BellsChanged
from fanline.model.notifications import Kind, is_shown
from fanline.model.viewpoint import Viewpoint
from fanline.stores.services import Services
from fanline.usecases.transactions import transaction

MAX_UNREAD = 100
ACTORS_SHOWN = 3
_MAX_BATCH = 1000

# A group decides who reads its posts, and the author who reads the rest. A gathered notification
# has no sole actor, and is about the viewer's own post.
_POST_IS_IN_REACH = """coalesce(
    (SELECT deleted_at ISNULL AND (NOT is_closed OR EXISTS (
                SELECT FROM group_members WHERE (user_id, group_id) = (:viewer, groups.id)))
     FROM group_posts JOIN groups ON groups.id = group_id
     WHERE author_id = coalesce(nullif(sole_actor_id, 0), :viewer)
       AND group_posts.post_id = notifications.post_id),
    (SELECT NOT is_protected OR EXISTS (
                SELECT FROM follows WHERE (follower_id, followee_id) = (:viewer, users.id))
     FROM users WHERE users.id = sole_actor_id),
    true
)"""
# Hidden actors and posts out of reach are skipped here, however many there are, and the rest are
# judged as usual.
_NEWEST = text(f"""
    SELECT id, kind, post_id, seq, actor_count, actor_ids, newest_seq, newest_at,
           newest_seq > read_seq AS is_unread
    FROM (
        SELECT read_seq, CASE WHEN :only_unread THEN read_seq ELSE 0 END AS floor
        FROM bells WHERE user_id = :viewer
    ) AS bell, LATERAL (
        SELECT * FROM notifications, LATERAL (
            SELECT array_agg(actor_id ORDER BY seq DESC), max(seq), max(created_at) FROM (
                SELECT actor_id, seq, created_at FROM notification_causes
                WHERE notification_id = notifications.id AND NOT is_undone AND seq > floor
                  AND actor_id NOT IN (SELECT unnest(CAST(:hidden AS bigint[])))
                  AND (SELECT deleted_at ISNULL AND NOT is_suspended FROM users WHERE id = actor_id)
                ORDER BY seq DESC LIMIT {ACTORS_SHOWN}
            ) AS cause
        ) AS shown (actor_ids, newest_seq, newest_at)
        WHERE user_id = :viewer AND seq < :after AND seq > floor AND kind = ANY(:kinds)
          AND (post_id = 0 OR {_POST_IS_IN_REACH}) AND actor_ids NOTNULL
        ORDER BY seq DESC LIMIT :limit
    ) AS found ORDER BY seq DESC
""")
# A made-up cursor must not mark what has yet to arrive.
_MARK = text("""
    UPDATE bells SET read_seq = least(:seq, newest.seq)
    FROM (SELECT max(seq) AS seq FROM notifications WHERE user_id = :viewer) AS newest
    WHERE user_id = :viewer AND read_seq < :seq AND read_seq < newest.seq
""")


class NotificationRecord(NamedTuple):
    id: int
    kind: str
    post_id: int
    seq: int
    """Its place in the list."""
    actor_count: int
    actor_ids: list[int]
    """The newest that the viewer may see. What follows goes by the first of them."""
    newest_seq: int
    updated_at: datetime
    is_unread: bool


async def read_notifications(
    viewpoint: Viewpoint,
    wanted: int,
    *,
    after: int = MAX_ID,
    kinds: Collection[str] = tuple(Kind),
    only_unread: bool = False,
) -> list[NotificationRecord]:
    viewer, loaded = await viewpoint.relationships(), viewpoint.loaded
    found: list[NotificationRecord] = []
    limit = wanted
    while len(found) < wanted:
        rows = await viewpoint.services.database.scan(
            _NEWEST,
            viewer=viewer.viewer_id,
            hidden=[*viewer.muted, *viewer.blocked],
            after=after,
            kinds=list(kinds),
            only_unread=only_unread,
            limit=limit,
        )
        await loaded.load_posts(row.post_id for row in rows if row.post_id)
        await loaded.load_accounts(each for row in rows for each in row.actor_ids)
        for record in map(NotificationRecord._make, rows):
            shown = [
                each for each in record.actor_ids if is_shown(viewer, record.post_id, each, loaded)
            ]
            if shown:
                found.append(record._replace(actor_ids=shown))
        if len(rows) < limit:
            break
        after, limit = rows[-1].seq, min(limit * 4, _MAX_BATCH)
    return found[:wanted]


async def read_unread(viewpoint: Viewpoint) -> list[NotificationRecord]:
    """As many as the badge counts. They lack the actors that have been read."""
    return await read_notifications(viewpoint, MAX_UNREAD, only_unread=True)


async def mark_notifications_read(services: Services, viewer_id: int, seq: int) -> None:
    async with transaction(services, viewer_id) as tx:
        if await tx.run(_MARK, viewer=viewer_id, seq=seq):
            tx.emit(BellsChanged(viewer_id, (viewer_id,)))
