"""One subscription: the changes that wait for its client, and how far it has come."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from fanline.base.errors import FanlineError, ServiceUnavailable
from fanline.base.metrics import DROPPED_STREAMS
from fanline.feeds.feed import Feed, LivePosition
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
class Changed(Added):
    """Of a post that the client may hold already."""


@dataclass(frozen=True, slots=True)
class Removed:
    post_id: int
    is_deleted: bool
    """If not, it was hidden, lost a tag, or is a repost that an earlier one hides."""


@dataclass(frozen=True, slots=True)
class CaughtUp:
    pass


@dataclass(frozen=True, slots=True)
class Reset:
    cause: ResetCause


Change = Added | Removed | CaughtUp | Reset
"""What a stream tells its client. One change may be shared by many streams."""


class Update(NamedTuple):
    change: Change
    position: LivePosition
    """Resuming from here misses nothing, for a client that has every update up to this one."""


class Stream:
    """Holds live changes back until `begin` has put the backlog before them."""

    def __init__(self, feed: Feed, since: LivePosition, queue_limit: int) -> None:
        self.feed = feed
        self.since = since
        self.resources = ExitStack()
        self.is_open = True
        self.events_replayed = 0
        self._limit = queue_limit
        self._position = since.position
        self._waiting: deque[tuple[Change, int]] = deque()
        self._failure: tuple[type[FanlineError], str] | None = None
        self._wakeup: asyncio.Future[None] | None = None

    def begin(self, backlog: Iterable[Change], position: int) -> None:
        if self.is_open:
            first = [(change, 0) for change in backlog]
            first.append((CaughtUp(), position))
            self._waiting.extendleft(reversed(first))
            # A long backlog is not the client's fault.
            self._limit += len(first) - 1

    def push(self, changes: Sequence[Change], position: int) -> None:
        """Only a client that has all of these changes has reached the position."""
        if len(self._waiting) >= self._limit:
            DROPPED_STREAMS.labels("slow").inc()
            self.interrupt("The client is not keeping up.")
        elif self.is_open:
            self._waiting.extend([(change, 0) for change in changes[:-1]])
            self._waiting.append((changes[-1], position))
            self._wake()

    def reset(self, cause: ResetCause) -> None:
        """Its position is the one it began at, so resuming from a reset skips nothing either."""
        if self.is_open:
            self.close()
            self._position = self.since.position
            self._waiting.append((Reset(cause), self._position))

    def interrupt(self, cause: str) -> None:
        self.fail(ServiceUnavailable, f"{cause} Resume from the last liveCursor.")

    def fail(self, kind: type[FanlineError], message: str) -> None:
        if self.is_open:
            self.close()
            # An exception kept here would form a cycle with its traceback.
            self._failure = (kind, message)

    def close(self) -> None:
        self.is_open = False
        self._waiting.clear()
        self.resources.close()
        self._wake()

    def take(self, most: int = 50) -> list[Update]:
        """What is waiting, without waiting. Raises what ended the stream, if anything did."""
        if self._failure:
            kind, message = self._failure
            raise kind(message)
        feed, generation, version, _ = self.since
        updates = []
        for _ in range(min(most, len(self._waiting))):
            change, position = self._waiting.popleft()
            self._position = max(self._position, position)
            updates.append(Update(change, LivePosition(feed, generation, version, self._position)))
        return updates

    async def receive(self) -> list[Update]:
        """Waits for updates. Empty once the stream has ended."""
        while self.is_open and not self._waiting:
            self._wakeup = asyncio.get_running_loop().create_future()
            await self._wakeup
        return self.take()

    def _wake(self) -> None:
        if self._wakeup and not self._wakeup.done():
            self._wakeup.set_result(None)
