"""Puts the posts that exist into their tag and conversation feeds, while release 1 serves."""

from fanline.base.text.tags import tag_ids_in
from fanline.migrations.steps import backfill, create_index_concurrently, run

revision = "0005"
down_revision = "0004"

_TAGGABLE = """
    SELECT id, author_id, text FROM posts
    WHERE reply_to_id IS NULL AND repost_of_id IS NULL AND (text LIKE '%#%' OR text LIKE '%＃%')
"""
_ADD_TAGS = """
    INSERT INTO post_tags (tag_id, post_id, author_id)
    SELECT * FROM unnest(CAST(:tags AS bigint[]), CAST(:posts AS bigint[]),
                         CAST(:authors AS bigint[]))
    ON CONFLICT DO NOTHING
"""
# Climbs only as far as a reply that has its root, and visits each reply once. LIMIT keeps the
# planner to one probe a step: a scan of the table at each would make a long chain quadratic.
_CLIMB = """
    WITH RECURSIVE climbed AS (
        SELECT post_id, parent_id, root_id FROM replies WHERE {which}
        UNION
        SELECT parent.* FROM climbed, LATERAL (
            SELECT post_id, parent_id, root_id FROM replies
            WHERE post_id = climbed.parent_id LIMIT 1
        ) AS parent
        WHERE climbed.root_id IS NULL
    )
    SELECT * FROM climbed
"""
_SET_ROOTS = """
    UPDATE replies SET root_id = found.root_id
    FROM unnest(CAST(:posts AS bigint[]), CAST(:roots AS bigint[])) AS found (post_id, root_id)
    WHERE replies.post_id = found.post_id AND replies.post_id = ANY(:posts)
"""
_REMOVE_TAGS = """
    DELETE FROM post_tags WHERE (author_id, post_id) IN (
        SELECT * FROM unnest(CAST(:authors AS bigint[]), CAST(:posts AS bigint[]))
    )
"""


def upgrade() -> None:
    backfill("Finding the tags of posts", "posts", "id", _tag_stretch)
    backfill("Finding the conversations of replies", "replies", "post_id", _root_stretch)
    not_deleted = "WHERE author_id IS NOT NULL"
    create_index_concurrently("replies_root", "replies", f"(root_id, post_id) {not_deleted}")
    create_index_concurrently("replies_author", "replies", f"(author_id, root_id) {not_deleted}")


def refile(post_ids: list[int], author_ids: list[int | None]) -> None:
    """For posts that were made, deleted or given a parent behind the backfill's back."""
    run(_REMOVE_TAGS, authors=author_ids, posts=post_ids)
    _tag("id = ANY(:ids)", ids=post_ids)
    _root("post_id = ANY(:ids)", ids=post_ids)


def _tag_stretch(first: int, last: int) -> None:
    _tag("id BETWEEN :first AND :last", first=first, last=last)


def _root_stretch(first: int, last: int) -> None:
    _root("post_id BETWEEN :first AND :last", first=first, last=last)


def _tag(which: str, **parameters: object) -> None:
    posts = run(f"{_TAGGABLE} AND {which}", **parameters)
    rows = [(tag, post.id, post.author_id) for post in posts for tag in tag_ids_in(post.text)]
    if rows:
        tags, post_ids, authors = zip(*sorted(rows), strict=True)
        run(_ADD_TAGS, tags=tags, posts=post_ids, authors=authors)


def _root(which: str, **parameters: object) -> None:
    replies = run(_CLIMB.format(which=which), **parameters).all()
    parents = {reply.post_id: reply.parent_id for reply in replies if reply.root_id is None}
    roots = {reply.post_id: reply.root_id for reply in replies if reply.root_id is not None}
    for start in parents:
        path: dict[int, int] = {}
        at = start
        while at in parents and at not in roots and at not in path:
            path[at] = len(path)
            at = parents[at]
        # Imported replies can answer each other in a circle, which has no first post.
        root = min(list(path)[path[at] :]) if at in path else roots.get(at, at)
        roots |= dict.fromkeys(path, root)
    if parents:
        run(_SET_ROOTS, posts=list(parents), roots=[roots[post_id] for post_id in parents])
