"""The lists that hang off a post or an account, straight from PostgreSQL."""

from collections.abc import Collection, Sequence
from enum import Enum

from sqlalchemy import text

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
_REQUEST_COUNT = text("""
    SELECT count(*) FROM follow_requests JOIN users ON users.id = follower_id
    WHERE followee_id = :id AND deleted_at IS NULL AND NOT is_suspended
""")


class AccountList(Enum):
    FOLLOWERS = Listing("follows", owner="followee_id", position="seq", item="follower_id")
    FOLLOWING = Listing("follows", owner="follower_id", position="seq", item="followee_id")
    REQUESTS = Listing("follow_requests", owner="followee_id", position="seq", item="follower_id")
    MUTED = Listing("mutes", owner="user_id", position="seq", item="target_id")
    BLOCKED = Listing("blocks", owner="user_id", position="seq", item="target_id")
    LIKERS = Listing("likes", owner="post_id", position="coalesce(seq, -user_id)", item="user_id")
    MEMBERS = Listing("list_members", owner="list_id", position="seq", item="user_id")


async def posts_by(
    viewpoint: Viewpoint, windows: Sequence[Window], *, include_replies: bool
) -> list[Page]:
    """Newest first, reposts included."""
    listing = _ALL_POSTS if include_replies else _OWN_POSTS
    return await _posts(viewpoint, listing, windows)


async def replies_to(viewpoint: Viewpoint, windows: Sequence[Window]) -> list[Page]:
    """Oldest first."""
    return await _posts(viewpoint, _REPLIES, windows)


async def bookmarks_of(viewpoint: Viewpoint, windows: Sequence[Window]) -> list[Page]:
    """Latest bookmark first."""
    return await _BOOKMARKS.pages(viewpoint.services.database, windows, viewpoint.visible_posts)


async def _posts(viewpoint: Viewpoint, listing: Listing, windows: Sequence[Window]) -> list[Page]:
    database = viewpoint.services.database
    return await listing.pages(database, windows, viewpoint.open_accounts, viewpoint.visible_posts)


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


async def count_follow_requests(services: Services, account_id: int) -> int:
    [(count,)] = await services.database.rows(_REQUEST_COUNT, id=account_id)
    return int(count)
