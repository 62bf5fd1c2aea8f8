"""How the few fields that have resolvers reach their data, without importing `resolvers`."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any, Literal, Protocol

import strawberry

from fanline.usecases.sessions import Caller

if TYPE_CHECKING:
    from fanline.schema.groups import GroupConnection
    from fanline.schema.notifications import NotificationConnection
    from fanline.schema.posts import Post, PostConnection
    from fanline.schema.users import UserConnection

FollowList = Literal["followers", "following"]
OwnList = Literal["follow_requests", "muted", "blocked"]
AnyInfo = strawberry.Info[Any, None]


class NestedFields(Protocol):
    """Calls for the same field of different objects are answered in one batch."""

    def posts_by(
        self, info: AnyInfo, user: int, with_replies: bool, first: int | None, after: str | None
    ) -> Awaitable["PostConnection | None"]: ...

    def replies_to(
        self, info: AnyInfo, post: int, first: int | None, after: str | None
    ) -> Awaitable["PostConnection | None"]: ...

    def likers_of(
        self, info: AnyInfo, post: int, first: int | None, after: str | None
    ) -> Awaitable["UserConnection"]: ...

    def bookmarks(
        self, info: AnyInfo, first: int | None, after: str | None
    ) -> Awaitable["PostConnection"]: ...

    def ancestors_of(self, info: AnyInfo, post: int) -> Awaitable[list["Post"]]: ...

    def follow_list(
        self, info: AnyInfo, which: FollowList, user: int, first: int | None, after: str | None
    ) -> Awaitable["UserConnection | None"]: ...

    def own_list(
        self, info: AnyInfo, which: OwnList, first: int | None, after: str | None
    ) -> Awaitable["UserConnection"]: ...

    def members_of(
        self, info: AnyInfo, list_id: int, first: int | None, after: str | None
    ) -> Awaitable["UserConnection"]: ...

    def group_members(
        self,
        info: AnyInfo,
        group: int,
        are_admins: bool | None,
        first: int | None,
        after: str | None,
    ) -> Awaitable["UserConnection"]: ...

    def groups(
        self, info: AnyInfo, first: int | None, after: str | None
    ) -> Awaitable["GroupConnection"]: ...

    def notifications(
        self, info: AnyInfo, kinds: list[str], first: int | None, after: str | None
    ) -> Awaitable["NotificationConnection"]: ...

    def unread_notification_count(self) -> Awaitable[int]: ...

    def follow_request_count(self) -> Awaitable[int]: ...

    def read_marker(self, info: AnyInfo, feed: str) -> Awaitable[Any]: ...

    def lists(self) -> Awaitable[list[Any]]: ...

    def followed_tags(self) -> Awaitable[list[str]]: ...


class HasNestedFields(Protocol):
    @property
    def nested(self) -> NestedFields: ...
    @property
    def caller(self) -> Caller: ...


NestedInfo = strawberry.Info[HasNestedFields, None]
