"""Imports likes and bookmarks of posts that are already there."""

from typing import ClassVar

from fanline.tools.imports import fields
from fanline.tools.imports.account_rows import AccountRowsImporter
from fanline.tools.imports.reading.columns import LIKES, Shape
from fanline.tools.imports.reading.records import Values
from fanline.tools.imports.references import NO_SUCH_POST, add_to_counts, existing_posts, hold_posts
from fanline.tools.imports.workspace import Row, Workspace


class BookmarksImporter(AccountRowsImporter):
    staged_columns = 'account text COLLATE "C", post text COLLATE "C"'
    label = "substr(account, 2) || ' ' || post"
    noun = tables = "bookmarks"
    columns = key = "post_id, user_id"
    incoming = f"""
        SELECT staged.line, account_id AS user_id, post_id
        FROM staged JOIN names ON name = account
            LEFT JOIN ({existing_posts("SELECT DISTINCT post FROM staged")}) AS liked
            ON old_id = post
        WHERE account_id IS NOT NULL
    """
    unusable: ClassVar = {NO_SUCH_POST: "post_id IS NULL"}

    @property
    def shape(self) -> Shape:
        return LIKES

    def parse(self, line: int, values: Values) -> Row:
        post = fields.required(values, "post")
        return line, fields.account(values, "user", self.options.by), post

    async def apply(self, work: Workspace) -> None:
        await super().apply(work)
        await hold_posts(work, "SELECT post_id FROM incoming")
        await work.run(f"DELETE FROM {self._table} USING deleted WHERE post_id = id")
        await work.run("DELETE FROM incoming USING deleted WHERE post_id = id")


class LikesImporter(BookmarksImporter):
    """The same rows, but counted."""

    noun = "likes"
    tables = "likes, reaction_counts"

    async def apply(self, work: Workspace) -> None:
        await super().apply(work)
        await work.run(add_to_counts("likes", "SELECT post_id FROM incoming"))
