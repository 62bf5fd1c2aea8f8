"""What only an account's owner can read."""

import strawberry

from fanline.schema.fields import resolver
from fanline.schema.lists import List
from fanline.schema.nested import NestedInfo
from fanline.schema.posts import PostConnection
from fanline.schema.relay import After, First
from fanline.schema.timeline import Feed, ReadMarker
from fanline.schema.users import User, UserConnection


@strawberry.type(
    description="The account whose token came with the request, and its private lists."
)
class Viewer:
    user: User = strawberry.field(description="The viewer's profile.")

    @resolver("How many accounts are waiting for approval to follow.")
    async def follow_request_count(self, info: NestedInfo) -> int:
        return await info.context.nested.follow_request_count()

    @resolver("Who is waiting for approval to follow, newest first.")
    async def follow_requests(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> UserConnection:
        return await info.context.nested.own_list(info, "follow_requests", first, after)

    @resolver("Whom the viewer mutes, newest first.")
    async def muted_users(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> UserConnection:
        return await info.context.nested.own_list(info, "muted", first, after)

    @resolver("Whom the viewer blocks, newest first.")
    async def blocked_users(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> UserConnection:
        return await info.context.nested.own_list(info, "blocked", first, after)

    @resolver("The bookmarked posts that the viewer may still see, latest bookmark first.")
    async def bookmarks(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> PostConnection:
        return await info.context.nested.bookmarks(info, first, after)

    @resolver("Where the viewer stopped reading a feed. Null if `timeline` is null for it.")
    async def read_marker(self, info: NestedInfo, feed: Feed) -> ReadMarker | None:
        marker: ReadMarker | None = await info.context.nested.read_marker(info, feed)
        return marker

    @resolver("The viewer's lists, oldest first.")
    async def lists(self, info: NestedInfo) -> list[List]:
        return await info.context.nested.lists()

    @resolver("The tags whose posts join the home timeline, folded and without #. Newest first.")
    async def followed_tags(self, info: NestedInfo) -> list[str]:
        return await info.context.nested.followed_tags()
