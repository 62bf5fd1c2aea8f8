"""Nested lists, many at a time. Each function answers its windows in the order given."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from strawberry import ID

from fanline.base.ids import global_list_id, rfc3339
from fanline.feeds.bell import NotificationRecord
from fanline.feeds.feed import Feed
from fanline.feeds.kinds import FeedKey
from fanline.feeds.listings import (
    AccountList,
    ancestors_of,
    bookmarks_of,
    list_accounts,
    posts_by,
    replies_to,
)
from fanline.feeds.markers import count_unread
from fanline.model.lists import LISTS
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.cursors import CursorKind, encode_cursor
from fanline.resolvers.paging import page_info
from fanline.resolvers.presenter import present, present_posts, present_users
from fanline.resolvers.selection import Selection
from fanline.schema import scalars
from fanline.schema.groups import Group, GroupConnection, GroupEdge
from fanline.schema.lists import List
from fanline.schema.notifications import Notification, NotificationEdge, NotificationKind
from fanline.schema.posts import Post, PostConnection, PostEdge
from fanline.schema.relay import PageInfo
from fanline.schema.timeline import ReadMarker
from fanline.schema.users import UserConnection, UserEdge
from fanline.stores.postgres.listing import Page, Window

T = TypeVar("T")

ACCOUNT_LISTS = {
    "followers": (AccountList.FOLLOWERS, CursorKind.FOLLOWERS),
    "following": (AccountList.FOLLOWING, CursorKind.FOLLOWING),
    "follow_requests": (AccountList.REQUESTS, CursorKind.FOLLOW_REQUESTS),
    "muted": (AccountList.MUTED, CursorKind.MUTED),
    "blocked": (AccountList.BLOCKED, CursorKind.BLOCKED),
    "likers": (AccountList.LIKERS, CursorKind.LIKERS),
    "members": (AccountList.MEMBERS, CursorKind.MEMBERS),
    "group_members": (AccountList.GROUP_MEMBERS, CursorKind.GROUP_MEMBERS),
    "group_admins": (AccountList.GROUP_ADMINS, CursorKind.GROUP_MEMBERS),
    "group_non_admins": (AccountList.GROUP_NON_ADMINS, CursorKind.GROUP_MEMBERS),
}


async def profiles(
    viewpoint: Viewpoint, selection: Selection, with_replies: bool, windows: list[Window]
) -> list[PostConnection | None]:
    async def load(allowed: list[Window]) -> list[PostConnection]:
        pages = await posts_by(viewpoint, allowed, include_replies=with_replies)
        return await _post_connections(viewpoint, selection, CursorKind.PROFILE, allowed, pages)

    return await _unless_closed(viewpoint, windows, load)


async def replies(
    viewpoint: Viewpoint, selection: Selection, windows: list[Window]
) -> list[PostConnection]:
    pages = await replies_to(viewpoint, windows)
    return await _post_connections(viewpoint, selection, CursorKind.REPLIES, windows, pages)


async def bookmarks(
    viewpoint: Viewpoint, selection: Selection, windows: list[Window]
) -> list[PostConnection]:
    pages = await bookmarks_of(viewpoint, windows)
    return await _post_connections(viewpoint, selection, CursorKind.BOOKMARKS, windows, pages)


async def ancestors(viewpoint: Viewpoint, selection: Selection, ids: list[int]) -> list[list[Post]]:
    chains = await ancestors_of(viewpoint, ids)
    posts = await present_posts(viewpoint, set().union(*chains.values()), selection)
    return [[posts[above] for above in chains.get(id_, ()) if above in posts] for id_ in ids]


async def follow_lists(
    viewpoint: Viewpoint, selection: Selection, which: str, windows: list[Window]
) -> list[UserConnection | None]:
    load = partial(account_lists, viewpoint, selection, which)
    return await _unless_closed(viewpoint, windows, load)


async def account_lists(
    viewpoint: Viewpoint, selection: Selection, which: str, windows: list[Window]
) -> list[UserConnection]:
    account_list, kind = ACCOUNT_LISTS[which]
    pages = await list_accounts(viewpoint, account_list, windows)
    users = await present_users(viewpoint, _ids_in(pages), selection["edges"]["node"])
    return [
        UserConnection(
            edges=[UserEdge(cursor=at, node=user) for at, user in _entries(page, kind, users)],
            page_info=_page_info(window, page, kind),
        )
        for window, page in zip(windows, pages, strict=True)
    ]


async def own_lists(viewpoint: Viewpoint, ids: Sequence[int]) -> list[List]:
    """Those of the lists that are the viewer's."""
    records = await LISTS.get(viewpoint.services, ids)
    return [
        List(
            list_id=record.id,
            id=ID(global_list_id(record.id)),
            name=record.name,
            feed=scalars.FeedKey(f"list:{global_list_id(record.id)}"),
            member_count=len(record.member_ids),
        )
        for record in filter(None, map(records.get, ids))
        if record.owner_id == viewpoint.viewer_id
    ]


async def group_connection(
    viewpoint: Viewpoint,
    selection: Selection,
    cursors: Mapping[int, str],
    *,
    has_next: bool,
    after: str | None,
) -> GroupConnection:
    """`cursors` are by group id, in the page's order."""
    records = await viewpoint.readable_groups(cursors)
    groups = await present(viewpoint, Group, records.values(), selection["edges"]["node"])
    return GroupConnection(
        edges=[GroupEdge(cursor=cursors[id_], node=group) for id_, group in groups.items()],
        page_info=page_info(
            list(cursors), cursors.__getitem__, has_next=has_next, has_previous=after is not None
        ),
    )


async def notification_edges(
    viewpoint: Viewpoint, node: Selection, records: Sequence[NotificationRecord]
) -> list[NotificationEdge]:
    posts = await present_posts(viewpoint, {each.post_id for each in records} - {0}, node["post"])
    actor_ids = {actor_id for each in records for actor_id in each.actor_ids}
    actors = await present_users(viewpoint, actor_ids, node["actors"])
    return [
        NotificationEdge(
            cursor=encode_cursor(CursorKind.NOTIFICATIONS, each.seq, viewpoint.viewer_id or 0),
            node=Notification(
                id=ID(f"n{each.id}"),
                kind=NotificationKind[each.kind],
                post=posts.get(each.post_id),
                actors=[actors[actor_id] for actor_id in each.actor_ids],
                actor_count=each.actor_count,
                updated_at=scalars.DateTime(rfc3339(each.updated_at)),
                is_unread=each.is_unread,
            ),
        )
        for each in records
    ]


async def present_marker(
    viewpoint: Viewpoint, selection: Selection, key: FeedKey, feed: Feed, post_id: int | None
) -> ReadMarker:
    if post_id is None:
        return ReadMarker(cursor=None, unread_count=0)
    unread = await count_unread(viewpoint, key, post_id) if "unreadCount" in selection else 0
    cursor = encode_cursor(CursorKind.MARKER, post_id, feed.checksum)
    return ReadMarker(cursor=cursor, unread_count=unread)


async def _post_connections(
    viewpoint: Viewpoint,
    selection: Selection,
    kind: CursorKind,
    windows: list[Window],
    pages: Sequence[Page],
) -> list[PostConnection]:
    posts = await present_posts(viewpoint, _ids_in(pages), selection["edges"]["node"])
    return [
        PostConnection(
            edges=[PostEdge(cursor=at, node=post) for at, post in _entries(page, kind, posts)],
            page_info=_page_info(window, page, kind),
        )
        for window, page in zip(windows, pages, strict=True)
    ]


async def _unless_closed(
    viewpoint: Viewpoint,
    windows: list[Window],
    load: Callable[[list[Window]], Awaitable[list[T]]],
) -> list[T | None]:
    """None for each window whose owner's protection or block keeps the viewer out."""
    open_ids = await viewpoint.open_accounts({window.owner_id for window in windows})
    allowed = [window for window in windows if window.owner_id in open_ids]
    loaded = dict(zip(allowed, await load(allowed), strict=True)) if allowed else {}
    return [loaded.get(window) for window in windows]


def _ids_in(pages: Sequence[Page]) -> set[int]:
    return {id_ for page in pages for _, id_ in page.entries}


def _entries(page: Page, kind: CursorKind, nodes: Mapping[int, T]) -> list[tuple[str, T]]:
    return [(encode_cursor(kind, at), nodes[id_]) for at, id_ in page.entries if id_ in nodes]


def _page_info(window: Window, page: Page, kind: CursorKind) -> PageInfo:
    return page_info(
        page.entries,
        lambda entry: encode_cursor(kind, entry[0]),
        has_next=page.has_more,
        has_previous=window.after is not None,
    )
