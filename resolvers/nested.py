"""The lists that hang off posts and users, batched: one field of a whole page is one listing."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from strawberry.dataloader import DataLoader

from fanline.base.ids import MAX_ID
from fanline.feeds.bell import read_notifications, read_unread
from fanline.feeds.kinds import read_key
from fanline.feeds.listings import count_follow_requests, groups_joined
from fanline.feeds.markers import read_marker
from fanline.model.lists import list_ids_of
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers import connections
from fanline.resolvers.cursors import (
    CursorKind,
    decode_cursor,
    decode_notification_cursor,
    decode_post_cursor,
    encode_cursor,
)
from fanline.resolvers.paging import page_info, page_size
from fanline.resolvers.selection import selection_of
from fanline.schema.groups import GroupConnection
from fanline.schema.lists import List
from fanline.schema.nested import AnyInfo, FollowList, OwnList
from fanline.schema.notifications import NotificationConnection
from fanline.schema.posts import Post, PostConnection
from fanline.schema.timeline import ReadMarker
from fanline.schema.users import UserConnection
from fanline.stores.postgres.listing import Window
from fanline.usecases.tags import followed_tags

T = TypeVar("T")


class NestedLoaders:
    """The schema's `NestedFields`, for one viewpoint."""

    def __init__(self, viewpoint: Viewpoint) -> None:
        self.viewpoint = viewpoint
        self._loaders: dict[Hashable, DataLoader[Any, Any]] = {}

    async def posts_by(
        self, info: AnyInfo, user: int, with_replies: bool, first: int | None, after: str | None
    ) -> PostConnection | None:
        window = _post_window(CursorKind.PROFILE, user, first, after)
        return await self._load(window, connections.profiles, selection_of(info), with_replies)

    async def replies_to(
        self, info: AnyInfo, post: int, first: int | None, after: str | None
    ) -> PostConnection:
        window = _post_window(CursorKind.REPLIES, post, first, after)
        return await self._load(window, connections.replies, selection_of(info))

    async def likers_of(
        self, info: AnyInfo, post: int, first: int | None, after: str | None
    ) -> UserConnection:
        window = _account_window("likers", post, first, after)
        return await self._load(window, connections.account_lists, selection_of(info), "likers")

    async def bookmarks(
        self, info: AnyInfo, first: int | None, after: str | None
    ) -> PostConnection:
        position = None if after is None else decode_cursor(after, CursorKind.BOOKMARKS, 1)[0]
        window = Window(self._viewer_id, page_size(first), position)
        return await self._load(window, connections.bookmarks, selection_of(info))

    async def ancestors_of(self, info: AnyInfo, post: int) -> list[Post]:
        return await self._load(post, connections.ancestors, selection_of(info))

    async def follow_list(
        self, info: AnyInfo, which: FollowList, user: int, first: int | None, after: str | None
    ) -> UserConnection | None:
        window = _account_window(which, user, first, after)
        return await self._load(window, connections.follow_lists, selection_of(info), which)

    async def own_list(
        self, info: AnyInfo, which: OwnList, first: int | None, after: str | None
    ) -> UserConnection:
        window = _account_window(which, self._viewer_id, first, after)
        return await self._load(window, connections.account_lists, selection_of(info), which)

    async def follow_request_count(self) -> int:
        return await count_follow_requests(self.viewpoint.services, self._viewer_id)

    async def members_of(
        self, info: AnyInfo, list_id: int, first: int | None, after: str | None
    ) -> UserConnection:
        window = _account_window("members", list_id, first, after)
        return await self._load(window, connections.account_lists, selection_of(info), "members")

    async def group_members(
        self,
        info: AnyInfo,
        group: int,
        are_admins: bool | None,
        first: int | None,
        after: str | None,
    ) -> UserConnection:
        which = {None: "group_members", True: "group_admins", False: "group_non_admins"}[are_admins]
        window = _account_window(which, group, first, after)
        return await self._load(window, connections.account_lists, selection_of(info), which)

    async def groups(self, info: AnyInfo, first: int | None, after: str | None) -> GroupConnection:
        viewpoint, kind = self.viewpoint, CursorKind.GROUPS_JOINED
        position = None if after is None else decode_cursor(after, kind, 1)[0]
        page = await groups_joined(viewpoint, Window(self._viewer_id, page_size(first), position))
        cursors = {id_: encode_cursor(kind, at) for at, id_ in page.entries}
        return await connections.group_connection(
            viewpoint, selection_of(info), cursors, has_next=page.has_more, after=after
        )

    async def notifications(
        self, info: AnyInfo, kinds: list[str], first: int | None, after: str | None
    ) -> NotificationConnection:
        viewpoint, size = self.viewpoint, page_size(first)
        start = MAX_ID if after is None else decode_notification_cursor(after, self._viewer_id)
        found = await read_notifications(viewpoint, size + 1, after=start, kinds=kinds)
        node = selection_of(info)["edges"]["node"]
        edges = await connections.notification_edges(viewpoint, node, found[:size])
        return NotificationConnection(
            edges=edges,
            page_info=page_info(
                edges, attrgetter("cursor"), has_next=len(found) > size, has_previous=bool(after)
            ),
        )

    async def unread_notification_count(self) -> int:
        return len(await read_unread(self.viewpoint))

    async def read_marker(self, info: AnyInfo, feed: str) -> ReadMarker | None:
        viewpoint, key = self.viewpoint, read_key(feed)
        if (opened := await key.open(viewpoint)) is None:
            return None
        post_id = await read_marker(viewpoint.services, opened)
        return await connections.present_marker(viewpoint, selection_of(info), key, opened, post_id)

    async def lists(self) -> list[List]:
        ids = await list_ids_of(self.viewpoint.services.database, self._viewer_id)
        return await connections.own_lists(self.viewpoint, ids)

    async def followed_tags(self) -> list[str]:
        return await followed_tags(self.viewpoint.services, self._viewer_id)

    @property
    def _viewer_id(self) -> int:
        assert self.viewpoint.viewer_id is not None, "Only a viewer is given a Viewer."
        return self.viewpoint.viewer_id

    def _load(
        self, key: Hashable, batch: Callable[..., Awaitable[Sequence[T]]], *shared: Hashable
    ) -> Awaitable[T]:
        """Keys that agree in `shared` go to one call of `batch(viewpoint, *shared, keys)`."""
        loader = self._loaders.get((batch, shared))
        if loader is None:
            loader = DataLoader(partial(batch, self.viewpoint, *shared))
            self._loaders[batch, shared] = loader
        return loader.load(key)


def _post_window(kind: CursorKind, owner: int, first: int | None, after: str | None) -> Window:
    position = None if after is None else decode_post_cursor(after, kind)
    return Window(owner, page_size(first), position)


def _account_window(which: str, owner: int, first: int | None, after: str | None) -> Window:
    _, kind = connections.ACCOUNT_LISTS[which]
    position = None if after is None else decode_cursor(after, kind, 1)[0]
    return Window(owner, page_size(first), position)
