"""What an operator can say about a file that the file itself leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

# An account is staged as one text: one of these signs, then its name.
BY_HANDLE, BY_EXTERNAL_ID, BY_ADDRESS = "@", "=", "~"


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


class AccountKey(StrEnum):
    HANDLE = "handle"
    EXTERNAL_ID = "external-id"


class Relationship(StrEnum):
    FOLLOW = "follow"
    REQUEST = "request"
    MUTE = "mute"
    BLOCK = "block"


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """Each field is the command-line option of that name; `owner` is `--as`."""

    encoding: str = "utf-8"
    columns: str | None = None
    no_quotes: bool = False
    escapes: bool | None = None
    null: Sequence[str] = ()
    date_order: DateOrder | None = None
    timezone: str | None = None
    by: AccountKey | None = None
    owner: str | None = None
    kind: Relationship | None = None
    domain: str | None = None
    source: str | None = None
    public: Sequence[str] = ()
    long_posts: bool = False
    reuse_names: bool = False
    skip_bad_rows: bool = False
    dry_run: bool = False
    id_map: Path | None = None
    report: Path | None = None


def owner_name(typed: str) -> str:
    return BY_HANDLE + typed.removeprefix("@")
