"""Imports read markers. The ids in a feed's key are old ones, like the marker's own."""

from typing import ClassVar

from fanline.base.ids import TIME_SHIFT
from fanline.base.text.tags import read_tag
from fanline.model.groups import is_group_key
from fanline.tools.imports import fields
from fanline.tools.imports.account_rows import AccountRowsImporter
from fanline.tools.imports.reading.columns import MARKERS, Shape
from fanline.tools.imports.reading.records import Values
from fanline.tools.imports.references import (
    NO_SUCH_POST,
    fanline_id,
    global_post_id,
    gone_post,
)
from fanline.tools.imports.report import quoted
from fanline.tools.imports.workspace import Row, Workspace

_FORMS = "home, public, user:HANDLE, tag:NAME, conversation:POST, list:ID or group:KEY"

# A marker is a place, and its post may be gone. Imported posts keep their millisecond and their
# order within it, so the place is at the last of them that was not above it.
_PLACE = f"""(
    SELECT CASE WHEN count(*) = 0 THEN exported ELSE
        coalesce(max(post_id) FILTER (WHERE old_id <= post), {gone_post("post")}) END
    FROM imported_posts WHERE source = :source AND old_id
        BETWEEN {global_post_id(f"exported >> {TIME_SHIFT} << {TIME_SHIFT}")}
            AND {global_post_id(f"exported | {(1 << TIME_SHIFT) - 1}")})"""
_IMPORTED = "(SELECT post_id FROM imported_posts WHERE (source, old_id) = (:source, {}))"
_CONVERSATION = f"""(
    SELECT {global_post_id("coalesce(root_id, named)")} FROM (
        SELECT coalesce(
            {_IMPORTED.format("target")},
            (SELECT id FROM posts WHERE id = {fanline_id("target")}),
            (SELECT root_id FROM replies
             WHERE root_id = {fanline_id("target")} AND author_id IS NOT NULL LIMIT 1),
            {gone_post("target")}) AS named
    ) AS found LEFT JOIN replies ON post_id = named)"""
_LIST = """(
    SELECT 'l' || id FROM lists WHERE owner_id = reader.account_id AND 'l' || id = coalesce(
        (SELECT 'l' || list_id FROM imported_lists
         WHERE (source, owner_id, old_id) = (:source, reader.account_id, target)), target))"""


class MarkersImporter(AccountRowsImporter):
    staged_columns = """account text COLLATE "C", kind text, target text COLLATE "C",
        author text COLLATE "C", post text COLLATE "C" """
    label = "concat_ws(' ', substr(account, 2), kind, target, substr(author, 2), post)"
    noun = "markers"
    accounts = ("account", "author")
    tables = "read_markers"
    columns, key = "user_id, feed, post_id", "user_id, feed"
    incoming = f"""
        SELECT staged.line, reader.account_id AS user_id,
               kind || CASE kind WHEN 'tag' THEN ':' || target
                                 WHEN 'group' THEN ':' || target
                                 WHEN 'user' THEN ':' || 'u' || shown.account_id
                                 WHEN 'conversation' THEN ':' || {_CONVERSATION}
                                 WHEN 'list' THEN ':' || {_LIST}
                                 ELSE '' END COLLATE "C" AS feed,
               coalesce({_IMPORTED.format("post")}, {_PLACE}) AS post_id
        FROM staged JOIN names reader ON reader.name = account
            LEFT JOIN names shown ON shown.name = author,
            LATERAL (SELECT {fanline_id("post")} AS exported) AS ids
        WHERE reader.account_id IS NOT NULL AND (author IS NULL OR shown.account_id IS NOT NULL)
    """
    unusable: ClassVar = {
        "no such list or conversation (import those first, with the same --source)": "feed IS NULL",
        NO_SUCH_POST: "post_id IS NULL",
        "another row is further on": """EXISTS (
            SELECT FROM incoming WHERE (user_id, feed) = (row.user_id, row.feed)
                                   AND post_id > row.post_id)""",
    }
    # A marker never moves back.
    is_there = "stored.post_id >= incoming.post_id"
    on_conflict = """ON CONFLICT (user_id, feed)
        DO UPDATE SET post_id = greatest(read_markers.post_id, excluded.post_id)"""

    @property
    def shape(self) -> Shape:
        return MARKERS

    def parse(self, line: int, values: Values) -> Row:
        feed, by = (fields.text(values, "feed") or "").strip(), self.options.by
        kind, colon, name = feed.partition(":")
        target = author = None
        match kind.lower():
            case "home" | "public" if not colon:
                pass
            case "user":
                author = fields.account({"feed": name}, "feed", by)
            case "tag" if target := read_tag(name):
                pass
            case "group" if is_group_key(name.lower()):
                target = name.lower()
            case "conversation" | "list":
                target = fields.required({"feed": name}, "feed")
            case _:
                raise fields.BadRow("feed", f"must be {_FORMS}, not {quoted(feed)}")
        reader = fields.account(values, "user", by)
        return line, reader, kind.lower(), target, author, fields.required(values, "post")

    async def apply(self, work: Workspace) -> None:
        await super().apply(work)
        # A list that was deleted meanwhile could not take this marker with it.
        await work.run("""
            DELETE FROM read_markers AS stored USING incoming
            WHERE (stored.user_id, stored.feed) = (incoming.user_id, incoming.feed)
              AND stored.feed LIKE 'list%' AND NOT EXISTS (
                  SELECT FROM lists WHERE owner_id = stored.user_id
                                      AND 'l' || id = split_part(stored.feed, ':', 2))
        """)
