"""Which posts belong in a home timeline. Pages and the live stream both go by these.

definition.py says the same in SQL.
"""

from collections.abc import Iterable

from fanline.base.ids import TIME_SHIFT
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships
from fanline.model.viewpoint import is_visible

REPOST_WINDOW_MILLISECONDS = 6 * 60 * 60 * 1000


def window_start(repost_id: int) -> int:
    """The lowest id of a post made within six hours before this one."""
    return ((repost_id >> TIME_SHIFT) - REPOST_WINDOW_MILLISECONDS) << TIME_SHIFT


def admits(viewer: Relationships, post: PostRecord | None, loaded: Loaded) -> bool:
    """Every rule but the six-hour one."""
    if post is None or not is_visible(viewer, post, loaded):
        return False
    author_id = post.author_id
    is_own = author_id == viewer.viewer_id
    if not is_own and (author_id not in viewer.following or author_id in viewer.muted):
        return False
    if post.repost_of_id is not None:
        original = loaded.posts[post.repost_of_id]
        return author_id not in viewer.no_reposts and original.author_id not in viewer.muted
    parent_author_id = post.reply_to_author_id
    if is_own or parent_author_id is None:
        return True
    # The replier is among the followed, or this would not have been reached.
    is_known = parent_author_id == viewer.viewer_id or parent_author_id in viewer.following
    return is_known and not (parent_author_id in viewer.muted or parent_author_id in viewer.blocked)


def is_repeat(
    viewer: Relationships, repost: PostRecord, fellow_reposts: Iterable[PostRecord], loaded: Loaded
) -> bool:
    """The six-hour rule, for an admitted repost and the other reposts of its original."""
    assert repost.repost_of_id is not None
    start = window_start(repost.id)
    return any(
        start <= earlier.id < repost.id and admits(viewer, earlier, loaded)
        for earlier in (loaded.posts[repost.repost_of_id], *fellow_reposts)
    )
