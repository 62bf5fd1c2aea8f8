"""Gives staged posts their ids and links, in the tables `numbered`, `linked` and `threaded`."""

from fanline.base.errors import CommandFailed
from fanline.base.ids import (
    IMPORTED_BIT,
    REPOST_BIT,
    SEQUENCE_SHIFT,
    SEQUENCES_PER_MILLISECOND,
    TIME_SHIFT,
)
from fanline.model.post_rules import DEFAULT_SOURCE
from fanline.tools.imports.accounts import (
    drop_unused_accounts,
    match_accounts,
    skip_unmatched,
    was_deleted,
)
from fanline.tools.imports.groups import NO_SUCH_GROUP, match_groups
from fanline.tools.imports.options import BY_EXTERNAL_ID, BY_HANDLE, owner_name
from fanline.tools.imports.references import existing_posts, fanline_id, global_post_id, gone_post
from fanline.tools.imports.workspace import Workspace

# A row without an id is known by its content. No id from a file starts with a space.
# Metadata counts only where it is all the content, so that the keys of earlier imports still hold.
_INCOMING = f"""
    SELECT *, row_number() OVER same_key AS repeat,
           content <> first_value(content) OVER same_key AS differs
    FROM (
        SELECT staged.line, old_id, account_id AS author_id, unix_ms, content,
               coalesce(old_id, ' ' || content) COLLATE "C" AS key,
               {fanline_id("old_id")} AS exported_id, reply_to, reply_to_author, quote_of,
               repost_of, root, is_reply, external_id
        FROM staged JOIN names ON name = author, LATERAL (
            SELECT left(encode(sha256(convert_to(CAST(
                ROW(account_id, unix_ms, text,
                    coalesce(media_json, CASE WHEN text !~ '[^[:space:]]' THEN metadata_json END),
                    reply_to, quote_of, repost_of)
            AS text) || coalesce(group_key, ''), 'UTF8')), 'base64'), 22) AS content OFFSET 0
        ) AS hashed
        WHERE account_id IS NOT NULL
    ) AS keyed WINDOW same_key AS (PARTITION BY key ORDER BY line)
"""
# A post that was written live has the date on which it arrived, whatever the file says.
_KNOWN = f"""
    SELECT line, coalesce(earlier.post_id, own.id, live.post_id) AS id,
           earlier.post_id >> {TIME_SHIFT} <> unix_ms AND earlier.post_id & {IMPORTED_BIT} <> 0
               OR posts.author_id <> incoming.author_id AS is_another_post
    FROM incoming
        LEFT JOIN imported_posts earlier ON (earlier.source, earlier.old_id) = (:source, key)
        LEFT JOIN imported_posts live
            ON (live.source, live.old_id) = ('{DEFAULT_SOURCE}', external_id)
        LEFT JOIN posts own ON (own.author_id, own.id) = (incoming.author_id, exported_id)
        LEFT JOIN posts ON posts.id = coalesce(earlier.post_id, live.post_id)
    WHERE coalesce(earlier.post_id, own.id, live.post_id) IS NOT NULL
"""
_STORED_PARENTS = existing_posts("""
    SELECT reply_to FROM staged WHERE EXISTS (SELECT FROM groups)
    EXCEPT SELECT old_id FROM staged WHERE NOT EXISTS (SELECT FROM known WHERE line = staged.line)
""")
# Nothing remembers a deleted post's group, so a reply to one has to name it, as an export does.
_UNPLACED = f"""
    SELECT line, old_id, NULL, NULL FROM staged
    WHERE EXISTS (SELECT FROM groups WHERE is_closed)
      AND reply_to IS NOT NULL AND group_key IS NULL AND ({fanline_id("old_id")}) IS NULL
      AND NOT EXISTS (SELECT FROM known JOIN posts USING (id) WHERE known.line = staged.line)
      AND NOT EXISTS (SELECT FROM staged AS parent WHERE parent.old_id = staged.reply_to)
      AND NOT EXISTS (SELECT FROM parents WHERE parents.old_id = staged.reply_to)
      AND (({fanline_id("reply_to")}) IS NOT NULL
           OR EXISTS (SELECT FROM imported_posts WHERE (source, old_id) = (:source, reply_to)))
"""
# A reply is in its parent's group. No `group_id` means a group that does not exist, and no
# `group_key` one that cannot be told.
_GROUPED = f"""
    WITH RECURSIVE parents AS (
        SELECT old_id, group_id FROM ({_STORED_PARENTS}) AS parent JOIN posts ON id = post_id
    ), grouped AS (
        SELECT line, staged.old_id, group_key, group_id
        FROM staged LEFT JOIN named_groups USING (group_key)
        WHERE group_key IS NOT NULL
          AND NOT EXISTS (SELECT FROM staged AS parent WHERE parent.old_id = staged.reply_to)
          AND NOT EXISTS (SELECT FROM parents WHERE parents.old_id = staged.reply_to)
        UNION
        SELECT line, staged.old_id, key, CASE WHEN deleted_at IS NULL THEN id END
        FROM staged JOIN parents ON parents.old_id = reply_to JOIN groups ON id = group_id
        UNION {_UNPLACED}
        UNION
        SELECT reply.line, reply.old_id, grouped.group_key, group_id FROM grouped,
            LATERAL (SELECT line, old_id FROM staged WHERE reply_to = grouped.old_id OFFSET 0) reply
    ) SELECT DISTINCT ON (line) line, group_key, group_id FROM grouped ORDER BY line, group_id DESC
"""
# Posts of one millisecond come after those of earlier imports, in the order of their old ids.
_NUMBERED = f"""
    SELECT incoming.*, known.id, false AS is_new FROM incoming JOIN known USING (line)
    UNION ALL
    SELECT incoming.*,
           coalesce(
               (SELECT max(post_id) | 1 FROM imported_posts
                WHERE post_id >= (unix_ms << {TIME_SHIFT}) + {IMPORTED_BIT}
                  AND post_id < unix_ms + 1 << {TIME_SHIFT}),
               (unix_ms << {TIME_SHIFT}) + {IMPORTED_BIT} - 1
           ) + 1 + (row_number() OVER same_time - 1 << {SEQUENCE_SHIFT})
               + CAST(repost_of IS NOT NULL AS int),
           true
    FROM incoming WHERE NOT EXISTS (SELECT FROM known WHERE known.line = incoming.line)
    WINDOW same_time AS (PARTITION BY unix_ms ORDER BY
        exported_id, repost_of IS NOT NULL, length(old_id), old_id, line)
"""
_REFERENCED = """
    SELECT DISTINCT named FROM numbered, unnest(ARRAY[reply_to, quote_of, repost_of, root])
        AS named
    WHERE coalesce(reply_to, quote_of, repost_of) IS NOT NULL AND named IS NOT NULL
"""
_TARGETS = f"""
    WITH originals AS (
        SELECT key AS old_id, id AS post_id, author_id FROM numbered
        WHERE is_new AND repost_of IS NULL AND key IN (SELECT named FROM referenced)
        UNION ALL {
    existing_posts('''
            SELECT named FROM referenced EXCEPT SELECT key FROM numbered WHERE is_new
        ''')
}
    )
    SELECT * FROM originals
    UNION ALL SELECT key, post_id, originals.author_id
              FROM numbered JOIN originals ON originals.old_id = repost_of WHERE is_new
"""
# An export can name a post that was deleted. Its reply has to stay a reply, or it would show in
# timelines that never had it, so it points at an id that no import can hand out.
_GONE = "CASE WHEN exported_id IS NOT NULL THEN {} END"
# So does a reply to a stranger or to a withheld post. Its id is dated 1970, when nobody posted.
_STAND_IN = f"hashint8extended(id, 0) & {(1 << 55) - 1 & ~IMPORTED_BIT & ~REPOST_BIT}"
_STAYS_A_REPLY = """reply_to IS NOT NULL
    AND (is_reply OR reply_to IN (SELECT old_id FROM staged WHERE author IS NULL))"""
_LINKED = f"""
    SELECT numbered.line, id, numbered.author_id, is_new, exported_id,
           reply_to, quote_of, repost_of,
           coalesce(parent.post_id, {_GONE.format(gone_post("reply_to"))},
                    CASE WHEN {_STAYS_A_REPLY} THEN {_STAND_IN} END) AS reply_to_id,
           coalesce(first.post_id, {_GONE.format(gone_post("root"))}) AS stated_root_id,
           coalesce(parent.author_id, names.account_id, 0) AS reply_to_author_id,
           parent.post_id IS NOT NULL AS has_parent,
           coalesce(quoted.post_id, {_GONE.format(gone_post("quote_of"))}) AS quote_of_id,
           original.post_id AS repost_of_id, original.author_id AS original_author_id,
           row_number() OVER (PARTITION BY original.post_id, numbered.author_id
                              ORDER BY is_new, id) AS repeat
    FROM numbered
        LEFT JOIN targets parent ON parent.old_id = reply_to AND parent.post_id <> id
        LEFT JOIN targets first ON first.old_id = root AND first.post_id <> id
        LEFT JOIN targets quoted ON quoted.old_id = quote_of AND quoted.post_id <> id
        LEFT JOIN targets original ON original.old_id = repost_of
        LEFT JOIN names ON name = reply_to_author
    WHERE coalesce(reply_to, quote_of, repost_of) IS NOT NULL
"""
# Running a file again completes the links to posts that have arrived since.
_RELINKED = f"""
    SELECT linked.*, gains_parent, coalesce(posts.reply_to_id, id) AS head
    FROM linked JOIN posts USING (id) LEFT JOIN grouped USING (line), LATERAL (
        SELECT CASE WHEN posts.reply_to_id IS NULL THEN linked.reply_to_id IS NOT NULL
                    ELSE has_parent AND posts.reply_to_id = {_STAND_IN} END
               AND posts.group_id IS NOT DISTINCT FROM grouped.group_id AS gains_parent
    ) AS judged
    WHERE NOT is_new
      AND (gains_parent OR posts.quote_of_id IS NULL AND linked.quote_of_id IS NOT NULL)
"""
# `above` is the first post of the parent's conversation, as the database has it so far, and `head`
# is what the replies under this one have there.
_NEW_REPLIES = """
    SELECT added.*, coalesce(replies.root_id, stated_root_id, added.parent_id) AS above FROM (
        SELECT line, id, reply_to_id AS parent_id, author_id, stated_root_id, id AS head
        FROM linked WHERE is_new AND reply_to_id IS NOT NULL
        UNION ALL SELECT line, id, reply_to_id, author_id, stated_root_id, head
                  FROM relinked WHERE gains_parent
    ) AS added LEFT JOIN replies ON replies.post_id = added.parent_id
"""
# Walks down from the first posts, and so never reaches a circle. OFFSET 0 keeps each step on the
# index: a join could read the whole table once for each level of a long chain.
_THREADED = """
    WITH RECURSIVE reached AS (
        SELECT *, above AS root_id FROM new_replies
        WHERE NOT EXISTS (SELECT FROM new_replies AS other WHERE other.head = new_replies.above)
        UNION ALL
        SELECT below.*, root_id FROM reached,
            LATERAL (SELECT * FROM new_replies WHERE above = reached.head OFFSET 0) AS below
    ) SELECT * FROM reached
"""
_IN_CIRCLES = "SELECT line FROM new_replies EXCEPT SELECT line FROM threaded"
_SKIPPED_REPOSTS = {
    "no such original": "repost_of_id IS NULL",
    "dated before the original": "repost_of_id > row.id",
    "the original is in a group": """(
        linked.repost_of_id IN (SELECT id FROM numbered JOIN grouped USING (line))
        OR (SELECT group_id IS NOT NULL FROM posts WHERE id = linked.repost_of_id))""",
    # In an export the repost is older than the protection, and its followers still see it.
    "the original is protected": """linked.exported_id IS NULL
        AND EXISTS (SELECT FROM users WHERE users.id = original_author_id AND is_protected)""",
    "already reposted": """(linked.repeat > 1 OR EXISTS (
        SELECT FROM reposts WHERE (original_id, author_id) = (repost_of_id, row.author_id)))""",
}

_MENTIONS = f"""
    SELECT line, jsonb_object_agg(typed, coalesce(by_handle.id, by_id.id)) AS mentions
    FROM staged CROSS JOIN unnest(mentioned, meant) AS mention (typed, name)
        LEFT JOIN users by_handle
            ON left(name, 1) = '{BY_HANDLE}' AND lower(by_handle.handle) = lower(substr(name, 2))
        LEFT JOIN users by_id
            ON left(name, 1) = '{BY_EXTERNAL_ID}' AND by_id.external_id = substr(name, 2)
    WHERE mentioned IS NOT NULL AND (by_id.id IS NOT NULL OR by_handle.id IS NOT NULL AND (
        :reuse_names OR name = :owner OR NOT {was_deleted(BY_HANDLE, "substr(name, 2)")}))
    GROUP BY line
"""


async def plan(work: Workspace, source: str) -> int:
    await match_accounts(work, "author", "reply_to_author")
    await skip_unmatched(work, "author")
    await _number(work, source)
    await _link(work, source)
    await _thread(work)
    lines = "SELECT line FROM numbered WHERE is_new UNION ALL SELECT line FROM relinked"
    await drop_unused_accounts(work, lines, "author", "reply_to_author")
    options = work.options
    owner = owner_name(options.owner or "")
    await work.derive("mentioning", _MENTIONS, reuse_names=options.reuse_names, owner=owner)
    added, relinked = await work.count("numbered WHERE is_new"), await work.count("relinked")
    work.report.count("posts added", added)
    work.report.count("already there", await work.count("numbered WHERE NOT is_new"))
    work.report.count("of those now linked to a post that was missing", relinked)
    return added + relinked


async def _number(work: Workspace, source: str) -> None:
    await work.derive("incoming", _INCOMING)
    await work.skip("is the id of another post above", "incoming AS row WHERE differs", is_bad=True)
    await work.skip("duplicates skipped", "incoming AS row WHERE repeat > 1")
    await work.derive("known", _KNOWN, source=source)
    await work.skip(
        "is the id of an imported post with another author or date; "
        "if this file is from another system, name that with --source",
        "incoming AS row USING known WHERE known.line = row.line AND is_another_post",
        is_bad=True,
    )
    await _place_in_groups(work, source)
    await work.derive("numbered", _NUMBERED)
    if crowded := await work.first(
        f"SELECT line FROM numbered WHERE id >> {TIME_SHIFT} <> unix_ms AND is_new LIMIT 1"
    ):
        raise CommandFailed(
            f"Line {crowded.line}: more than {SEQUENCES_PER_MILLISECOND:,} posts have this very "
            "date. Export the dates with their time of day."
        )


async def _place_in_groups(work: Workspace, source: str) -> None:
    await match_groups(work)
    await work.run("CREATE INDEX ON staged (reply_to) WHERE reply_to IS NOT NULL")
    await work.derive("grouped", _GROUPED, source=source)
    is_new = "NOT EXISTS (SELECT FROM known WHERE known.line = row.line)"
    await work.skip(
        "leads to a deleted post, which may have been in a closed group; "
        "name the group, or leave out the parent to make this a public post",
        f"""incoming AS row USING grouped
            WHERE grouped.line = row.line AND group_key IS NULL AND {is_new}""",
        value="reply_to",
        is_bad=True,
    )
    await work.skip(
        NO_SUCH_GROUP,
        f"""incoming AS row USING grouped
            WHERE grouped.line = row.line AND group_id IS NULL AND {is_new}""",
        value="group_key",
        is_bad=True,
    )
    await work.skip(
        "is not the group of the post that this answers",
        f"""incoming AS row USING staged LEFT JOIN grouped USING (line) WHERE staged.line = row.line
            AND staged.group_key <> coalesce(grouped.group_key, '') AND {is_new}""",
        value="staged.group_key",
        is_bad=True,
    )
    await work.skip(
        "is this row's post, which was imported outside its group and cannot move; delete it",
        """incoming AS row USING grouped JOIN known USING (line) JOIN posts USING (id)
           WHERE grouped.line = row.line AND grouped.group_id <> coalesce(posts.group_id, 0)""",
        value=global_post_id("posts.id"),
        is_bad=True,
    )


async def _link(work: Workspace, source: str) -> None:
    await work.derive("referenced", _REFERENCED)
    await work.derive("targets", _TARGETS, source=source)
    await work.derive("linked", _LINKED)
    await work.derive("relinked", _RELINKED)
    for cause, condition in _SKIPPED_REPOSTS.items():
        await work.skip(
            f"reposts skipped: {cause}",
            f"""numbered AS row USING linked WHERE linked.line = row.line AND row.is_new
                AND linked.repost_of IS NOT NULL AND {condition}""",
            value="linked.repost_of",
        )
    for column, outcome in (
        ("reply_to", "replies kept as plain posts: no such parent"),
        ("quote_of", "quotes kept as plain posts: no such quoted post"),
    ):
        await work.note(
            outcome,
            f"SELECT line, {column} FROM linked WHERE {column} IS NOT NULL AND {column}_id IS NULL",
        )
    await work.note(
        "replies kept off others' home timelines: no such parent",
        f"SELECT line, reply_to FROM linked WHERE reply_to_id = {_STAND_IN}",
    )


async def _thread(work: Workspace) -> None:
    await work.derive("new_replies", _NEW_REPLIES)
    await work.run("CREATE INDEX ON new_replies (above)")
    await work.derive("threaded", _THREADED)
    await work.note(
        "replies kept as plain posts: their parents go round in a circle",
        f"SELECT line, reply_to FROM linked WHERE line IN ({_IN_CIRCLES})",
    )
    await work.run(f"""
        UPDATE linked SET reply_to_id = NULL, has_parent = false WHERE line IN ({_IN_CIRCLES})
    """)
    await work.run("DROP TABLE relinked")
    await work.derive("relinked", _RELINKED)
