"""Accounts as others see them. The presenter sets only the attributes that a query selects."""

from enum import Enum
from typing import TYPE_CHECKING, Annotated

import strawberry
from strawberry.scalars import JSON

from fanline.schema.fields import resolver
from fanline.schema.nested import NestedInfo
from fanline.schema.relay import After, First, Node, PageInfo
from fanline.schema.scalars import DateTime

if TYPE_CHECKING:
    from fanline.schema.posts import PostConnection

_WHEN_NULL = "Null if a block, or the account's protection, keeps the viewer out."


@strawberry.enum(description="How far the viewer has got with following an account.")
class FollowState(Enum):
    NONE = strawberry.enum_value("NONE", description="Not following, and not waiting to.")
    REQUESTED = strawberry.enum_value("REQUESTED", description="Waiting for approval.")
    FOLLOWING = strawberry.enum_value("FOLLOWING", description="Following.")


@strawberry.type(description="An account. Without a viewer, its viewer flags are false or NONE.")
class User(Node):
    account_id: strawberry.Private[int]

    handle: str = strawberry.field(
        description="The unique name that mentions use, without the @. "
        "It changes only through `upsertUser`."
    )
    display_name: str = strawberry.field(description="The name to show, in any script.")
    bio: str = strawberry.field(description="What the account says about itself. May be empty.")
    avatar_url: str | None = strawberry.field(description="The address of a profile picture.")
    metadata: JSON | None = strawberry.field(
        description="Whatever your application stored with `upsertUser`. Anyone can read it."
    )
    is_protected: bool = strawberry.field(
        description="Whether followers need approval, and only they see the account's posts."
    )
    created_at: DateTime = strawberry.field(description="When the account was made.")
    follower_count: int = strawberry.field(description="How many accounts follow this one.")
    following_count: int = strawberry.field(description="How many accounts this one follows.")
    post_count: int = strawberry.field(description="How many posts the account has.")
    is_viewer: bool = strawberry.field(description="Whether this is the viewer's own account.")
    viewer_follow_state: FollowState = strawberry.field(
        description="Whether the viewer follows this account, or has asked to."
    )
    viewer_shows_reposts: bool = strawberry.field(
        description="Whether the viewer follows this account, or has asked to, with reposts on."
    )
    follows_viewer: bool = strawberry.field(description="Whether this account follows the viewer.")
    viewer_has_muted: bool = strawberry.field(description="Whether the viewer mutes this account.")
    viewer_has_blocked: bool = strawberry.field(
        description="Whether the viewer blocks this account."
    )

    @resolver(f"The account's posts and reposts, newest first. {_WHEN_NULL}")
    async def posts(
        self,
        info: NestedInfo,
        include_replies: Annotated[
            bool, strawberry.argument(description="Set to false to leave replies out.")
        ] = True,
        first: First = None,
        after: After = None,
    ) -> Annotated["PostConnection", strawberry.lazy("fanline.schema.posts")] | None:
        nested = info.context.nested
        return await nested.posts_by(info, self.account_id, include_replies, first, after)

    @resolver(f"Who follows this account, newest first. {_WHEN_NULL}")
    async def followers(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> "UserConnection | None":
        nested = info.context.nested
        return await nested.follow_list(info, "followers", self.account_id, first, after)

    @resolver(f"Whom this account follows, newest first. {_WHEN_NULL}")
    async def following(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> "UserConnection | None":
        nested = info.context.nested
        return await nested.follow_list(info, "following", self.account_id, first, after)


@strawberry.type(description="An account and its place in a list.")
class UserEdge:
    cursor: str = strawberry.field(description="Pass it as `after` to go on from here.")
    node: User = strawberry.field(description="The account.")


@strawberry.type(description="One page of a list of accounts.")
class UserConnection:
    edges: list[UserEdge] = strawberry.field(description="The page's accounts, in order.")
    page_info: PageInfo = strawberry.field(description="How to get the next page.")
