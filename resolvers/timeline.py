"""Pages of the home timeline."""

from typing import Annotated

import strawberry

from fanline.base.errors import BadUserInput
from fanline.feeds.pages import home_page
from fanline.resolvers.context import Info
from fanline.resolvers.cursors import decode_home_cursor, encode_home_cursor, encode_live_cursor
from fanline.resolvers.paging import page_info, page_size
from fanline.resolvers.presenter import present_page
from fanline.resolvers.selection import Selection, selection_of
from fanline.schema.fields import resolver
from fanline.schema.posts import PostEdge
from fanline.schema.relay import After, First
from fanline.schema.timeline import HomeTimelineConnection

Last = Annotated[
    int | None,
    strawberry.argument(description="Instead of `first`: how many to take from the older end."),
]
Before = Annotated[
    str | None, strawberry.argument(description="Only posts that are newer than this cursor.")
]


class PageShape:
    """What a selection needs of a page of the home timeline."""

    def __init__(self, selection: Selection) -> None:
        self.node = selection["edges"]["node"]
        self.cursors = "cursor" in selection["edges"]
        self.page_info = selection["pageInfo"]
        self.live_cursor = "liveCursor" in selection


@strawberry.type
class TimelineQueries:
    @resolver(
        "Posts by the viewer and whom the viewer follows, newest first. Scroll down "
        "with `first` and `after`. `last` and `before` fetch what is just above a cursor, in the "
        "same order, but can skip a post that was slow to commit; `homeTimelineEvents` never does."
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
        if first is not None and last is not None:
            raise BadUserInput("last", "Give `first` or `last`, not both.")
        size = page_size(first) if last is None else page_size(last, "last")
        after_id, after_live = (None, None) if after is None else decode_home_cursor(after)
        before_id, before_live = (None, None) if before is None else decode_home_cursor(before)
        # A lone `before` asks for the posts next to the cursor, not for the newest of all.
        backwards = last is not None or (first is None and after is None and before is not None)
        viewpoint, shape = info.context.viewpoint, selection_of(info).derive(PageShape)

        page = await home_page(
            viewpoint,
            size,
            after=after_id,
            before=before_id,
            backwards=backwards,
            look_behind=("hasNextPage" if backwards else "hasPreviousPage") in shape.page_info,
        )
        ids = [post.id for post in page.posts]
        posts = await present_page(viewpoint, page.posts, shape.node)
        live = after_live or before_live or page.position

        def cursor_of(post_id: int) -> str:
            return encode_home_cursor(post_id, live)

        return HomeTimelineConnection(
            edges=[
                PostEdge(cursor=cursor_of(post_id) if shape.cursors else "", node=post)
                for post_id, post in posts.items()
            ],
            page_info=page_info(
                ids, cursor_of, has_next=page.has_next, has_previous=page.has_previous
            ),
            live_cursor=encode_live_cursor(live) if shape.live_cursor else "",
        )
