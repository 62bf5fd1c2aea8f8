"""Nested lists, many at a time. Each function answers its windows in the order given."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from fanline.feeds.account_listings import AccountList, list_accounts
from fanline.feeds.listings import ancestors_of, posts_by, replies_to
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.cursors import CursorKind, encode_cursor
from fanline.resolvers.paging import page_info
from fanline.resolvers.presenter import present_posts, present_users
from fanline.resolvers.selection import Selection
from fanline.schema.posts import Post, PostConnection, PostEdge
from fanline.schema.relay import PageInfo
from fanline.schema.users import UserConnection, UserEdge
from fanline.stores.postgres.listing import Page, Window

T = TypeVar("T")

ACCOUNT_LISTS = {
    "followers": (AccountList.FOLLOWERS, CursorKind.FOLLOWERS),
    "following": (AccountList.FOLLOWING, CursorKind.FOLLOWING),
    "follow_requests": (AccountList.REQUESTS, CursorKind.FOLLOW_REQUESTS),
    "muted": (AccountList.MUTED, CursorKind.MUTED),
    "blocked": (AccountList.BLOCKED, CursorKind.BLOCKED),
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
    owners = await viewpoint.accounts({window.owner_id for window in windows})
    open_ids = {id_ for id_, owner in owners.items() if await viewpoint.may_see_content_of(owner)}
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
