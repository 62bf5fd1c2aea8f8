"""Reads a Twitter archive as the records that a table would give."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from fanline.base.errors import CommandFailed
from fanline.tools.imports.options import BY_EXTERNAL_ID, AccountKey, ImportOptions, owner_name
from fanline.tools.imports.reading.archives import read_items
from fanline.tools.imports.reading.records import Record, Values
from fanline.tools.imports.report import Report

_SHORT_LINK = re.compile(r"https?://t\.co/[A-Za-z0-9]+")
_TWEET_AT_THE_END = re.compile(r"https://(?:mobile\.)?(?:twitter|x)\.com/\w+/status/(\d+)\S*$")
_ADDRESSEES = re.compile(r"(?:@\w+ )*")
_LEFT_OUT = {
    "community-tweet": "community posts were left out",
    "twitter-circle-tweet": "Circle posts were left out",
}
# A long post's two entries share no id. They have the same start, and almost the same time.
_SECONDS_APART = (0, -1, 1, -2, 2)
_CHARACTERS_COMPARED = 40


class _Link(msgspec.Struct):
    url: str = ""
    expanded_url: str | None = None
    media_url_https: str | None = None
    ext_alt_text: str | None = None
    type: str = "photo"


class _Mention(msgspec.Struct):
    screen_name: str = ""
    id_str: str | None = None


class _Entities(msgspec.Struct):
    urls: list[_Link] = []
    media: list[_Link] = []
    user_mentions: list[_Mention] = []


class _Edits(msgspec.Struct, rename="camel"):
    """The list of versions is under `initial` in the first one, and deeper in the others."""

    edit_tweet_ids: list[int] = []
    initial: "_Edits | None" = None
    edit: "_Edits | None" = None
    edit_control_initial: "_Edits | None" = None

    def versions(self) -> list[int]:
        inner = self.initial or self.edit or self.edit_control_initial
        return inner.versions() if inner else self.edit_tweet_ids


class _Tweet(msgspec.Struct):
    created_at: str
    id_str: str | None = None
    id: str | int | None = None
    full_text: str | None = None
    text: str = ""
    in_reply_to_status_id_str: str | None = None
    in_reply_to_status_id: str | int | None = None
    entities: _Entities = msgspec.field(default_factory=_Entities)
    extended_entities: _Entities = msgspec.field(default_factory=_Entities)
    edit_info: _Edits = msgspec.field(default_factory=_Edits)


class _NoteLink(msgspec.Struct, rename="camel"):
    short_url: str
    expanded_url: str


class _NoteText(msgspec.Struct):
    text: str
    urls: list[_NoteLink] = []


class _Note(msgspec.Struct, rename="camel"):
    created_at: datetime
    core: _NoteText


class _Archive:
    """What the rest of an archive says about its tweets."""

    def __init__(self, path: Path, options: ImportOptions) -> None:
        self._by = options.by
        self._own_names = {
            str(account.get("username")): owner_name(options.owner or "")
            for account in read_items(path, "account")
            if isinstance(account, dict)
        }
        self.notes: defaultdict[int, list[_NoteText]] = defaultdict(list)
        for item in read_items(path, "note-tweet"):
            try:
                note = msgspec.convert(item, _Note)
            except msgspec.ValidationError as error:
                raise CommandFailed(f"note-tweet.js has an unknown form: {error}") from None
            self.notes[int(note.created_at.timestamp())].append(note.core)
        self.last_versions: dict[str | None, str] = {}
        for item in read_items(path, "tweet", required=True):
            with suppress(msgspec.ValidationError):  # The second reading reports it.
                self._note_versions(_as_tweet(item).edit_info.versions())

    def _note_versions(self, versions: list[int]) -> None:
        for earlier in sorted(versions)[:-1]:
            known = int(self.last_versions.get(str(earlier), 0))
            self.last_versions[str(earlier)] = str(max(known, *versions))

    def as_post(self, tweet: _Tweet) -> Values:
        media = tweet.extended_entities.media or tweet.entities.media
        targets = {link.url: link.expanded_url or link.url for link in tweet.entities.urls}
        # A photo's link only stands for the photo. A video has a still here, and keeps its link.
        targets |= {one.url: "" if one.type == "photo" else one.expanded_url or "" for one in media}
        # Entities first: a link's `&copy=1` is no entity.
        text = html.unescape(tweet.full_text or tweet.text)
        created_at = _iso_date(tweet.created_at)
        if note := self._take_note(created_at, text):
            text = _split_addressees(text)[0] + _split_addressees(note.text)[1]
            targets |= {link.short_url: link.expanded_url for link in note.urls}
        text = _SHORT_LINK.sub(lambda link: targets.get(link[0], link[0]), text).strip()
        quote = _TWEET_AT_THE_END.search(text) if not media else None
        parent = str(tweet.in_reply_to_status_id_str or tweet.in_reply_to_status_id or "")
        return {
            "id": tweet.id_str or tweet.id,
            "text": text,
            "created_at": created_at,
            "reply_to": self.last_versions.get(parent, parent),
            "is_reply": bool(parent),
            "quote_of": self.last_versions.get(quote[1], quote[1]) if quote else None,
            "media": [{"url": one.media_url_https, "alt_text": one.ext_alt_text} for one in media],
            "mentioned_accounts": self._mentioned(tweet.entities.user_mentions),
        }

    def _take_note(self, created_at: str, text: str) -> _NoteText | None:
        with suppress(ValueError):
            second = int(datetime.fromisoformat(created_at).timestamp())
            for apart in _SECONDS_APART:
                for note in self.notes.get(second + apart, ()):
                    if _start(note.text) == _start(text):
                        self.notes[second + apart].remove(note)
                        return note
        return None

    def _mentioned(self, mentions: list[_Mention]) -> dict[str, str] | None:
        """A name on Twitter is someone else's here, unless `--by` says otherwise."""
        if self._by is AccountKey.HANDLE:
            return None
        by_id = {one.screen_name: BY_EXTERNAL_ID + one.id_str for one in mentions if one.id_str}
        return (by_id if self._by else {}) | self._own_names


def read_tweets(path: Path, options: ImportOptions, report: Report) -> Iterator[Record]:
    report.unit = "tweet"
    archive = _Archive(path, options)
    for number, item in enumerate(read_items(path, "tweet"), 1):
        try:
            tweet = _as_tweet(item)
        except msgspec.ValidationError as error:
            report.refuse(number, f"not a tweet: {error}")
            continue
        post = archive.as_post(tweet)
        old_id = str(post["id"])
        if (tweet.full_text or tweet.text).startswith("RT @"):
            outcome = "retweets skipped: an archive does not hold their originals"
            report.note(number, outcome, old_id)
        elif old_id in archive.last_versions:
            report.note(number, "earlier versions of edited tweets skipped", old_id)
        else:
            yield number, post
    unmatched = sum(map(len, archive.notes.values()))
    report.count("long texts in note-tweet.js were left out: no tweet matches", unmatched)
    for subject, outcome in _LEFT_OUT.items():
        report.count(f"{outcome} ({subject}.js)", sum(1 for _ in read_items(path, subject)))


def read_following(path: Path, report: Report) -> Iterator[Record]:
    report.unit = "entry"
    for number, item in enumerate(read_items(path, "following", required=True), 1):
        yield number, {"followee_id": item.get("accountId") if isinstance(item, dict) else None}


def _as_tweet(item: object) -> _Tweet:
    return msgspec.convert(item, _Tweet, strict=False)


def _split_addressees(text: str) -> tuple[str, str]:
    """A reply starts with the names of those it answers, which its long text leaves out."""
    rest = _ADDRESSEES.sub("", text, count=1)
    return text.removesuffix(rest), rest


def _start(text: str) -> str:
    return "".join(_SHORT_LINK.sub("", _split_addressees(text)[1]).split())[:_CHARACTERS_COMPARED]


def _iso_date(text: str) -> str:
    try:
        return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y").isoformat()
    except ValueError:
        return text
