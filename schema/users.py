"""Accounts as others see them."""

from enum import Enum
from typing import TYPE_CHECKING, Annotated

import strawberry
from strawberry.scalars import JSON

from fanline.base.ids import global_user_id
from fanline.edge.execution.presented import Presented, Source
from fanline.model.accounts import AccountRecord
from fanline.model.details import Details
from fanline.model.viewpoint import Viewpoint
from fanline.schema.fields import Fields, resolver
from fanline.schema.nested import NestedInfo
from fanline.schema.relay import ID_DESCRIPTION, After, First, Node, PageInfo
from fanline.schema.scalars import DateTime, stored_json

if TYPE_CHECKING:
    from fanline.schema.posts import PostConnection

_WHEN_NULL = "Null if a block, or the account's protection, keeps the viewer out."


@strawberry.enum(description="How far the viewer has got with following an account.")
class FollowState(Enum):
    NONE = strawberry.enum_value("NONE", description="Not following, and not waiting to.")
    REQUESTED = strawberry.enum_value("REQUESTED", description="Waiting for approval.")
    FOLLOWING = strawberry.enum_value("FOLLOWING", description="Following.")


def _follow_state(details: Details, account_id: int) -> FollowState:
    if details.has("followed", account_id):
        return FollowState.FOLLOWING
    return FollowState.REQUESTED if details.has("requested", account_id) else FollowState.NONE


# A profile shows to everyone or to nobody.
ACCOUNTS = Source(Viewpoint.accounts)
_user = Fields[AccountRecord]()


@strawberry.type(description="An account. Without a viewer, its viewer flags are false or NONE.")
class User(Node, Presented[AccountRecord]):
    id: strawberry.ID = _user.fixed(
        ID_DESCRIPTION, lambda user: strawberry.ID(global_user_id(user.id))
    )
    handle: str = _user.fixed(
        "The unique name that mentions use, without the @. It changes only through `upsertUser`.",
        lambda user: user.handle,
    )
    display_name: str = _user.fixed(
        "The name to show, in any script.", lambda user: user.display_name
    )
    bio: str = _user.fixed(
        "What the account says about itself. May be empty.", lambda user: user.bio
    )
    avatar_url: str | None = _user.fixed(
        "The address of a profile picture.", lambda user: user.avatar_url
    )
    metadata: JSON | None = _user.fixed(
        "Whatever your application stored with `upsertUser`. Anyone can read it.",
        lambda user: stored_json(user.metadata_json),
    )
    is_protected: bool = _user.fixed(
        "Whether followers need approval, and only they see the account's posts.",
        lambda user: user.is_protected,
    )
    is_suspended: bool = _user.fixed(
        "Whether `setSuspended` has hidden the account. Lookups and lists leave such a one out.",
        lambda user: user.is_suspended,
    )
    created_at: DateTime = _user.fixed(
        "When the account was made.", lambda user: DateTime(user.created_at)
    )
    follower_count: int = _user.detail(
        "How many accounts follow this one.", lambda details, id_: details.account(id_).followers
    )
    following_count: int = _user.detail(
        "How many accounts this one follows.", lambda details, id_: details.account(id_).following
    )
    post_count: int = _user.detail(
        "How many posts the account has outside groups.",
        lambda details, id_: details.account(id_).posts,
    )
    is_viewer: bool = _user.personal(
        "Whether this is the viewer's own account.",
        lambda user, viewpoint: user.id == viewpoint.viewer_id,
    )
    viewer_follow_state: FollowState = _user.detail(
        "Whether the viewer follows this account, or has asked to.", _follow_state
    )
    viewer_shows_reposts: bool = _user.detail(
        "Whether the viewer follows this account, or has asked to, with reposts on.",
        lambda details, id_: details.account(id_).shows_reposts,
    )
    follows_viewer: bool = _user.detail(
        "Whether this account follows the viewer.",
        lambda details, id_: details.has("follower", id_),
    )
    viewer_has_muted: bool = _user.detail(
        "Whether the viewer mutes this account.", lambda details, id_: details.has("muted", id_)
    )
    viewer_has_blocked: bool = _user.detail(
        "Whether the viewer blocks this account.", lambda details, id_: details.has("blocked", id_)
    )

    @resolver(
        "The user's id in your application. "
        "Null except for the service key, as itself or acting for a user."
    )
    def external_id(self, info: NestedInfo) -> str | None:
        return self.record.external_id if info.context.caller.has_service_key else None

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
        return await nested.posts_by(info, self.record.id, include_replies, first, after)

    @resolver(f"Who follows this account, newest first. {_WHEN_NULL}")
    async def followers(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> "UserConnection | None":
        nested = info.context.nested
        return await nested.follow_list(info, "followers", self.record.id, first, after)

    @resolver(f"Whom this account follows, newest first. {_WHEN_NULL}")
    async def following(
        self, info: NestedInfo, first: First = None, after: After = None
    ) -> "UserConnection | None":
        nested = info.context.nested
        return await nested.follow_list(info, "following", self.record.id, first, after)


@strawberry.type(description="An account and its place in a list.")
class UserEdge:
    cursor: str = strawberry.field(description="Pass it as `after` to go on from here.")
    node: User = strawberry.field(description="The account.")


@strawberry.type(description="One page of a list of accounts.")
class UserConnection:
    edges: list[UserEdge] = strawberry.field(description="The page's accounts, in order.")
    page_info: PageInfo = strawberry.field(description="How to get the next page.")
