"""An author's posts, a post's replies, and the posts above a reply."""

from collections.abc import Collection, Sequence

from sqlalchemy import text

from fanline.model.viewpoint import Viewpoint
from fanline.stores.postgres.listing import Listing, Page, Window

MAX_ANCESTORS = 40

_ALL_POSTS = Listing("post_index", owner="author_id", position="id", item="id")
_OWN_POSTS = Listing(
    "post_index", owner="author_id", position="id", item="id", where="NOT is_reply"
)
_REPLIES = Listing(
    "replies",
    owner="parent_id",
    position="post_id",
    item="post_id",
    where="author_id IS NOT NULL",
    ascending=True,
)
_ANCESTORS = text(f"""
    WITH RECURSIVE above (start_id, id, steps) AS (
        SELECT post_id, parent_id, 1 FROM replies WHERE post_id = ANY(:ids)
        UNION ALL
        SELECT start_id, parent_id, steps + 1 FROM above JOIN replies ON post_id = above.id
        WHERE steps < {MAX_ANCESTORS}
    )
    SELECT start_id, array_agg(id ORDER BY steps DESC) FROM above GROUP BY start_id
""")


async def posts_by(
    viewpoint: Viewpoint, windows: Sequence[Window], *, include_replies: bool
) -> list[Page]:
    """Newest first, reposts included."""
    listing = _ALL_POSTS if include_replies else _OWN_POSTS
    return await listing.pages(viewpoint.services.database, windows, viewpoint.visible_posts)


async def replies_to(viewpoint: Viewpoint, windows: Sequence[Window]) -> list[Page]:
    """Oldest first."""
    return await _REPLIES.pages(viewpoint.services.database, windows, viewpoint.visible_posts)


async def ancestors_of(viewpoint: Viewpoint, post_ids: Collection[int]) -> dict[int, list[int]]:
    """Oldest first. The walk goes on through posts that are deleted or hidden."""
    chains = dict(await viewpoint.services.database.scan(_ANCESTORS, ids=list(post_ids)))
    visible = await viewpoint.visible_posts({each for chain in chains.values() for each in chain})
    return {
        post_id: [each for each in chains.get(post_id, ()) if each in visible]
        for post_id in post_ids
    }
