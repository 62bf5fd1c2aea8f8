"""The log as an application hears it, from the `events` query or by webhook."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from sqlalchemy import text

from fanline.base.errors import InvalidCursor
from fanline.base.event_kinds import EventKind
from fanline.base.ids import UNIX_EPOCH, global_post_id, global_user_id, rfc3339
from fanline.model.events import kind_names, known_event
from fanline.model.public_events import classes_of, kind_and_roles
from fanline.stores import event_log
from fanline.stores.event_log import Entry
from fanline.stores.postgres.database import Database
from fanline.stores.services import Services

# Bounds the search of a reader who wants few of the events.
_MAX_STRETCH = 20_000

_PAGE = text(f"""
    WITH stretch AS MATERIALIZED (
        SELECT pruned, head, after, least(head, after + {_MAX_STRETCH}) AS last
        FROM log_state, coalesce(CAST(:after AS bigint), pruned) AS after
    )
    SELECT *, (SELECT created_at FROM events WHERE position = after) AS after_time,
           (SELECT created_at FROM events WHERE position = last) AS last_time,
           ARRAY(SELECT position FROM events
                 WHERE position > after AND position <= last AND kind = ANY(:kinds)
                 ORDER BY position LIMIT :limit) AS positions
    FROM stretch
""")
_NAMES = text("""
    SELECT 'user', id, external_id FROM users WHERE id = ANY(:users) AND external_id NOTNULL
    UNION ALL
    SELECT 'user', user_id, external_id FROM deleted_external_ids WHERE user_id = ANY(:users)
    UNION ALL
    SELECT 'post', id, external_post_id(id) FROM unnest(CAST(:posts AS bigint[])) AS id
    UNION ALL
    SELECT 'group', id, key FROM groups WHERE id = ANY(:groups)
""")


class Place(NamedTuple):
    """A position, with its event's time: after a restore, the position may be another event's."""

    position: int
    microseconds: int

    @classmethod
    def of(cls, position: int, moment: datetime | None) -> "Place":
        return cls(position, (moment - UNIX_EPOCH) // timedelta(microseconds=1) if moment else 0)


class Reference(msgspec.Struct, frozen=True, rename="camel"):
    id: str
    external_id: str | None


class PublicEvent(msgspec.Struct, frozen=True, rename="camel"):
    id: str
    kind: EventKind
    occurred_at: str
    actor: Reference | None
    user: Reference | None
    post: Reference | None
    group_key: str | None
    detail: str | None


class Page(NamedTuple):
    events: dict[Place, PublicEvent]
    end: Place
    has_more: bool


async def read_events(
    services: Services, after: Place | None, size: int, kinds: Collection[EventKind]
) -> Page:
    database = services.database
    # So that every acknowledged change is there, even while no worker runs.
    if await event_log.append_pending(database):
        services.queue.wake_workers()
    [found] = await database.rows(
        _PAGE, after=after and after.position, kinds=kind_names(*classes_of(kinds)), limit=size + 1
    )
    start = Place.of(found.after, found.after_time)
    if found.after < found.pruned:
        raise InvalidCursor("Events after this cursor have expired. Start again without it.")
    is_comparable = after and after.microseconds and start.microseconds
    if found.after > found.head or (is_comparable and after != start):
        raise InvalidCursor("The database was restored to before this cursor. Start without it.")
    events = await describe(database, await event_log.read_at(database, found.positions[:size]))
    if len(found.positions) > size:
        return Page(events, max(events, default=start), has_more=True)
    return Page(events, Place.of(found.last, found.last_time), found.last < found.head)


async def describe(database: Database, entries: Sequence[Entry]) -> dict[Place, PublicEvent]:
    """For entries of the public kinds."""
    heard = [
        (entry, *kind_and_roles(event)) for entry in entries if (event := known_event(entry.body))
    ]
    if not heard:
        return {}
    rows = await database.rows(
        _NAMES,
        users=list({each for *_, roles in heard for each in (roles.actor_id, roles.user_id)}),
        posts=list({roles.post_id for *_, roles in heard}),
        groups=list({roles.group_id for *_, roles in heard}),
    )
    names = {(what, number): name for what, number, name in rows}

    def reference(what: str, number: int | None) -> Reference | None:
        spell = global_user_id if what == "user" else global_post_id
        return Reference(spell(number), names.get((what, number))) if number else None

    described = {}
    for entry, kind, roles in heard:
        place = Place.of(entry.position, entry.created_at)
        described[place] = PublicEvent(
            f"e{place.position}_{place.microseconds:x}",
            kind,
            rfc3339(entry.created_at),
            actor=reference("user", roles.actor_id),
            user=reference("user", roles.user_id),
            post=reference("post", roles.post_id),
            group_key=names.get(("group", roles.group_id)),
            detail=roles.detail,
        )
    return described
