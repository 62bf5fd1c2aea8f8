"""Every kind of feed, defined in SQL. Pages have to equal these queries, and never use them."""

from typing import NamedTuple

from sqlalchemy import text

from fanline.base.text.tags import tag_id
from fanline.feeds.feed import REPOST_WINDOW_MILLISECONDS, window_start
from fanline.feeds.kinds import read_key
from fanline.stores.postgres.database import Database

_VIEWER = """
    WITH followed AS (
        SELECT followee_id AS id, show_reposts FROM follows WHERE follower_id = :viewer
    ), muted AS (
        SELECT target_id AS id FROM mutes WHERE user_id = :viewer
    ), blocked AS (
        SELECT target_id AS id FROM blocks WHERE user_id = :viewer
        UNION SELECT user_id FROM blocks WHERE target_id = :viewer
    ), joined AS (
        SELECT group_id AS id FROM group_members WHERE user_id = :viewer
    ), readable_groups AS NOT MATERIALIZED (
        SELECT id, key FROM groups
        WHERE deleted_at IS NULL AND (NOT is_closed OR id IN (SELECT id FROM joined))
    ), visible_authors AS NOT MATERIALIZED (
        SELECT id AS author_id, is_protected FROM users
        WHERE deleted_at IS NULL AND NOT is_suspended AND id NOT IN (SELECT id FROM blocked)
    ), visible_originals AS NOT MATERIALIZED (
        SELECT * FROM posts JOIN visible_authors USING (author_id)
        WHERE (hidden_by IS NULL OR author_id = :viewer) AND CASE WHEN group_id IS NULL
            THEN NOT is_protected OR author_id = :viewer OR author_id IN (SELECT id FROM followed)
            ELSE (SELECT true FROM readable_groups WHERE id = group_id)
        END
    ), visible AS NOT MATERIALIZED (
        SELECT * FROM visible_originals AS post WHERE repost_of_id IS NULL
        OR (SELECT true FROM visible_originals WHERE id = post.repost_of_id)
    ), heard AS NOT MATERIALIZED (
        SELECT * FROM visible WHERE author_id NOT IN (SELECT id FROM muted)
    ), public AS NOT MATERIALIZED (
        SELECT * FROM heard
        WHERE reply_to_id IS NULL AND repost_of_id IS NULL AND group_id IS NULL AND NOT is_protected
    )
"""
_TAGGED = "SELECT id FROM public JOIN post_tags ON post_id = id AND post_id >= :oldest AND tag_id"

_IN_GROUP = """
    SELECT id FROM heard JOIN group_posts USING (group_id)
    WHERE post_id = id AND post_id >= :oldest AND reply_to_id IS NULL AND group_id
"""


def _circle(members: str) -> str:
    """The posts of some accounts, by the rules for replies and reposts."""
    return f"""
        WITH circle (id) AS ({members}), admitted AS MATERIALIZED (
            SELECT post.id, coalesce(post.repost_of_id, post.id) AS original_id
            FROM circle
            JOIN post_index ON post_index.author_id = circle.id AND post_index.id >= :window_start
            JOIN heard AS post ON post.id = post_index.id
            WHERE post.group_id IS NULL
            AND (post.reply_to_id IS NULL OR post.author_id = :viewer OR (
                (post.reply_to_author_id = :viewer
                 OR post.reply_to_author_id IN (SELECT id FROM circle))
                AND post.reply_to_author_id NOT IN (SELECT * FROM muted UNION SELECT * FROM blocked)
            ))
            AND (post.repost_of_id IS NULL OR (
                post.author_id NOT IN (SELECT id FROM followed WHERE NOT show_reposts)
                AND (SELECT true FROM heard WHERE id = post.repost_of_id)
            ))
        )
        SELECT id FROM (
            SELECT *, lag(id) OVER (PARTITION BY original_id ORDER BY id) AS earlier_id
            FROM admitted
        ) AS entry
        WHERE id = original_id OR earlier_id IS NULL
           OR (id >> 21) - (earlier_id >> 21) > {REPOST_WINDOW_MILLISECONDS}
    """


class Definition(NamedTuple):
    posts: str
    """Selects the feed's ids, given `:viewer` and the name or number in its key as `:name`."""
    sample: str
    """Selects a viewer (0 for a visitor) and a key, for up to `:size` feeds of the kind."""


_ACTIVE = "deleted_at IS NULL AND NOT is_suspended"
_READERS = (
    f"SELECT id FROM users WHERE {_ACTIVE} ORDER BY following_count = 0, random() LIMIT :size"
)


def _read_by_anyone(keys: str) -> str:
    """Pairs some keys with readers, the first of whom is a visitor."""
    return f"""
        SELECT coalesce((ARRAY({_READERS}))[row_number() OVER () - 1], 0), key
        FROM ({keys} LIMIT :size) AS feed (key)
    """


DEFINITIONS = {
    "home": Definition(
        f"""({_circle("SELECT id FROM followed UNION SELECT :viewer")})
        UNION {_TAGGED} IN (SELECT tag_id FROM followed_tags WHERE user_id = :viewer)
        UNION {_IN_GROUP} IN (SELECT id FROM joined)""",
        f"SELECT id, 'home' FROM ({_READERS}) AS reader",
    ),
    "public": Definition(
        "SELECT id FROM public",
        _read_by_anyone("SELECT 'public' FROM generate_series(1, 5)"),
    ),
    "tag": Definition(
        f"{_TAGGED} = :name",
        # Only a post's text has its tags' names, so `verification` takes them from there.
        _read_by_anyone("""SELECT text FROM posts WHERE id = ANY(ARRAY(
            SELECT post_id FROM post_tags ORDER BY random() LIMIT :size))"""),
    ),
    "user": Definition(
        """SELECT visible.id FROM post_index JOIN visible USING (author_id, id)
        WHERE author_id = :name AND group_id IS NULL""",
        _read_by_anyone(
            f"SELECT 'user:u' || id FROM users WHERE {_ACTIVE} AND post_count > 0 ORDER BY random()"
        ),
    ),
    "conversation": Definition(
        """SELECT id FROM replies JOIN heard USING (author_id)
        WHERE id = post_id AND replies.author_id IS NOT NULL AND root_id = :name""",
        _read_by_anyone("""SELECT 'conversation:p' || lpad(CAST(root_id AS text), 19, '0')
            FROM replies WHERE author_id IS NOT NULL GROUP BY root_id ORDER BY random()"""),
    ),
    "list": Definition(
        _circle("""SELECT user_id FROM list_members JOIN lists ON id = list_id
                   WHERE id = :name AND owner_id = :viewer"""),
        f"""SELECT owner_id, 'list:l' || lists.id FROM lists JOIN users ON users.id = owner_id
        WHERE {_ACTIVE} ORDER BY random() LIMIT :size""",
    ),
    "group": Definition(
        f"{_IN_GROUP} = (SELECT id FROM readable_groups WHERE key = :name)",
        # Each group as its newest member reads it, and as someone who is likely not one.
        f"""WITH chosen AS (
            SELECT id, key FROM groups WHERE deleted_at IS NULL
            ORDER BY random() LIMIT (:size + 1) / 2
        )
        (SELECT user_id, 'group:' || key FROM chosen, LATERAL (
            SELECT user_id FROM group_members JOIN users ON users.id = user_id
            WHERE group_id = chosen.id AND {_ACTIVE} ORDER BY seq DESC LIMIT 1
        ) AS member
        UNION ALL {_read_by_anyone("SELECT 'group:' || key FROM chosen")}) LIMIT :size""",
    ),
}


async def defined_feed(
    database: Database, viewer_id: int, key: str, oldest_id: int = 0
) -> list[int]:
    """The ids of a feed's posts, newest first, down to `oldest_id`. The key is a `Feed.key`."""
    kind, name = read_key(key)
    statement = text(f"""
        {_VIEWER} SELECT id FROM ({DEFINITIONS[kind.prefix()].posts}) AS feed
        WHERE id >= :oldest ORDER BY id DESC
    """)
    parameters = {
        "viewer": viewer_id,
        "name": tag_id(str(name)) if kind.prefix() == "tag" else name,
        "oldest": oldest_id,
        "window_start": window_start(oldest_id),
    }
    return [post_id for (post_id,) in await database.rows(statement, **parameters)]
