"""The events of feeds."""

import time
from collections.abc import AsyncGenerator
from contextlib import closing
from typing import Annotated

import strawberry

from fanline.base.errors import NotFound
from fanline.base.ids import global_post_id
from fanline.edge.execution.work import REPLAYED_EVENT, Work
from fanline.feeds.feed import Feed, LivePosition
from fanline.feeds.kinds import HOME, FeedKey, read_key
from fanline.feeds.live import stream as changes
from fanline.feeds.live.audience import Audience
from fanline.feeds.live.stream import Update
from fanline.resolvers.context import Context, Info
from fanline.resolvers.cursors import decode_live_cursor, encode_feed_cursor, encode_live_cursor
from fanline.resolvers.presenter import PostShape, present_to_member
from fanline.resolvers.selection import Selection, selection_of
from fanline.schema import timeline
from fanline.schema.fields import subscription
from fanline.schema.posts import Post, PostEdge
from fanline.schema.timeline import (
    CaughtUp,
    PostAdded,
    PostChanged,
    PostRemoved,
    RemovalReason,
    ResetReason,
    TimelineEvent,
    TimelineReset,
)

# A post is judged when its frame is built, by records that are no older than this, nor than the
# last time that the client kept a frame waiting.
_RECORDS_MAX_AGE_SECONDS = 1
_KEPT_WAITING_SECONDS = 0.01

Since = Annotated[
    str | None,
    strawberry.argument(description="The `liveCursor` of a page, or of the last event received."),
]


class _EventShape:
    def __init__(self, selection: Selection) -> None:
        self.post = selection["edge"]["node"].derive(PostShape)
        self.edge_cursor = "cursor" in selection["edge"]


@strawberry.type
class TimelineSubscriptions:
    @subscription(
        "Changes to the viewer's home timeline. With `since`, what was missed comes "
        "first, as the viewer may see it now; `CaughtUp` follows either way. An event may come "
        "twice, and posts come in any order, so insert by id. A `since` that is too old gives "
        "`TimelineReset`."
    )
    def home_timeline_events(
        self, info: Info, since: Since = None
    ) -> AsyncGenerator[TimelineEvent, None]:
        info.context.require_viewer()
        return _subscribe(info, HOME, since)

    @subscription(
        "As `homeTimelineEvents`, for any feed. If `timeline` is null for it, this is NOT_FOUND "
        "or, with `since`, a `TimelineReset`."
    )
    def timeline_events(
        self, info: Info, feed: timeline.Feed, since: Since = None
    ) -> AsyncGenerator[TimelineEvent, None]:
        return _subscribe(info, read_key(feed), since)


def _subscribe(info: Info, key: FeedKey, since: str | None) -> AsyncGenerator[TimelineEvent, None]:
    context, shape = info.context, selection_of(info).derive(_EventShape)
    position = None if since is None else decode_live_cursor(since)
    # A generator of its own, so that an open stream does not keep `info` and its executor.
    return _events(context, key, position, shape)


async def _events(
    context: Context, key: FeedKey, since: LivePosition | None, shape: _EventShape
) -> AsyncGenerator[TimelineEvent, None]:
    try:
        stream = await context.process.hub.subscribe(context.caller, key, since)
    except NotFound:
        if since is None:
            raise
        # The client holds pages of it, and has to drop them.
        reason = ResetReason.RELATIONSHIPS_CHANGED
        yield TimelineReset(live_cursor=encode_live_cursor(since), reason=reason)
        return
    context.charge(Work(stream.events_replayed * REPLAYED_EVENT))
    waited_until = 0.0
    with closing(stream):
        while updates := await stream.receive():
            was_open, posts = stream.is_open, None
            while updates:
                if posts is None:
                    moment = max(waited_until, time.monotonic() - _RECORDS_MAX_AGE_SECONDS)
                    posts = await _present(stream.feed, updates, shape, moment)
                # A block or a sign-out also stops what was about to be sent.
                if stream.is_open != was_open:
                    break
                sent_at = time.monotonic()
                if event := _event(updates.pop(0), posts, shape):
                    yield event
                if time.monotonic() - sent_at > _KEPT_WAITING_SECONDS:
                    waited_until, posts = time.monotonic(), None
            # Or each idle stream would keep its last batch's records in memory.
            posts = event = None


async def _present(
    feed: Feed, updates: list[Update], shape: _EventShape, moment: float
) -> dict[int, Post]:
    """The added posts that still belong. Those of a backlog have one audience and one load."""
    post_ids: dict[Audience, list[int]] = {}
    for change, _ in updates:
        if isinstance(change, changes.Added):
            post_ids.setdefault(change.audience.as_of(moment), []).append(change.post_id)
    posts: dict[int, Post] = {}
    for audience, ids in post_ids.items():
        await audience.load_posts(ids)
        loaded = audience.loaded
        if shown := tuple(each for each in ids if feed.admits(loaded.posts.get(each), loaded)):
            posts |= await present_to_member(audience, feed.viewer, shown, shape.post)
    return posts


def _event(update: Update, posts: dict[int, Post], shape: _EventShape) -> TimelineEvent | None:
    cursor = encode_live_cursor(update.position)
    match update.change:
        case changes.Added(post_id):
            if post_id not in posts:
                return None
            edge = PostEdge(
                cursor=encode_feed_cursor(post_id, update.position) if shape.edge_cursor else "",
                node=posts[post_id],
            )
            kind = PostChanged if isinstance(update.change, changes.Changed) else PostAdded
            return kind(live_cursor=cursor, edge=edge)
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
