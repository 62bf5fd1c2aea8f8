"""Writes each kind of row that can be imported as JSON Lines, all from one snapshot."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

import msgspec
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from fanline.base.errors import CommandFailed
from fanline.base.ids import created_at, global_post_id
from fanline.model.post_rules import Moderator
from fanline.stores.services import Services
from fanline.tools.imports.files import replacing
from fanline.tools.imports.follow_merging import KINDS

_ROWS_PER_FETCH = 2000
_POST_ID_COLUMNS = ("id", "post", "reply_to", "quote_of", "repost_of", "conversation_root")
_JSON_COLUMNS = ("media", "metadata", "mentioned_accounts")

_RELATIONSHIPS = " UNION ALL ".join(
    f"""SELECT '{kind}' AS kind, {actor} AS from_id, {target} AS to_id, seq,
               {"show_reposts" if actor == "follower_id" else "CAST(NULL AS boolean)"} AS shows
        FROM {table}"""
    for kind, (table, actor, target) in KINDS.items()
)
# In the order in which to import them. A deleted account has no handle, and what is not yet
# erased of it stays out.
_FILES = {
    "users": """
        SELECT handle, external_id, display_name, nullif(bio, '') AS bio, avatar_url,
               metadata_json AS metadata, is_protected, is_suspended, created_at
        FROM users WHERE handle IS NOT NULL ORDER BY id""",
    "follows": f"""
        SELECT follower.handle AS follower, followee.handle AS followee, kind, shows AS show_reposts
        FROM ({_RELATIONSHIPS}) AS edges
            JOIN users follower ON follower.id = from_id AND follower.handle IS NOT NULL
            JOIN users followee ON followee.id = to_id AND followee.handle IS NOT NULL
        ORDER BY kind, seq""",
    "groups": """
        SELECT key, CASE WHEN is_closed THEN 'closed' ELSE 'open' END AS access, name,
               nullif(description, '') AS description, metadata_json AS metadata
        FROM groups WHERE deleted_at IS NULL ORDER BY id""",
    "members": """
        SELECT key AS "group", handle AS "user", is_admin
        FROM group_members JOIN users ON users.id = user_id AND handle IS NOT NULL
            JOIN groups ON groups.id = group_id AND groups.deleted_at IS NULL ORDER BY seq""",
    "posts": """
        SELECT posts.id, author.handle AS author, text, media_json AS media,
               posts.metadata_json AS metadata, reply_to_id AS reply_to,
               answered.handle AS reply_to_author, quote_of_id AS quote_of,
               repost_of_id AS repost_of, nullif(root_id, reply_to_id) AS conversation_root,
               groups.key AS "group", edited_at, hidden_by,
               external_post_id(posts.id) AS post_external_id,
               CASE WHEN text ~ '[@＠]' THEN (
                   SELECT CAST(coalesce(jsonb_object_agg(mention.key, '@' || handle), '{}') AS text)
                   FROM jsonb_each(mentions) AS mention, LATERAL (
                       -- OFFSET 0 keeps it on the index: a join reads every user for each post.
                       SELECT handle FROM users WHERE id = CAST(value AS bigint) OFFSET 0
                   ) AS meant WHERE handle IS NOT NULL
               ) END AS mentioned_accounts
        FROM posts JOIN users author ON author.id = posts.author_id
                AND author.handle IS NOT NULL
            LEFT JOIN users answered ON answered.id = reply_to_author_id
            LEFT JOIN replies ON post_id = posts.id
            LEFT JOIN groups ON groups.id = posts.group_id
        WHERE groups.deleted_at IS NULL ORDER BY posts.id""",
    "likes": """
        SELECT handle AS "user", post_id AS post
        FROM likes JOIN users ON users.id = user_id AND handle IS NOT NULL
        ORDER BY post_id, coalesce(seq, -user_id)""",
    "bookmarks": """
        SELECT handle AS "user", post_id AS post
        FROM bookmarks JOIN users ON users.id = user_id AND handle IS NOT NULL ORDER BY seq""",
    "lists": """
        SELECT 'l' || lists.id AS list_id, owner.handle AS owner, name, member.handle AS member
        FROM lists JOIN users owner ON owner.id = owner_id AND owner.handle IS NOT NULL
            LEFT JOIN (list_members JOIN users member ON member.id = user_id
                       AND member.handle IS NOT NULL) ON list_id = lists.id
        ORDER BY lists.id, seq""",
    "tags": """
        SELECT handle AS "user", tag
        FROM followed_tags JOIN users ON users.id = user_id AND handle IS NOT NULL ORDER BY seq""",
    "markers": """
        SELECT reader.handle AS "user", coalesce('user:' || shown.handle, feed) AS feed,
               post_id AS post
        FROM read_markers JOIN users reader ON reader.id = user_id AND reader.handle IS NOT NULL
            LEFT JOIN users shown ON shown.id = CAST(substring(feed, '^user.u(\\d+)$') AS bigint)
        WHERE shown.handle IS NOT NULL OR feed NOT LIKE 'user:%' ORDER BY user_id, 2""",
}


async def export(services: Services, folder: Path) -> dict[Path, int]:
    """Returns each file with its number of rows."""
    paths = {folder / f"{name}.jsonl": query for name, query in _FILES.items()}
    if taken := next((path for path in paths if path.exists()), None):
        raise CommandFailed(f"{taken} exists. Name a new folder, or remove the earlier export.")
    folder.mkdir(parents=True, exist_ok=True)  # noqa: ASYNC240
    with ExitStack() as files:
        async with services.database.bulk() as connection:
            await connection.execute(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
            await connection.execute(text("SET LOCAL jit = off"))
            return {
                path: await _write(connection, query, files.enter_context(replacing(path)))
                for path, query in paths.items()
            }


async def _write(connection: AsyncConnection, query: str, file: TextIO) -> int:
    count = 0
    encode_lines = msgspec.json.Encoder().encode_lines
    async with connection.stream(text(query)) as result:
        columns = list(result.keys())
        async for rows in result.partitions(_ROWS_PER_FETCH):
            file.write(encode_lines([_record(columns, tuple(row)) for row in rows]).decode())
            count += len(rows)
    return count


def _record(columns: list[str], row: tuple[Any, ...]) -> dict[str, object]:
    record = {name: value for name, value in zip(columns, row, strict=True) if value is not None}
    if "id" in record:
        record["created_at"] = created_at(record["id"])
    if "hidden_by" in record:
        record["hidden_by"] = Moderator(record["hidden_by"]).name.lower()
    for name in record.keys() & _POST_ID_COLUMNS:
        record[name] = global_post_id(record[name])
    for name in record.keys() & _JSON_COLUMNS:
        # The importer reads a string as JSON text, so one that is the value itself stays encoded.
        record[name] = record[name] if record[name].startswith('"') else msgspec.Raw(record[name])
    return record
