"""Imports the tags that accounts follow."""

from fanline.base.text.tags import read_tag, tag_id
from fanline.tools.imports import fields
from fanline.tools.imports.account_rows import AccountRowsImporter, bump_versions
from fanline.tools.imports.reading.columns import TAGS, Shape
from fanline.tools.imports.reading.records import Values
from fanline.tools.imports.report import quoted
from fanline.tools.imports.workspace import Row, Workspace


class TagsImporter(AccountRowsImporter):
    staged_columns = 'account text COLLATE "C", tag_id bigint, tag text'
    label = "substr(account, 2) || ' ' || tag"
    noun = "followed tags"
    tables = "followed_tags"
    columns, key = "user_id, tag_id, tag", "user_id, tag_id"
    incoming = """
        SELECT staged.line, account_id AS user_id, tag_id, tag
        FROM staged JOIN names ON name = account WHERE account_id IS NOT NULL
    """

    @property
    def shape(self) -> Shape:
        return TAGS

    def parse(self, line: int, values: Values) -> Row:
        typed = (fields.text(values, "tag") or "").strip()
        if (tag := read_tag(typed)) is None:
            raise fields.BadRow("tag", f"{quoted(typed)} is not a hashtag")
        return line, fields.account(values, "user", self.options.by), tag_id(tag), tag

    async def skip_past_cap(self, work: Workspace) -> None:
        cap = work.services.settings.followed_tag_cap
        await work.skip_past_cap(self.noun, "incoming", "followed_tags", "user_id", cap)

    async def apply(self, work: Workspace) -> None:
        await super().apply(work)
        await bump_versions(work)
