"""An account's private lists of other accounts."""

import strawberry

from fanline.schema.fields import resolver
from fanline.schema.nested import NestedInfo
from fanline.schema.relay import After, First, Node
from fanline.schema.scalars import FeedKey
from fanline.schema.users import UserConnection


@strawberry.type(description="A private choice of accounts. They need not be followed.")
class List(Node):
    list_id: strawberry.Private[int]

    name: str = strawberry.field(description="What its owner calls it.")
    feed: FeedKey = strawberry.field(description="The feed of its members' posts.")
    member_count: int = strawberry.field(description="Including any that are suspended.")

    @resolver("Its members, the latest to be added first.")
    async def members(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> UserConnection:
        return await info.context.nested.members_of(info, self.list_id, first, after)
