"""Imports follows and, where a `kind` column says so, requests, mutes and blocks."""

import re
from collections.abc import Iterator
from pathlib import Path

from fanline.base.errors import CommandFailed
from fanline.tools.imports import fields, follow_merging
from fanline.tools.imports.follow_merging import KINDS
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.options import AccountKey, owner_name
from fanline.tools.imports.reading import columns
from fanline.tools.imports.reading.records import FROM_JSON, Record, Values
from fanline.tools.imports.reading.twitter import read_following
from fanline.tools.imports.report import Report, quoted
from fanline.tools.imports.workspace import Row, Workspace

_PLAIN_EDGE = {"follower", "followee", FROM_JSON}
# Mastodon's block list differs from a following list in nothing but its name.
_OTHER_KIND = re.compile(r"(?<![a-z])(block|mute)(s|d|ed|ing|list)?(?![a-z])")


class FollowsImporter(Importer):
    staged_columns = """follower text COLLATE "C", followee text COLLATE "C", kind text,
        show_reposts boolean, created_at timestamptz"""
    label = "substr(follower, 2) || ' ' || substr(followee, 2)"
    tables = "users, follows, follow_requests, mutes, blocks"

    _named_kind: str | None = None
    _assumed = 0

    @property
    def shape(self) -> columns.Shape:
        return columns.FOLLOWING if self.options.owner else columns.FOLLOWS

    def read_archive(self, path: Path, report: Report) -> Iterator[Record]:
        if not self.options.owner or self.options.by is not AccountKey.EXTERNAL_ID:
            raise CommandFailed(
                "A Twitter archive lists follows by Twitter's numeric ids alone. If those are "
                "your accounts' external ids, pass --as HANDLE --by external-id."
            )
        if self.options.kind:
            raise CommandFailed("--kind: only a Twitter archive's follows are read.")
        return read_following(path, report)

    def note_file_name(self, name: str) -> None:
        if found := _OTHER_KIND.search(name.lower()):
            self._named_kind = found[1]

    def parse(self, line: int, values: Values) -> Row:
        if owner := self.options.owner:
            follower, followee = owner_name(owner), self._address(values)
        else:
            follower = fields.account(values, "follower", self.options.by)
            followee = fields.account(values, "followee", self.options.by)
        if values.keys() <= _PLAIN_EDGE:  # Millions of rows are, and need no more checks.
            return line, follower, followee, self._unstated_kind(values), True, None
        kind = (fields.word(values, "kind") or self._unstated_kind(values)).lower()
        if kind not in KINDS:
            raise fields.BadRow("kind", f"must be one of {', '.join(KINDS)}, not {quoted(kind)}")
        show_reposts = fields.flag(values, "show_reposts") is not False
        created_at = fields.date(values, "created_at", self.dates)
        return line, follower, followee, kind, show_reposts, created_at

    def _unstated_kind(self, values: Values) -> str:
        if self.options.kind:
            return self.options.kind.value
        if "hide_notifications" in values:  # Only Mastodon's list of mutes has this column.
            return "mute"
        if self._named_kind:
            raise CommandFailed(
                f"The file's name suggests {self._named_kind}s, but its rows do not say what they "
                f"are. Pass --kind {self._named_kind} or --kind follow."
            )
        self._assumed += 1
        return "follow"

    def _address(self, values: Values) -> str:
        if address := fields.address(values, "followee", self.options.by):
            return address
        raise fields.BadRow("followee", "is missing")

    async def plan(self, work: Workspace) -> int:
        if self._assumed and self.options.owner:
            work.report.remarks.append("The rows were taken to be follows: see --kind.")
        return await follow_merging.plan(work)

    async def apply(self, work: Workspace) -> None:
        await follow_merging.write(work)
