"""The home timeline, defined. Every page has to equal this query; no page is served by it."""

from sqlalchemy import text

from fanline.feeds.rules import REPOST_WINDOW_MILLISECONDS, window_start
from fanline.stores.postgres.database import Database

_DEFINITION = text(f"""
    WITH followed AS (
        SELECT followee_id AS id, show_reposts FROM follows WHERE follower_id = :viewer
    ), muted AS (
        SELECT target_id AS id FROM mutes WHERE user_id = :viewer
    ), blocked AS (
        SELECT target_id AS id FROM blocks WHERE user_id = :viewer
        UNION SELECT user_id FROM blocks WHERE target_id = :viewer
    ), visible_authors AS NOT MATERIALIZED (
        SELECT id FROM users
        WHERE deleted_at IS NULL AND NOT is_suspended AND id NOT IN (SELECT id FROM blocked)
          AND (NOT is_protected OR id = :viewer OR id IN (SELECT id FROM followed))
    ), admitted AS MATERIALIZED (
        SELECT post.id, coalesce(post.repost_of_id, post.id) AS original_id
        FROM (SELECT id FROM followed UNION SELECT :viewer) AS source
        JOIN visible_authors USING (id)
        JOIN post_index ON post_index.author_id = source.id AND post_index.id >= :window_start
        JOIN posts AS post ON post.id = post_index.id
        WHERE post.author_id NOT IN (SELECT id FROM muted)
          AND (post.reply_to_id IS NULL OR post.author_id = :viewer OR (
              (post.reply_to_author_id IN (:viewer, post.author_id)
               OR post.reply_to_author_id IN (SELECT id FROM followed))
              AND post.reply_to_author_id NOT IN (SELECT id FROM muted UNION SELECT id FROM blocked)
          ))
          AND (post.repost_of_id IS NULL OR (
              post.author_id NOT IN (SELECT id FROM followed WHERE NOT show_reposts)
              AND (SELECT original.author_id NOT IN (SELECT id FROM muted)
                   FROM posts AS original JOIN visible_authors ON visible_authors.id = author_id
                   WHERE original.id = post.repost_of_id)
          ))
    )
    SELECT id FROM (
        SELECT id, original_id, lag(id) OVER (PARTITION BY original_id ORDER BY id) AS earlier_id
        FROM admitted
    ) AS entry
    WHERE id >= :oldest AND (
        id = original_id OR earlier_id IS NULL
        OR (id >> 21) - (earlier_id >> 21) > {REPOST_WINDOW_MILLISECONDS}
    )
    ORDER BY id DESC
""")


async def defined_timeline(database: Database, viewer_id: int, oldest_id: int = 0) -> list[int]:
    """The ids of the timeline's posts, newest first, down to `oldest_id`."""
    rows = await database.rows(
        _DEFINITION, viewer=viewer_id, oldest=oldest_id, window_start=window_start(oldest_id)
    )
    return [post_id for (post_id,) in rows]
