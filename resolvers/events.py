"""Reading the log."""

from typing import Annotated

import strawberry

from fanline.base import event_kinds
from fanline.resolvers.access import service_only
from fanline.resolvers.context import Info
from fanline.resolvers.cursors import CursorKind, decode_cursor, encode_cursor
from fanline.resolvers.paging import page_size
from fanline.schema.events import Event, EventKind, EventPage, Reference
from fanline.schema.fields import resolver
from fanline.schema.relay import First
from fanline.schema.scalars import DateTime
from fanline.usecases import hearing


def _reference(named: hearing.Reference | None) -> Reference | None:
    return Reference(id=strawberry.ID(named.id), external_id=named.external_id) if named else None


def _event(place: hearing.Place, event: hearing.PublicEvent) -> Event:
    return Event(
        id=strawberry.ID(event.id),
        cursor=encode_cursor(CursorKind.EVENTS, *place),
        kind=EventKind[event.kind.name],
        occurred_at=DateTime(event.occurred_at),
        actor=_reference(event.actor),
        user=_reference(event.user),
        post=_reference(event.post),
        group_key=event.group_key,
        detail=event.detail,
    )


@strawberry.type
class EventQueries:
    @resolver(
        "With the service key: seven days of events, in one fixed order, none skipped. "
        "INVALID_CURSOR once events after the cursor have expired."
    )
    @service_only
    async def events(
        self,
        info: Info,
        after: Annotated[
            str | None,
            strawberry.argument(description="The last `cursor`. If left out, from the oldest."),
        ] = None,
        first: First = None,
        kinds: Annotated[
            list[EventKind] | None, strawberry.argument(description="All, if left out.")
        ] = None,
    ) -> EventPage | None:
        start = (
            None if after is None else hearing.Place(*decode_cursor(after, CursorKind.EVENTS, 2))
        )
        wanted = [
            event_kinds.EventKind[each.name] for each in (EventKind if kinds is None else kinds)
        ]
        page = await hearing.read_events(info.context.services, start, page_size(first), wanted)
        return EventPage(
            events=[_event(*each) for each in page.events.items()],
            cursor=encode_cursor(CursorKind.EVENTS, *page.end),
            has_more=page.has_more,
        )
