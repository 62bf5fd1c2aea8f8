"""What only an account's owner can read."""

import strawberry

from fanline.schema.fields import resolver
from fanline.schema.nested import NestedInfo
from fanline.schema.relay import After, First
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
