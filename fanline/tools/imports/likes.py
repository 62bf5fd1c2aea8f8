"""Imports likes of posts that are already there."""

from fanline.tools.imports import fields
from fanline.tools.imports.accounts import lock_accounts, match_accounts, skip_unmatched
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.reading import columns
from fanline.tools.imports.reading.records import Values
from fanline.tools.imports.references import (
    DEFAULT_SOURCE,
    add_to_counts,
    existing_posts,
    hold_posts,
)
from fanline.tools.imports.workspace import Row, Workspace

_INCOMING = f"""
    SELECT staged.line, account_id, post_id,
           row_number() OVER (PARTITION BY post_id, account_id ORDER BY staged.line) AS repeat
    FROM staged JOIN names ON name = liker
        LEFT JOIN ({existing_posts("SELECT DISTINCT post FROM staged")}) AS liked ON old_id = post
    WHERE account_id IS NOT NULL
"""


class LikesImporter(Importer):
    staged_columns = 'liker text COLLATE "C", post text COLLATE "C"'
    label = "substr(liker, 2) || ' ' || post"
    tables = "likes, post_counts"

    @property
    def shape(self) -> columns.Shape:
        return columns.LIKES

    def parse(self, line: int, values: Values) -> Row:
        if (post := fields.identifier(values, "post")) is None:
            raise fields.BadRow("post", "is missing")
        return line, fields.account(values, "user", self.options.by), post

    async def plan(self, work: Workspace) -> int:
        await match_accounts(work, "liker")
        await skip_unmatched(work, "liker")
        await work.derive("incoming", _INCOMING, source=self.options.source or DEFAULT_SOURCE)
        await work.skip(
            "likes skipped: no such post (import posts first, with the same --source)",
            "incoming AS row WHERE post_id IS NULL",
        )
        await work.skip("duplicates skipped", "incoming AS row WHERE repeat > 1")
        existing = await work.run("""
            DELETE FROM incoming USING likes
            WHERE (likes.post_id, user_id) = (incoming.post_id, account_id)
        """)
        added = await work.count("incoming")
        work.report.count("likes added", added)
        work.report.count("already there", existing)
        return added

    async def apply(self, work: Workspace) -> None:
        await work.run("""
            INSERT INTO likes (post_id, user_id) SELECT post_id, account_id FROM incoming
            ORDER BY 1, 2
        """)
        await lock_accounts(work, "SELECT account_id FROM incoming")
        await hold_posts(work, "SELECT post_id FROM incoming")
        await work.run("DELETE FROM likes USING deleted WHERE post_id = id")
        await work.run("DELETE FROM incoming USING deleted WHERE post_id = id")
        await work.run(add_to_counts("likes", "SELECT post_id FROM incoming"))
