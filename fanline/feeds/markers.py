"""Where each viewer stopped reading a feed."""

from sqlalchemy import text

from fanline.feeds.feed import Feed
from fanline.feeds.kinds import FeedKey
from fanline.feeds.pages import Window, read_page
from fanline.model.viewpoint import Viewpoint
from fanline.stores.services import Services
from fanline.usecases.locks import lock_viewer
from fanline.usecases.transactions import transaction

MAX_UNREAD = 100

_READ = text("SELECT post_id FROM read_markers WHERE user_id = :viewer AND feed = :feed")
_MARK = text("""
    INSERT INTO read_markers VALUES (:viewer, :feed, :post) ON CONFLICT (user_id, feed)
    DO UPDATE SET post_id = greatest(read_markers.post_id, :post) RETURNING post_id
""")


async def read_marker(services: Services, feed: Feed) -> int | None:
    """The id of the newest post read."""
    rows = await services.database.rows(_READ, viewer=feed.viewer.viewer_id, feed=feed.key)
    return rows[0].post_id if rows else None


async def mark_read(services: Services, feed: Feed, post_id: int) -> int:
    """Never moves the marker back. Returns where it is now."""
    viewer_id = feed.viewer.viewer_id
    async with transaction(services) as tx:
        await lock_viewer(tx, viewer_id)
        return int(await tx.value(_MARK, viewer=viewer_id, feed=feed.key, post=post_id))


async def count_unread(viewpoint: Viewpoint, key: FeedKey, marker: int) -> int:
    """Other people's posts above the marker that a page would show now."""
    window = Window(MAX_UNREAD, before=marker, without_author=viewpoint.viewer_id)
    page = await read_page(viewpoint, key, window)
    return len(page.posts) if page else 0
