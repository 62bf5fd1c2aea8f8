"""The home timeline's events."""

from collections.abc import AsyncGenerator
from contextlib import closing
from typing import Annotated

import strawberry

from fanline.base.ids import global_post_id
from fanline.feeds.live import changes
from fanline.feeds.live.audience import Audience
from fanline.feeds.live.hub import Hub
from fanline.feeds.live.stream import Update
from fanline.feeds.position import LivePosition
from fanline.model.relationships import Relationships
from fanline.resolvers.context import Info
from fanline.resolvers.cursors import decode_live_cursor, encode_home_cursor, encode_live_cursor
from fanline.resolvers.presenter import PostShape, present_to_member
from fanline.resolvers.selection import Selection, selection_of
from fanline.schema.fields import subscription
from fanline.schema.posts import Post, PostEdge
from fanline.schema.timeline import (
    CaughtUp,
    PostAdded,
    PostRemoved,
    RemovalReason,
    ResetReason,
    TimelineEvent,
    TimelineReset,
)
from fanline.usecases.sessions import Caller

Since = Annotated[
    str | None,
    strawberry.argument(description="The `liveCursor` of a page, or of the last event received."),
]


class _EventShape:
    def __init__(self, selection: Selection) -> None:
        self.post = selection["edge"]["node"].derive(PostShape)
        self.edge_cursor = "cursor" in selection["edge"]


@strawberry.type(description="Streams, over a WebSocket or Server-Sent Events.")
class Subscription:
    @subscription(
        "Changes to the viewer's home timeline. With `since`, what was missed comes "
        "first, as the viewer may see it now; `CaughtUp` follows either way. An event may come "
        "twice, and posts come in any order, so insert by id. A `since` that is too old gives "
        "`TimelineReset`."
    )
    def home_timeline_events(
        self, info: Info, since: Since = None
    ) -> AsyncGenerator[TimelineEvent, None]:
        context, shape = info.context, selection_of(info).derive(_EventShape)
        context.require_viewer()
        position = None if since is None else decode_live_cursor(since)
        # A generator of its own, so that an open stream does not keep `info` and its executor.
        return _events(context.process.hub, context.caller, position, shape)


async def _events(
    hub: Hub, caller: Caller, since: LivePosition | None, shape: _EventShape
) -> AsyncGenerator[TimelineEvent, None]:
    with closing(await hub.subscribe(caller, since)) as stream:
        while updates := await stream.receive():
            was_open = stream.is_open
            for event in await _present(stream.relationships, updates, shape):
                # A block or a sign-out also stops what was about to be sent.
                if stream.is_open != was_open:
                    break
                yield event
            # Or each idle stream would keep its last batch's records in memory.
            updates.clear()


async def _present(
    viewer: Relationships, updates: list[Update], shape: _EventShape
) -> list[TimelineEvent]:
    """The posts of a backlog have one audience, and so are loaded together."""
    post_ids: dict[Audience, list[int]] = {}
    for change, _ in updates:
        if isinstance(change, changes.Added):
            post_ids.setdefault(change.audience, []).append(change.post_id)
    posts: dict[int, Post] = {}
    for audience, ids in post_ids.items():
        posts |= await present_to_member(audience, viewer, tuple(ids), shape.post)
    return [_event(update, posts, shape) for update in updates]


def _event(update: Update, posts: dict[int, Post], shape: _EventShape) -> TimelineEvent:
    cursor = encode_live_cursor(update.position)
    match update.change:
        case changes.Added(post_id):
            edge = PostEdge(
                cursor=encode_home_cursor(post_id, update.position) if shape.edge_cursor else "",
                node=posts[post_id],
            )
            return PostAdded(live_cursor=cursor, edge=edge)
        case changes.Removed(post_id, is_deleted):
            return PostRemoved(
                live_cursor=cursor,
                post_id=strawberry.ID(global_post_id(post_id)),
                reason=RemovalReason.DELETED if is_deleted else RemovalReason.HIDDEN,
            )
        case changes.CaughtUp():
            return CaughtUp(live_cursor=cursor)
        case changes.Reset(cause):
            return TimelineReset(live_cursor=cursor, reason=ResetReason[cause.name])
