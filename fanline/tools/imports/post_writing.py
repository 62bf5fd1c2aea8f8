"""Writes the posts that `post_plan` numbered and linked, with their indexes and counts."""

from sqlalchemy import text

from fanline.model.events import PostsImported
from fanline.model.post_rules import DEFAULT_SOURCE
from fanline.stores import event_log
from fanline.stores.postgres.engines import plain
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.tools.imports.accounts import lock_accounts
from fanline.tools.imports.groups import hold_groups
from fanline.tools.imports.references import add_to_counts, hold_posts
from fanline.tools.imports.workspace import Workspace

_MONTHS = text("""
    SELECT DISTINCT date_trunc('month', to_timestamp(day * 86400), 'UTC')
    FROM (SELECT DISTINCT unix_ms / 86400000 AS day FROM numbered WHERE is_new) AS days
""")
_NEW_REPOSTS = """
    SELECT repost_of_id, linked.author_id, linked.id, original_author_id
    FROM linked JOIN numbered USING (line) WHERE linked.is_new AND repost_of_id IS NOT NULL
"""
_WRITES = (
    """INSERT INTO posts (id, author_id, text, media_json, metadata_json, reply_to_id,
                          reply_to_author_id, quote_of_id, repost_of_id, mentions, group_id,
                          edited_at, hidden_by)
       SELECT numbered.id, numbered.author_id, text, media_json, metadata_json, reply_to_id,
              CASE WHEN reply_to_id IS NOT NULL THEN reply_to_author_id END,
              quote_of_id, repost_of_id, mentions, group_id, edited_at, hidden_by
       FROM numbered JOIN staged USING (line) LEFT JOIN linked USING (line)
           LEFT JOIN mentioning USING (line) LEFT JOIN grouped USING (line)
       WHERE numbered.is_new ORDER BY numbered.id""",
    """INSERT INTO post_index (author_id, id, is_reply)
       SELECT numbered.author_id, numbered.id, reply_to_id IS NOT NULL
       FROM numbered LEFT JOIN linked USING (line) LEFT JOIN grouped USING (line)
       WHERE numbered.is_new AND group_id IS NULL ORDER BY 1, 2""",
    """INSERT INTO group_posts (group_id, is_reply, post_id, author_id)
       SELECT group_id, reply_to_id IS NOT NULL, numbered.id, numbered.author_id
       FROM numbered JOIN grouped USING (line) LEFT JOIN linked USING (line)
       WHERE numbered.is_new ORDER BY 1, 2, 3""",
    """INSERT INTO post_tags (tag_id, post_id, author_id)
       SELECT unnest(tag_ids), numbered.id, numbered.author_id
       FROM numbered JOIN staged USING (line) LEFT JOIN linked USING (line)
           LEFT JOIN grouped USING (line)
       WHERE numbered.is_new AND tag_ids IS NOT NULL AND reply_to_id IS NULL AND group_id IS NULL
       ORDER BY 1, 2""",
    """INSERT INTO replies (post_id, parent_id, author_id, root_id, group_id)
       SELECT id, parent_id, author_id, root_id, group_id
       FROM threaded LEFT JOIN grouped USING (line) ORDER BY id
       ON CONFLICT (post_id) DO UPDATE SET parent_id = excluded.parent_id""",
    f"INSERT INTO reposts (original_id, author_id, post_id, original_author_id) {_NEW_REPOSTS}",
    """UPDATE posts SET quote_of_id = coalesce(posts.quote_of_id, relinked.quote_of_id),
           reply_to_id = CASE WHEN gains_parent THEN relinked.reply_to_id
                              ELSE posts.reply_to_id END,
           reply_to_author_id = CASE WHEN gains_parent THEN relinked.reply_to_author_id
                                     ELSE posts.reply_to_author_id END
       FROM relinked WHERE posts.id = relinked.id""",
    """UPDATE post_index SET is_reply = true FROM relinked
       WHERE gains_parent AND (post_index.author_id, post_index.id)
                            = (relinked.author_id, relinked.id)""",
    """UPDATE group_posts SET is_reply = true FROM relinked
       WHERE gains_parent AND (group_posts.author_id, post_id) = (relinked.author_id, id)""",
    """DELETE FROM post_tags USING relinked
       WHERE gains_parent AND (post_tags.author_id, post_id) = (relinked.author_id, relinked.id)""",
    """UPDATE replies SET root_id = threaded.root_id FROM threaded JOIN relinked USING (id)
       WHERE replies.root_id = threaded.head""",
)
_REMEMBER = f"""
    INSERT INTO imported_posts (source, old_id, post_id)
    SELECT CAST(:source AS text), key, id FROM numbered WHERE is_new
    UNION SELECT '{DEFAULT_SOURCE}', external_id, id FROM numbered
          WHERE is_new AND external_id IS NOT NULL
    ORDER BY 2
"""
_POINTED_AT = """
    SELECT repost_of_id FROM linked WHERE is_new AND repost_of_id IS NOT NULL
    UNION ALL SELECT parent_id FROM threaded UNION ALL SELECT id FROM relinked
"""
# A deletion that came while the import ran could not see its rows, so they follow it here.
_FOLLOW_DELETIONS = (
    """WITH orphans AS (
           DELETE FROM numbered USING linked JOIN deleted ON deleted.id = repost_of_id
           WHERE numbered.line = linked.line AND numbered.is_new
           RETURNING numbered.id, numbered.author_id, repost_of_id
       ), unindexed AS (
           DELETE FROM post_index WHERE (author_id, id) IN (SELECT author_id, id FROM orphans)
       ), unreposted AS (
           DELETE FROM reposts
           WHERE (original_id, author_id) IN (SELECT repost_of_id, author_id FROM orphans)
       ) DELETE FROM posts WHERE id IN (SELECT id FROM orphans)""",
    "UPDATE replies SET author_id = NULL FROM deleted WHERE post_id = deleted.id",
    "DELETE FROM threaded USING deleted WHERE threaded.id = deleted.id",
    "DELETE FROM threaded USING deleted WHERE parent_id = deleted.id",
)
_COUNTS = (
    """UPDATE users SET post_count = post_count + count
       FROM (SELECT author_id, count(*) FROM numbered LEFT JOIN grouped USING (line)
             WHERE is_new AND group_id IS NULL GROUP BY 1) AS added
       WHERE users.id = author_id""",
    add_to_counts(
        "replies", "SELECT parent_id FROM threaded JOIN linked USING (id) WHERE has_parent"
    ),
    add_to_counts("reposts", f"SELECT repost_of_id FROM ({_NEW_REPOSTS}) AS added"),
)


async def write(work: Workspace, source: str) -> None:
    await ensure_partitions(work.services.database, await work.connection.scalars(_MONTHS))
    for statement in _WRITES:
        await work.run(statement)
    await work.run(_REMEMBER, source=source)
    await lock_accounts(work, "SELECT author_id FROM numbered WHERE is_new")
    await hold_groups(work, "SELECT group_id FROM grouped JOIN numbered USING (line) WHERE is_new")
    await hold_posts(work, _POINTED_AT)
    for statement in (*_FOLLOW_DELETIONS, *_COUNTS):
        await work.run(statement)
    first_id, last_id = await work.first("SELECT min(id), max(id) FROM numbered WHERE is_new")
    if first_id is not None:
        await event_log.record(await plain(work.connection), [PostsImported(0, first_id, last_id)])
