"""Post ids, and the global ids that clients see.

From the top, a post id is 42 bits of Unix milliseconds, a bit that marks an imported post, 19 bits
of sequence and a bit that marks a repost. PostgreSQL makes them, so there is one clock.
"""

import re
from datetime import UTC, datetime, timedelta

TIME_SHIFT = 21
IMPORTED_BIT = 1 << 20
SEQUENCE_SHIFT = 1
SEQUENCES_PER_MILLISECOND = 1 << 19
REPOST_BIT = 1
MAX_ID = (1 << 63) - 1
UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_POST_ID = re.compile(r"p([0-9]{19})")
_LIST_ID = re.compile(r"l([1-9][0-9]{0,18})")
_GROUP_ID = re.compile(r"g([1-9][0-9]{0,18})")
_USER_ID = re.compile(r"u([1-9][0-9]{0,18})")


def created_at(post_id: int) -> datetime:
    return UNIX_EPOCH + timedelta(milliseconds=post_id >> TIME_SHIFT)


def first_id_at(moment: datetime) -> int:
    """The lowest id that a post made at `moment` or later can have."""
    return ((moment - UNIX_EPOCH) // timedelta(milliseconds=1)) << TIME_SHIFT


def global_post_id(post_id: int) -> str:
    return f"p{post_id:019d}"


def global_user_id(account_id: int) -> str:
    return f"u{account_id}"


def global_list_id(list_id: int) -> str:
    return f"l{list_id}"


def global_group_id(group_id: int) -> str:
    return f"g{group_id}"


def parse_post_id(global_id: str) -> int | None:
    return _parse(_POST_ID, global_id)


def parse_user_id(global_id: str) -> int | None:
    return _parse(_USER_ID, global_id)


def parse_list_id(global_id: str) -> int | None:
    return _parse(_LIST_ID, global_id)


def parse_group_id(global_id: str) -> int | None:
    return _parse(_GROUP_ID, global_id)


def _parse(pattern: re.Pattern[str], global_id: str) -> int | None:
    match = pattern.fullmatch(global_id)
    return int(match[1]) if match and int(match[1]) <= MAX_ID else None


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
