"""Imports posts, replies, quotes and reposts."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec

from fanline.base.errors import BadUserInput, CommandFailed
from fanline.base.ids import UNIX_EPOCH, parse_post_id
from fanline.base.text.mentions import handles_in
from fanline.base.text.tags import tag_ids_in
from fanline.base.validation import check_text, is_storable
from fanline.model.post_rules import (
    Media,
    Moderator,
    check_external_id,
    check_media,
    check_not_empty,
    encode_media,
)
from fanline.settings.posts import MAX_MEDIA_PER_POST, MAX_POST_LENGTH
from fanline.tools.imports import fields, post_plan, post_writing
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.options import BY_EXTERNAL_ID, BY_HANDLE, AccountKey, owner_name
from fanline.tools.imports.reading import columns
from fanline.tools.imports.reading.records import Record, Values
from fanline.tools.imports.reading.twitter import read_tweets
from fanline.tools.imports.references import global_post_id
from fanline.tools.imports.report import Report
from fanline.tools.imports.workspace import Row, Workspace

# Room for expanded links and for other networks' limits, in a record that is still cheap to cache.
MAX_LONG_POST_CHARACTERS = 5000
_MILLISECOND = timedelta(milliseconds=1)

_MODERATORS = {each.name.lower(): each.value for each in Moderator}


class _Staged(NamedTuple):
    line: int
    old_id: str | None
    author: str | None = None
    unix_ms: int | None = None
    text: str | None = None
    media_json: str | None = None
    metadata_json: str | None = None
    reply_to: str | None = None
    reply_to_author: str | None = None
    quote_of: str | None = None
    repost_of: str | None = None
    is_reply: bool | None = None
    root: str | None = None
    tag_ids: list[int] | None = None
    mentioned: list[str] | None = None
    meant: list[str] | None = None
    group_key: str | None = None
    edited_at: datetime | None = None
    hidden_by: int | None = None
    external_id: str | None = None


class PostsImporter(Importer):
    staged_columns = """old_id text COLLATE "C", author text COLLATE "C", unix_ms bigint, text text,
        media_json text, metadata_json text, reply_to text COLLATE "C",
        reply_to_author text COLLATE "C", quote_of text COLLATE "C", repost_of text COLLATE "C",
        is_reply boolean, root text COLLATE "C", tag_ids bigint[], mentioned text[], meant text[],
        group_key text COLLATE "C", edited_at timestamptz, hidden_by bigint,
        external_id text COLLATE "C" """
    label = "coalesce(old_id, text)"
    tables = (
        "users, posts, post_index, post_tags, replies, reposts, reaction_counts, imported_posts, "
        "group_posts"
    )
    id_map = f"""
        SELECT old_id, {global_post_id("id")} FROM numbered
        WHERE old_id IS NOT NULL ORDER BY line
    """

    @property
    def shape(self) -> columns.Shape:
        return columns.OWN_POSTS if self.options.owner else columns.POSTS

    def read_archive(self, path: Path, report: Report) -> Iterator[Record]:
        if not self.options.owner:
            raise CommandFailed("A Twitter archive is one person's. Say whose with --as HANDLE.")
        source = self.options.source or "twitter"
        self.options = replace(self.options, source=source, long_posts=True)
        return read_tweets(path, self.options, report)

    def parse(self, line: int, values: Values) -> Row:
        owner, by = self.options.owner, self.options.by
        author = owner_name(owner) if owner else fields.account(values, "author", by)
        if owner and (fields.handle(values, "author") or author[1:]).lower() != author[1:].lower():
            raise fields.BadRow("author", "is not the account of --as")
        if (created_at := fields.date(values, "created_at", self.dates)) is None:
            raise fields.BadRow("created_at", "is missing")
        old_id = fields.identifier(values, "id")
        start = (line, old_id, author, (created_at - UNIX_EPOCH) // _MILLISECOND)
        group_key = fields.group_key(values, "group")
        if repost_of := fields.identifier(values, "repost_of"):
            if group_key:
                raise fields.BadRow("group", "is given for a repost, and groups have none")
            # Whatever text such a row has is a copy of the original's.
            return _Staged(*start, text="", repost_of=repost_of)
        text, media = fields.text(values, "text") or "", _media(values)
        metadata = fields.metadata(values)
        check_not_empty(text, media, metadata)
        self._check_size(text, media, is_exported=bool(parse_post_id(old_id or "")))
        reply_to, mentions = fields.identifier(values, "reply_to"), _mentions(values, text)
        if external_id := fields.text(values, "post_external_id"):
            check_external_id(external_id)
        return _Staged(
            *start,
            text,
            encode_media(media),
            metadata,
            reply_to,
            reply_to and fields.optional_account(values, "reply_to_author", AccountKey.HANDLE),
            fields.identifier(values, "quote_of"),
            None,
            fields.flag(values, "is_reply"),
            fields.identifier(values, "conversation_root"),
            list(tag_ids_in(text)) or None,
            list(mentions) or None,
            list(mentions.values()) or None,
            group_key,
            fields.date(values, "edited_at", self.dates),
            fields.choice(values, "hidden_by", _MODERATORS),
            external_id or None,
        )

    def parse_withheld(self, line: int, values: Values) -> Row:
        """Only its place, so that the replies to it stay replies, and stay in its group."""
        return _Staged(
            line,
            fields.identifier(values, "id"),
            reply_to=fields.identifier(values, "reply_to"),
            group_key=fields.group_key(values, "group"),
        )

    def parse_refused(self, line: int, values: Values) -> Row | None:
        """If it names a group, the replies to it are bad rows too, and never public posts."""
        with suppress(BadUserInput):
            if fields.word(values, "group"):
                return _Staged(line, fields.identifier(values, "id"), group_key="(a bad row's)")
        return None

    def _check_size(self, text: str, media: list[Media], *, is_exported: bool) -> None:
        """What Fanline exported, it has accepted before, perhaps with other settings."""
        length = self.settings.post_length
        check_media(media, MAX_MEDIA_PER_POST if is_exported else self.settings.media_per_post)
        longest = MAX_POST_LENGTH if is_exported else max(length, MAX_LONG_POST_CHARACTERS)
        check_text("text", text, longest)
        if len(text) > length and not (is_exported or self.options.long_posts):
            try:
                check_text("text", text, length)
            except BadUserInput as error:
                raise BadUserInput("text", f"{error} Pass --long-posts to keep it.") from None

    async def plan(self, work: Workspace) -> int:
        return await post_plan.plan(work, self.source)

    async def apply(self, work: Workspace) -> None:
        await post_writing.write(work, self.source)


def _mentions(values: Values, text: str) -> dict[str, str]:
    """The account that each handle in the text means, named as in `fields`."""
    handles = handles_in(text)
    if (stated := fields.json_value(values, "mentioned_accounts")) is None:
        return {handle: BY_HANDLE + handle for handle in handles}
    if not isinstance(stated, dict) or not all(map(_is_account, stated.values())):
        raise fields.BadRow("mentioned_accounts", 'must be like {"ada": "@ada", "bo": "=17"}')
    meant = {handle.lower(): account for handle, account in stated.items()}
    return {handle: meant[handle] for handle in handles if handle in meant}


def _is_account(value: object) -> bool:
    signs = (BY_HANDLE, BY_EXTERNAL_ID)
    return isinstance(value, str) and value.startswith(signs) and is_storable(value)


def _media(values: Values) -> list[Media]:
    """URLs separated by spaces, or a JSON list of URLs or of objects as in the API."""
    value = values.get("media")
    if isinstance(value, str):
        is_json = value.lstrip().startswith(("[", "{"))
        urls = fields.word(values, "media") or ""
        value = fields.json_value(values, "media") if is_json else urls.split()
    if not value:
        return []
    items = [
        {"altText": item.get("alt_text"), **item} if isinstance(item, dict) else {"url": item}
        for item in (value if isinstance(value, list) else [value])
    ]
    try:
        media = msgspec.convert(items, list[Media], strict=False)
    except msgspec.ValidationError as error:
        raise fields.BadRow("media", f"is not a list of media: {error}") from None
    return media
