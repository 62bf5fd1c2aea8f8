"""Reads a Twitter archive, zipped or not, as the records that a table would give."""

import html
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from importlib.resources.abc import Traversable
from pathlib import Path

import ijson
import msgspec

from fanline.base.errors import CommandFailed
from fanline.tools.imports.reading.records import Record, Values
from fanline.tools.imports.report import Report

_DATA_FILE = re.compile(r"(?P<subject>[a-z_-]+?)s?(?:-part(?P<part>\d+))?\.js")
_SHORT_LINK = re.compile(r"https?://t\.co/[A-Za-z0-9]+")
_TWEET_AT_THE_END = re.compile(r"https://(?:mobile\.)?(?:twitter|x)\.com/\w+/status/(\d+)\S*$")
_MAX_PREFIX_BYTES = 200  # window.YTD.tweets.part0 =
_LEFT_OUT = {
    "note-tweet": "long posts were imported in their shortened form only",
    "community-tweet": "community posts were left out",
    "twitter-circle-tweet": "Circle posts were left out",
}


class _Link(msgspec.Struct):
    url: str = ""
    expanded_url: str | None = None
    media_url_https: str | None = None
    ext_alt_text: str | None = None
    type: str = "photo"


class _Entities(msgspec.Struct):
    urls: list[_Link] = []
    media: list[_Link] = []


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


def is_archive(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".zip", ".js")


def read_tweets(path: Path, report: Report) -> Iterator[Record]:
    report.unit = "tweet"
    for number, item in enumerate(_items(path, "tweet", required=True), 1):
        try:
            tweet = msgspec.convert(item, _Tweet)
            post = _as_post(tweet)
        except msgspec.ValidationError as error:
            report.refuse(number, f"not a tweet: {error}")
            continue
        if (tweet.full_text or tweet.text).startswith("RT @"):
            outcome = "retweets skipped: an archive does not hold their originals"
            report.note(number, outcome, str(post["id"]))
        else:
            yield number, post
    for subject, outcome in _LEFT_OUT.items():
        report.count(f"{outcome} ({subject}.js)", sum(1 for _ in _items(path, subject)))


def read_following(path: Path, report: Report) -> Iterator[Record]:
    report.unit = "entry"
    for number, item in enumerate(_items(path, "following", required=True), 1):
        yield number, {"followee_id": item.get("accountId") if isinstance(item, dict) else None}


def _as_post(tweet: _Tweet) -> Values:
    media = tweet.extended_entities.media or tweet.entities.media
    targets = {link.url: link.expanded_url or link.url for link in tweet.entities.urls}
    # A photo's link only stands for the photo. A video has a still here, and keeps its link.
    targets |= {item.url: "" if item.type == "photo" else item.expanded_url or "" for item in media}
    # Entities first: a link's `&copy=1` is no entity.
    text = html.unescape(tweet.full_text or tweet.text)
    text = _SHORT_LINK.sub(lambda link: targets.get(link[0], link[0]), text).strip()
    quote = _TWEET_AT_THE_END.search(text) if not media else None
    return {
        "id": tweet.id_str or tweet.id,
        "text": text,
        "created_at": _iso_date(tweet.created_at),
        "reply_to": tweet.in_reply_to_status_id_str or tweet.in_reply_to_status_id,
        "quote_of": quote[1] if quote else None,
        "media": [{"url": item.media_url_https, "alt_text": item.ext_alt_text} for item in media],
    }


def _iso_date(text: str) -> str:
    try:
        return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y").isoformat()
    except ValueError:
        return text


def _items(path: Path, subject: str, *, required: bool = False) -> Iterator[object]:
    """The entries of `subject.js` and of each of its parts, one at a time."""
    current = path.name
    try:
        with ExitStack() as stack:
            root: Traversable = path.parent if path.suffix.lower() == ".js" else path
            if not root.is_dir():
                root = zipfile.Path(stack.enter_context(zipfile.ZipFile(path)))
            parts = _parts(root, subject, depth=0 if path.suffix.lower() == ".js" else 2)
            if required and not parts:
                raise CommandFailed(f"{path} is no Twitter archive with {subject} files in data/.")
            for part in parts:
                current = part.name
                yield from _entries(part)
    except (
        ijson.JSONError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        UnicodeError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise CommandFailed(f"{current} is damaged or cannot be read: {cause}") from None


def _parts(folder: Traversable, subject: str, depth: int) -> list[Traversable]:
    """Looks in the folder, in its data/, and in one more folder that zipping again adds."""
    entries = sorted(folder.iterdir(), key=lambda entry: (len(entry.name), entry.name))
    names = ((entry, _DATA_FILE.fullmatch(entry.name)) for entry in entries)
    if parts := [entry for entry, name in names if name and name["subject"] == subject]:
        return parts
    inner = (_parts(entry, subject, depth - 1) for entry in entries if depth and entry.is_dir())
    return next(filter(None, inner), [])


def _entries(part: Traversable) -> Iterator[object]:
    with part.open("rb") as file:
        assignment = file.read(_MAX_PREFIX_BYTES).find(b"[")
        if assignment < 0:
            raise CommandFailed(f"{part.name} does not hold a list, as an archive's files do.")
        file.seek(assignment)
        for entry in ijson.items(file, "item"):
            # Since 2020 each entry is wrapped: {"tweet": {…}}.
            wrapped = isinstance(entry, dict) and len(entry) == 1
            yield next(iter(entry.values())) if wrapped else entry
