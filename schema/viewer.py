"""What only an account's owner can read."""

from typing import Annotated

import strawberry

from fanline.schema.fields import resolver
from fanline.schema.groups import GroupConnection
from fanline.schema.lists import List
from fanline.schema.nested import NestedInfo
from fanline.schema.notifications import NotificationConnection, NotificationKind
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

    @resolver(
        "Latest first, as the viewer may see them now. "
        "A walk repeats none, and skips only one that has moved to the top meanwhile."
    )
    async def notifications(
        self,
        info: NestedInfo,
        kinds: Annotated[
            list[NotificationKind] | None, strawberry.argument(description="All, if left out.")
        ] = None,
        first: First = None,
        after: After = None,
    ) -> NotificationConnection:
        names = [kind.name for kind in (NotificationKind if kinds is None else kinds)]
        return await info.context.nested.notifications(info, names, first, after)

    @resolver("The unread ones that `notifications` would show now, counted up to 100.")
    async def unread_notification_count(self, info: NestedInfo) -> int:
        return await info.context.nested.unread_notification_count()

    @resolver("Where the viewer stopped reading a feed. Null if `timeline` is null for it.")
    async def read_marker(self, info: NestedInfo, feed: Feed) -> ReadMarker | None:
        marker: ReadMarker | None = await info.context.nested.read_marker(info, feed)
        return marker

    @resolver("The groups that the viewer is in, the latest to be joined first.")
    async def groups(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> GroupConnection:
        return await info.context.nested.groups(info, first, after)

    @resolver("The viewer's lists, oldest first.")
    async def lists(self, info: NestedInfo) -> list[List]:
        return await info.context.nested.lists()

    @resolver("The tags whose posts join the home timeline, folded and without #. Newest first.")
    async def followed_tags(self, info: NestedInfo) -> list[str]:
        return await info.context.nested.followed_tags()
