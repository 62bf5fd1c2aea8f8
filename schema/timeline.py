"""Feeds: their pages, and the events that keep them up to date."""

from enum import Enum
from typing import Annotated

import strawberry

from fanline.schema.posts import PostEdge
from fanline.schema.relay import PageInfo
from fanline.schema.scalars import FeedKey

Feed = Annotated[FeedKey, strawberry.argument(description="Which feed.")]


@strawberry.type(description="One page of the viewer's home timeline.")
class HomeTimelineConnection:
    edges: list[PostEdge] = strawberry.field(description="The page's posts, newest first.")
    page_info: PageInfo = strawberry.field(description="How to get older and newer pages.")
    live_cursor: str = strawberry.field(
        description="Give it to `homeTimelineEvents` as `since` to hear of everything that these "
        "pages lack. Pages reached with `after` or `before` keep the value of the page that the "
        "cursor came from, so it is safe for a client cache to store only the last one."
    )


@strawberry.type(description="One page of a feed.")
class TimelineConnection:
    edges: list[PostEdge] = strawberry.field(description="The page's posts, newest first.")
    page_info: PageInfo = strawberry.field(description="How to get older and newer pages.")
    live_cursor: str = strawberry.field(
        description="As in `HomeTimelineConnection`, for `timelineEvents` of the same feed."
    )


@strawberry.type(description="Where the viewer stopped reading a feed. Every device sees the same.")
class ReadMarker:
    cursor: str | None = strawberry.field(
        description="The newest post read, as a cursor of that feed. Null if none was marked."
    )
    unread_count: int = strawberry.field(
        description="Other people's posts above it that a page would show now, counted up to 100. "
        "Zero with no cursor."
    )


@strawberry.interface(
    description="A change to a feed. More kinds may come: skip those you do not know."
)
class TimelineEvent:
    live_cursor: str = strawberry.field(
        description="Keep the last one received, and resume with it as `since` after a drop."
    )


@strawberry.type(description="A post joined the timeline. Insert it by id, unless you have it.")
class PostAdded(TimelineEvent):
    edge: PostEdge = strawberry.field(description="The post, with its cursor in the feed.")


@strawberry.type(
    description="A post, or the original of a repost, was edited; or the viewer's own was hidden "
    "or restored. Replace the entry if you hold it."
)
class PostChanged(TimelineEvent):
    edge: PostEdge = strawberry.field(description="The post as it is now.")


@strawberry.enum(description="Why a post left the timeline.")
class RemovalReason(Enum):
    DELETED = strawberry.enum_value("DELETED", description="It was deleted, or a repost undone.")
    HIDDEN = strawberry.enum_value("HIDDEN", description="It no longer belongs in this timeline.")


@strawberry.type(description="A post left the timeline. It may be one that you never had.")
class PostRemoved(TimelineEvent):
    post_id: strawberry.ID = strawberry.field(
        description="The id of the entry to drop. When an original is deleted, "
        "each repost of it gets an event of its own."
    )
    reason: RemovalReason = strawberry.field(description="Why it left.")


@strawberry.type(description="The backlog is over, and later events are live. Comes once.")
class CaughtUp(TimelineEvent):
    pass


@strawberry.enum(description="Why events cannot bring the client's pages up to date.")
class ResetReason(Enum):
    RELATIONSHIPS_CHANGED = strawberry.enum_value(
        "RELATIONSHIPS_CHANGED",
        description="A follow, mute, block or list changed what belongs there, or an account in "
        "it was suspended, restored, deleted or protected, or the viewer may no longer read it.",
    )
    TOO_FAR_BEHIND = strawberry.enum_value(
        "TOO_FAR_BEHIND", description="The client has missed more than can be replayed."
    )
    TIMELINE_REBUILT = strawberry.enum_value(
        "TIMELINE_REBUILT", description="An import or an operator rebuilt the timelines."
    )


@strawberry.type(
    description="Ends the subscription. Drop your pages, fetch the first one anew, "
    "and subscribe again with that page's `liveCursor`."
)
class TimelineReset(TimelineEvent):
    reason: ResetReason = strawberry.field(description="Why the pages are out of date.")
