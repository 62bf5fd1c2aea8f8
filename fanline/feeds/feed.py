"""What the engine needs to know of a feed. Pages and the live stream both go by these rules.

definitions.py says the same in SQL.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from enum import Enum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self
from zlib import crc32

from fanline.base.errors import InvalidCursor, NotFound
from fanline.base.ids import TIME_SHIFT
from fanline.feeds.sources import read_topic_lists
from fanline.model.accounts import AccountRecord
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships
from fanline.model.topics import Topics, each_topic
from fanline.model.viewpoint import Viewpoint, is_visible, may_surface
from fanline.stores.cache.id_lists import IdList

REPOST_WINDOW_MILLISECONDS = 6 * 60 * 60 * 1000


class Counter(Enum):
    """A column that goes up whenever something changes what belongs in a feed."""

    RELATIONSHIPS = ("users", "relationship_version")
    FILTERS = ("users", "filter_version")
    LIST = ("lists", "version")
    GROUP = ("groups", "version")
    GROUP_DELETED = ("groups", "CAST(deleted_at IS NOT NULL AS integer)")
    """For home. Only erasure takes a 1 out of its sum, and that adds 1 to RELATIONSHIPS."""


Counters = dict[tuple[Counter, int], int]
"""By counter and row, the values that a feed was opened with."""


class LivePosition(NamedTuple):
    """What a live cursor holds: from where a stream has to go on so that nothing is lost."""

    feed: int
    """The checksum of its key."""
    generation: int
    version: int
    position: int
    """In the event log."""


class Feed(ABC):
    """One feed as one viewer sees it: the posts of its topics that it admits, newest first."""

    key_form: ClassVar[str]
    """Such as `public` or `tag:NAME`."""
    hides_repeats: ClassVar[bool] = False
    """Whether the six-hour rule applies to its reposts."""
    group_ids: Collection[int] = ()
    """The groups whose posts it may hold."""

    def __init__(self, viewer: Relationships, name: str | None = None) -> None:
        self.viewer = viewer
        self.key = self.key_form if name is None else f"{self.prefix()}:{name}"
        """In its one spelling."""

    @classmethod
    def prefix(cls) -> str:
        return cls.key_form.partition(":")[0]

    @classmethod
    def read_name(cls, name: str | None) -> object | None:
        """What follows the colon in a key, ready for `open`. None if it is malformed."""
        return () if name is None else None

    @classmethod
    @abstractmethod
    async def open(cls, viewpoint: Viewpoint, name: Any) -> Self | None:
        """None if the feed does not exist, or the viewer may not read it."""

    @classmethod
    async def open_with_lists(
        cls, viewpoint: Viewpoint, name: Any
    ) -> tuple["Feed", Collection[IdList]] | None:
        """Also gives the id lists that together hold its newest posts."""
        as_of = viewpoint.services.cache.reads
        if (feed := await cls.open(viewpoint, name)) is None:
            return None
        return feed, await read_topic_lists(viewpoint.services, each_topic(feed.topics()), as_of)

    @abstractmethod
    def topics(self) -> Topics:
        """Every post that it admits has one of these."""

    @abstractmethod
    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        """The feed's own rule, for a visible post by an author whom it accepts."""

    def accepts(self, author: AccountRecord | None) -> bool:
        """False if none of the author's posts can be in the feed, so that a page may skip them."""
        return may_surface(self.viewer, author, in_group=bool(self.group_ids))

    def admits(self, post: PostRecord | None, loaded: Loaded) -> bool:
        """Every rule but the six-hour one."""
        return (
            post is not None
            and self.accepts(loaded.accounts.get(post.author_id))
            and is_visible(self.viewer, post, loaded)
            and self.holds(post, loaded)
        )

    def crowds_out(self, post: PostRecord | None, loaded: Loaded) -> bool:
        """Whether this original or repost hides the reposts of the next six hours."""
        return self.hides_repeats and self.admits(post, loaded)

    def counters(self) -> Counters:
        viewer_id = self.viewer.viewer_id
        return {(Counter.RELATIONSHIPS, viewer_id): self.viewer.version} if viewer_id else {}

    @cached_property
    def version(self) -> int:
        """Changes when what belongs in the feed changes."""
        return sum(self.counters().values())

    @property
    def checksum(self) -> int:
        return key_checksum(self.key)


def no_such_feed() -> NotFound:
    """Also for one that the viewer may not read, so that the error does not reveal it."""
    return NotFound("There is no such feed.")


def other_feeds_cursor() -> InvalidCursor:
    return InvalidCursor("This cursor is of another feed. Start again without it.")


def key_checksum(key: str) -> int:
    """By this, a cursor says which feed it is of."""
    return crc32(key.encode())


def window_start(repost_id: int) -> int:
    """The lowest id of a post made within six hours before this one."""
    return ((repost_id >> TIME_SHIFT) - REPOST_WINDOW_MILLISECONDS) << TIME_SHIFT


def rivals(
    feed: Feed, original_id: int, reposts: Iterable[PostRecord], loaded: Loaded
) -> list[int]:
    """Ascending, the ids of those among an original and its reposts that can hide a later one."""
    posts = filter(None, (loaded.posts.get(original_id), *reposts))
    return sorted(post.id for post in posts if feed.crowds_out(post, loaded))


def is_repeat(repost_id: int, rival_ids: Sequence[int]) -> bool:
    """The six-hour rule."""
    place = bisect_left(rival_ids, repost_id)
    return place > 0 and rival_ids[place - 1] >= window_start(repost_id)
