"""Likes. Both of these set a state, and return the original post's id."""

from sqlalchemy import text

from fanline.model.events import Liked, Unliked
from fanline.model.loaded import Loaded
from fanline.model.viewpoint import Viewpoint
from fanline.stores import event_log
from fanline.stores.postgres.lock_waits import lock_timeout
from fanline.stores.services import Services
from fanline.usecases.locks import ACTIVE_VIEWER, inactive_viewer
from fanline.usecases.targets import find_original, no_such_post, require_visible
from fanline.usecases.transactions import transaction

_INSERT = text(f"""
    WITH viewer AS (SELECT id FROM users WHERE {ACTIVE_VIEWER} FOR NO KEY UPDATE),
         post AS (SELECT posts.id FROM posts, viewer WHERE posts.id = :post FOR KEY SHARE OF posts),
         made AS (INSERT INTO likes SELECT id, :viewer FROM post
                  ON CONFLICT DO NOTHING RETURNING post_id),
         counted AS (INSERT INTO like_changes SELECT post_id, 1 FROM made),
         recorded AS ({event_log.recording("made")})
    SELECT EXISTS (SELECT FROM viewer), EXISTS (SELECT FROM post)
""")
_DELETE = text("""
    WITH gone AS (DELETE FROM likes WHERE post_id = :post AND user_id = :viewer RETURNING post_id)
    INSERT INTO like_changes SELECT post_id, -1 FROM gone
""")


async def like(services: Services, viewer_id: int, post_id: int) -> int:
    """Judged as a read is, so that the write is one statement."""
    viewpoint = Viewpoint(services, viewer_id, Loaded(services, as_of=services.cache.reads))
    if not (post := (await viewpoint.visible_posts([post_id])).get(post_id)):
        raise no_such_post()
    original = viewpoint.loaded.posts[post.repost_of_id or post_id]
    liked = Liked(viewer_id, original.author_id, original.id)
    async with transaction(services, alone=True) as tx:
        is_active, is_there = await tx.first(
            _INSERT,
            viewer=viewer_id,
            post=original.id,
            event=event_log.encode(liked),
            lock_timeout=lock_timeout(),
        )
        if not is_there:
            raise no_such_post() if is_active else inactive_viewer()
        # Even if it was liked already: that like may have died before it reached the cache.
        tx.recorded.append(liked)
    return original.id


async def unlike(services: Services, viewer_id: int, post_id: int) -> int:
    """Takes the like back even from a post that is hidden by now, and only then says so."""
    async with transaction(services, viewer_id) as tx:
        target = await find_original(tx, viewer_id, post_id)
        if target and await tx.run(_DELETE, post=target.post_id, viewer=viewer_id):
            tx.emit(Unliked(viewer_id, target.author_id, target.post_id))
    return require_visible(target).post_id
