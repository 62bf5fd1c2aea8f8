"""Cursors: a kind, some 64-bit integers and a checksum, in base64url.

They hold no secret and are not signed, so they work in every process and after any restart. The
checksum catches damage; a made-up cursor only picks a position in what its sender may read anyway.
"""

import struct
from base64 import urlsafe_b64decode
from binascii import b2a_base64
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from fanline.base.errors import InvalidCursor
from fanline.feeds.feed import Feed, LivePosition, key_checksum, other_feeds_cursor

_CHECKSUM_BYTES = 4
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
# Ready-made, since a page has one of these for each edge.
_FEED = struct.Struct(">B5q")
# No generation is 0, so a stream that resumes from a position of the first format is reset.
_FIRST_FORMAT = LivePosition(key_checksum("home"), generation=0, version=0, position=0)
# Longer than any cursor of ours, so that a huge one is refused without being decoded.
_MAX_LENGTH = 128


class CursorKind(IntEnum):
    """Clients keep these numbers inside their cursors: never reuse one."""

    HOME = 1
    LIVE = 2
    """These two are of the first format. They are still read, but no longer given out."""
    NEW_POST = 3
    PROFILE = 4
    REPLIES = 5
    FOLLOWERS = 6
    FOLLOWING = 7
    FOLLOW_REQUESTS = 8
    MUTED = 9
    BLOCKED = 10
    SEARCH_NEWEST = 11
    SEARCH_RELEVANCE = 12
    SEARCH_USERS = 13
    FEED = 14
    FEED_LIVE = 15
    MARKER = 16
    MEMBERS = 17
    LIKERS = 18
    BOOKMARKS = 19
    GROUP_MEMBERS = 20
    GROUPS_JOINED = 21
    LARGEST_GROUPS = 22
    EVENTS = 23
    NOTIFICATIONS = 24


def encode_cursor(kind: CursorKind, *numbers: int) -> str:
    return _seal(struct.pack(f">B{len(numbers)}q", kind, *numbers))


def _seal(body: bytes) -> str:
    checked = body + crc32(body).to_bytes(_CHECKSUM_BYTES)
    return b2a_base64(checked).translate(_URL_SAFE, delete=b"=\n").decode()


def decode_cursor(cursor: str, kind: CursorKind, count: int) -> tuple[int, ...]:
    """The `count` numbers in a cursor of this kind. Anything else is INVALID_CURSOR."""
    numbers = _read(cursor, kind, count)
    if numbers is None:
        raise InvalidCursor(
            "This is not a cursor that this field gave out. Start again without it."
        )
    return numbers


def _read(cursor: str, kind: CursorKind, count: int) -> tuple[int, ...] | None:
    if len(cursor) > _MAX_LENGTH:
        return None
    try:
        numbers = struct.unpack_from(f">{count}q", urlsafe_b64decode(cursor + "=="), 1)
    except (ValueError, struct.error):
        return None
    # Encoding again checks the kind, the length, the checksum and the spelling at once.
    return numbers if encode_cursor(kind, *numbers) == cursor else None


@lru_cache(64)  # The events of a backlog all have the same.
def encode_live_cursor(live: LivePosition) -> str:
    return encode_cursor(CursorKind.FEED_LIVE, *live)


def decode_live_cursor(cursor: str) -> LivePosition:
    if _read(cursor, CursorKind.LIVE, 3):
        return _FIRST_FORMAT
    return LivePosition(*decode_cursor(cursor, CursorKind.FEED_LIVE, 4))


class FeedCursor(NamedTuple):
    post_id: int
    feed: int | None = None
    """The checksum of its key. None in the cursor of a mutation, which works in every feed."""
    live: LivePosition | None = None
    """Its page's, for the pages reached through it to repeat."""

    def require_feed(self, feed: Feed) -> None:
        if self.feed not in (None, feed.checksum):
            raise other_feeds_cursor()


def encode_feed_cursor(post_id: int, live: LivePosition) -> str:
    return _seal(_FEED.pack(CursorKind.FEED, post_id, *live))


def decode_feed_cursor(cursor: str) -> FeedCursor:
    if numbers := _read(cursor, CursorKind.FEED, 5):
        return FeedCursor(numbers[0], numbers[1], LivePosition(*numbers[1:]))
    if numbers := _read(cursor, CursorKind.NEW_POST, 1):
        return FeedCursor(numbers[0])
    if numbers := _read(cursor, CursorKind.HOME, 4):
        return FeedCursor(numbers[0], _FIRST_FORMAT.feed, _FIRST_FORMAT)
    post_id, feed = decode_cursor(cursor, CursorKind.MARKER, 2)
    return FeedCursor(post_id, feed)


def decode_post_cursor(cursor: str, kind: CursorKind) -> int:
    """A mutation's edge may be added to any list of posts, so each list takes its cursor."""
    return (_read(cursor, CursorKind.NEW_POST, 1) or decode_cursor(cursor, kind, 1))[0]


def decode_notification_cursor(cursor: str, viewer_id: int) -> int:
    seq, owner_id = decode_cursor(cursor, CursorKind.NOTIFICATIONS, 2)
    if owner_id != viewer_id:
        raise InvalidCursor("This cursor is of another account's notifications.")
    return seq
