"""Reads from the outbox what a client, or this whole process, did not hear.

An entry is finished only after its announcement. So whatever was announced after some time is
either unfinished or finished since then, in whatever order the posts were committed.
"""

from datetime import datetime, timedelta

import msgspec
from sqlalchemy import text

from fanline.base.ids import UNIX_EPOCH
from fanline.feeds.live.changes import Change, ResetCause
from fanline.feeds.live.effects import PostEffects, PostEvent, is_upset_by
from fanline.feeds.live.routes import Viewer
from fanline.model.events import AccountChanged, Event
from fanline.stores.event_log import decode_event
from fanline.stores.postgres.housekeeping import OUTBOX_DAYS
from fanline.stores.services import Services

MAX_CURSOR_AGE = timedelta(days=OUTBOX_DAYS, hours=-1)

# Any other unfinished entry has its announcement still to come.
_MAY_BE_ANNOUNCED = "(attempts > 0 AND parked_at IS NULL AND due_at > statement_timestamp())"
_OF_AUTHORS = "consumer = 'timeline' AND account_id = ANY(:authors) AND event ? 'post_id'"
_POST_EVENTS = text(f"""
    (SELECT id, CAST(event AS text), true AS is_missed FROM outbox
     WHERE {_OF_AUTHORS} AND finished_at >= :since LIMIT :limit)
    UNION ALL
    (SELECT id, CAST(event AS text), {_MAY_BE_ANNOUNCED} FROM outbox
     WHERE {_OF_AUTHORS} AND finished_at IS NULL ORDER BY 3 DESC, id LIMIT :limit)
    ORDER BY id
""")
# While no worker runs, an old unfinished entry must not reset every fresh page again.
_VISIBILITY_EVENTS = text(f"""
    SELECT * FROM (
        SELECT account_id, CAST(event AS text), ARRAY(
            SELECT DISTINCT author_id FROM reposts
            WHERE original_author_id = account_id AND author_id = ANY(:authors)
        ) AS reposters
        FROM outbox
        WHERE consumer = 'timeline' AND event ? 'visibility_changed' AND (
            finished_at >= :since
            OR finished_at IS NULL AND (created_at >= :since OR {_MAY_BE_ANNOUNCED})
        )
    ) AS changed
    WHERE account_id = ANY(:authors) OR cardinality(reposters) > 0
""")
_ALL_EVENTS = text("""
    (SELECT id, CAST(event AS text) FROM outbox
     WHERE consumer = 'timeline' AND finished_at >= :since LIMIT :limit)
    UNION ALL
    (SELECT id, CAST(event AS text) FROM outbox
     WHERE consumer = 'timeline' AND finished_at IS NULL AND parked_at IS NULL LIMIT :limit)
    ORDER BY id
""")

_decode_account_event = msgspec.json.Decoder(AccountChanged).decode
_decode_post_event = msgspec.json.Decoder(PostEvent).decode


async def replay_for(services: Services, viewer: Viewer, since: int) -> list[Change] | ResetCause:
    """The changes to one timeline since a time, or the reason why changes will not do."""
    if since < services.state.time_microseconds() - MAX_CURSOR_AGE // timedelta(microseconds=1):
        return ResetCause.TOO_FAR_BEHIND
    database, limit = services.database, services.settings.live_replay_limit
    authors, moment = viewer.authors(), _moment(since)

    for row in await database.rows(_VISIBILITY_EVENTS, authors=list(authors), since=moment):
        if is_upset_by(viewer.relationships, _decode_account_event(row.event), row.reposters):
            return ResetCause.RELATIONSHIPS_CHANGED
    rows = await database.rows(_POST_EVENTS, authors=list(authors), since=moment, limit=limit + 1)
    if sum(row.is_missed for row in rows) > limit:
        return ResetCause.TOO_FAR_BEHIND

    events = [_decode_post_event(row.event) for row in rows]
    effects = PostEffects(services, one_audience=True)
    await effects.load(events, authors)
    changes = (each for event in events for each in effects.changes(viewer.relationships, event))
    return list(dict.fromkeys(changes))


async def replay_all(services: Services, since: int, limit: int) -> list[Event] | None:
    """Everyone's events since a time, or None if there are more than `limit`."""
    rows = await services.database.rows(_ALL_EVENTS, since=_moment(since), limit=limit + 1)
    return [decode_event(row.event) for row in rows] if len(rows) <= limit else None


def _moment(microseconds: int) -> datetime:
    return UNIX_EPOCH + timedelta(microseconds=microseconds)
