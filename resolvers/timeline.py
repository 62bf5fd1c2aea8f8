"""Pages of feeds."""

from typing import Annotated, TypeVar, cast

import strawberry

from fanline.base.errors import BadUserInput
from fanline.edge.execution.presented import Edges
from fanline.feeds.kinds import HOME, FeedKey, read_key
from fanline.feeds.pages import Window, read_page
from fanline.resolvers.context import Info
from fanline.resolvers.cursors import decode_feed_cursor, encode_feed_cursor, encode_live_cursor
from fanline.resolvers.paging import page_info, page_size
from fanline.resolvers.presenter import load_view
from fanline.resolvers.selection import Selection, selection_of
from fanline.schema.fields import resolver
from fanline.schema.posts import Post, PostEdge
from fanline.schema.relay import After, First
from fanline.schema.timeline import Feed, HomeTimelineConnection, TimelineConnection

Connection = TypeVar("Connection", HomeTimelineConnection, TimelineConnection)

Last = Annotated[
    int | None,
    strawberry.argument(description="Instead of `first`: how many to take from the older end."),
]
Before = Annotated[
    str | None, strawberry.argument(description="Only posts that are newer than this cursor.")
]


class _PageShape:
    def __init__(self, selection: Selection) -> None:
        self.node = selection["edges"]["node"]
        self.page_info = selection["pageInfo"]
        self.live_cursor = "liveCursor" in selection


@strawberry.type
class TimelineQueries:
    @resolver(
        "The viewer's posts and those of their followed accounts, tags and groups, newest first. "
        "Scroll down with `first` and `after`. `last` and `before` fetch what is just above a "
        "cursor, in the same order, but can skip a post that was slow to commit; "
        "`homeTimelineEvents` never does."
    )
    async def home_timeline(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> HomeTimelineConnection | None:
        info.context.require_viewer()
        return await _page(info, HomeTimelineConnection, HOME, first, after, last, before)

    @resolver(
        "Any feed, paged as `homeTimeline` is. "
        "Null if the feed does not exist or the viewer may not read it."
    )
    async def timeline(
        self,
        info: Info,
        feed: Feed,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> TimelineConnection | None:
        return await _page(info, TimelineConnection, read_key(feed), first, after, last, before)


async def _page(
    info: Info,
    connection: type[Connection],
    key: FeedKey,
    first: int | None,
    after: str | None,
    last: int | None,
    before: str | None,
) -> Connection | None:
    if first is not None and last is not None:
        raise BadUserInput("last", "Give `first` or `last`, not both.")
    size = page_size(first) if last is None else page_size(last, "last")
    start, end = (None if each is None else decode_feed_cursor(each) for each in (after, before))
    # A lone `before` asks for the posts next to the cursor, not for the newest of all.
    backwards = last is not None or (first is None and after is None and before is not None)
    viewpoint, shape = info.context.viewpoint, selection_of(info).derive(_PageShape)
    window = Window(
        size,
        after=start.post_id if start else None,
        before=end.post_id if end else None,
        backwards=backwards,
        look_behind=("hasNextPage" if backwards else "hasPreviousPage") in shape.page_info,
    )

    if (page := await read_page(viewpoint, key, window)) is None:
        return None
    live = page.position
    for cursor in filter(None, (end, start)):
        cursor.require_feed(page.feed)
        live = cursor.live or live
    view = await load_view(viewpoint, Post, page.posts, shape.node)

    def cursor_of(post_id: int) -> str:
        return encode_feed_cursor(post_id, live)

    return connection(
        edges=cast(list[PostEdge], Edges(PostEdge, Post, page.posts, view, cursor_of)),
        page_info=page_info(
            page.posts,
            lambda post: cursor_of(post.id),
            has_next=page.has_next,
            has_previous=page.has_previous,
        ),
        live_cursor=encode_live_cursor(live) if shape.live_cursor else "",
    )
