"""The lists that hang off a post, an account or a group, straight from PostgreSQL."""

from collections.abc import Collection, Sequence
from enum import Enum
from functools import partial

from sqlalchemy import text

from fanline.base.ids import MAX_ID
from fanline.model.viewpoint import Viewpoint
from fanline.stores.postgres.listing import Listing, Page, Window
from fanline.stores.services import Services

MAX_ANCESTORS = 40

_ALL_POSTS = Listing("post_index", owner="author_id", position="id", item="id", account="author_id")
_OWN_POSTS = Listing(
    "post_index",
    owner="author_id",
    position="id",
    item="id",
    account="author_id",
    where="NOT is_reply",
)
_REPLIES = Listing(
    "replies",
    owner="parent_id",
    position="post_id",
    item="post_id",
    account="author_id",
    where="author_id IS NOT NULL",
    ascending=True,
)
_BOOKMARKS = Listing("bookmarks", owner="user_id", position="seq", item="post_id")
_ANCESTORS = text(f"""
    WITH RECURSIVE above (start_id, id, steps) AS (
        SELECT post_id, parent_id, 1 FROM replies WHERE post_id = ANY(:ids)
        UNION ALL
        SELECT start_id, parent_id, steps + 1 FROM above JOIN replies ON post_id = above.id
        WHERE steps < {MAX_ANCESTORS}
    )
    SELECT start_id, array_agg(id ORDER BY steps DESC) FROM above GROUP BY start_id
""")
_GROUPS_JOINED = Listing("group_members", owner="user_id", position="seq", item="group_id")
_LARGEST_GROUPS = text("""
    SELECT member_count, id FROM groups
    WHERE deleted_at IS NULL AND NOT is_closed AND (member_count, id) < (:count, :id)
    ORDER BY member_count DESC, id DESC LIMIT :limit
""")
_REQUEST_COUNT = text("""
    SELECT count(*) FROM follow_requests JOIN users ON users.id = follower_id
    WHERE followee_id = :id AND deleted_at IS NULL AND NOT is_suspended
""")


def _group_members(where: str) -> Listing:
    return Listing("group_members", owner="group_id", position="seq", item="user_id", where=where)


class AccountList(Enum):
    FOLLOWERS = Listing("follows", owner="followee_id", position="seq", item="follower_id")
    FOLLOWING = Listing("follows", owner="follower_id", position="seq", item="followee_id")
    REQUESTS = Listing("follow_requests", owner="followee_id", position="seq", item="follower_id")
    MUTED = Listing("mutes", owner="user_id", position="seq", item="target_id")
    BLOCKED = Listing("blocks", owner="user_id", position="seq", item="target_id")
    LIKERS = Listing("likes", owner="post_id", position="coalesce(seq, -user_id)", item="user_id")
    MEMBERS = Listing("list_members", owner="list_id", position="seq", item="user_id")
    GROUP_MEMBERS = _group_members("true")
    GROUP_ADMINS = _group_members("is_admin")
    GROUP_NON_ADMINS = _group_members("NOT is_admin")


async def posts_by(
    viewpoint: Viewpoint, windows: Sequence[Window], *, include_replies: bool
) -> list[Page]:
    """Newest first, reposts included."""
    listing = _ALL_POSTS if include_replies else _OWN_POSTS
    return await _posts(viewpoint, listing, windows)


async def replies_to(viewpoint: Viewpoint, windows: Sequence[Window]) -> list[Page]:
    """Oldest first."""
    await viewpoint.loaded.load_posts(window.owner_id for window in windows)
    parents = filter(None, (viewpoint.loaded.posts.get(window.owner_id) for window in windows))
    in_group = any(parent.group_id for parent in parents)
    return await _posts(viewpoint, _REPLIES, windows, in_group=in_group)


async def bookmarks_of(viewpoint: Viewpoint, windows: Sequence[Window]) -> list[Page]:
    """Latest bookmark first."""
    database = viewpoint.services.database
    return await _BOOKMARKS.pages(database, windows, visible_items=viewpoint.visible_posts)


async def _posts(
    viewpoint: Viewpoint, listing: Listing, windows: Sequence[Window], *, in_group: bool = False
) -> list[Page]:
    """If some may be in a group, a protected account's cannot be skipped unseen."""
    database = viewpoint.services.database
    open_accounts = partial(viewpoint.open_accounts, in_group=in_group)
    return await listing.pages(database, windows, open_accounts, viewpoint.visible_posts)


async def ancestors_of(viewpoint: Viewpoint, post_ids: Collection[int]) -> dict[int, list[int]]:
    """Oldest first. The walk goes on through posts that are deleted or hidden."""
    chains = dict(await viewpoint.services.database.scan(_ANCESTORS, ids=list(post_ids)))
    visible = await viewpoint.visible_posts({each for chain in chains.values() for each in chain})
    return {
        post_id: [each for each in chains.get(post_id, ()) if each in visible]
        for post_id in post_ids
    }


async def list_accounts(
    viewpoint: Viewpoint, which: AccountList, windows: Sequence[Window]
) -> list[Page]:
    """Most recent first."""

    async def not_blocked(ids: set[int]) -> Collection[int]:
        return await viewpoint.accounts(ids - (await viewpoint.relationships()).blocked)

    judge = not_blocked if which is AccountList.LIKERS else viewpoint.accounts
    return await which.value.pages(viewpoint.services.database, windows, judge)


async def groups_joined(viewpoint: Viewpoint, window: Window) -> Page:
    """Most recent first."""
    database = viewpoint.services.database
    return (await _GROUPS_JOINED.pages(database, [window], viewpoint.readable_groups))[0]


async def largest_groups(viewpoint: Viewpoint, size: int, after: Sequence[int] | None) -> Page:
    """Open ones. An entry, and `after`, is a group's member count and its id."""
    count, group_id = after or (MAX_ID, MAX_ID)
    database = viewpoint.services.database
    rows = await database.rows(_LARGEST_GROUPS, count=count, id=group_id, limit=size + 1)
    return Page([tuple(row) for row in rows[:size]], has_more=len(rows) > size)


async def count_follow_requests(services: Services, account_id: int) -> int:
    [(count,)] = await services.database.rows(_REQUEST_COUNT, id=account_id)
    return int(count)
