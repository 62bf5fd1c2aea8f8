"""What an application's backend hears."""

from enum import Enum
from typing import TYPE_CHECKING

import strawberry

from fanline.model.public_events import SOURCES
from fanline.schema.scalars import DateTime

if TYPE_CHECKING:
    from fanline.base.event_kinds import EventKind
else:
    EventKind = strawberry.enum(
        Enum(
            "EventKind",
            {
                kind.name: strawberry.enum_value(kind.name, description=source.description)
                for kind, source in SOURCES.items()
            },
        ),
        description="What happened. More kinds may come: skip those you do not know.",
    )

__all__ = ["Event", "EventKind", "EventPage", "Reference"]


@strawberry.type(
    description="An id of ours, with the application's own if there is one. "
    "It outlives what it names."
)
class Reference:
    id: strawberry.ID = strawberry.field(description="The `id` of the User or Post.")
    external_id: str | None = strawberry.field(description="Its id in your application.")


@strawberry.type(
    description="Something that happened. A webhook's `data` is this, without the cursor."
)
class Event:
    id: strawberry.ID = strawberry.field(description="The same at every delivery.")
    cursor: str = strawberry.field(description="Pass it as `after` to go on from here.")
    kind: EventKind = strawberry.field(description="What happened.")
    occurred_at: DateTime = strawberry.field(
        description="When. Only the order of the log is exact."
    )
    actor: Reference | None = strawberry.field(
        description="Who did it. Null if the service key did, as itself, or if erasure did."
    )
    user: Reference | None = strawberry.field(
        description="To whom: the followed, the liked post's author, the notified."
    )
    post: Reference | None = strawberry.field(description="The post that it concerns.")
    group_key: str | None = strawberry.field(
        description="The group that was joined or left, or that a written or changed post is in."
    )
    detail: str | None = strawberry.field(
        description="A report's reason, or a notification's kind."
    )


@strawberry.type(description="A stretch of the log.")
class EventPage:
    events: list[Event] = strawberry.field(description="Oldest first.")
    cursor: str = strawberry.field(
        description="Store it and send it as `after`. It is there even when `events` is empty."
    )
    has_more: bool = strawberry.field(
        description="Whether to ask again at once. With `kinds`, a short page may have more."
    )
