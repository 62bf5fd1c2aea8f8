"""What a stream tells its client. One change may be shared by many streams."""

from dataclasses import dataclass
from enum import Enum, auto

from fanline.feeds.live.audience import Audience


class ResetCause(Enum):
    RELATIONSHIPS_CHANGED = auto()
    TOO_FAR_BEHIND = auto()
    TIMELINE_REBUILT = auto()


@dataclass(frozen=True, slots=True)
class Added:
    post_id: int
    audience: Audience


@dataclass(frozen=True, slots=True)
class Removed:
    post_id: int
    is_deleted: bool
    """If not, an earlier repost hides it."""


@dataclass(frozen=True, slots=True)
class CaughtUp:
    pass


@dataclass(frozen=True, slots=True)
class Reset:
    cause: ResetCause


Change = Added | Removed | CaughtUp | Reset
