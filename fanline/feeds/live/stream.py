"""One subscription: the changes that wait for its client, and how far it has come."""

import asyncio
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

from fanline.base.errors import FanlineError, ServiceUnavailable
from fanline.base.metrics import DROPPED_STREAMS
from fanline.feeds.live.changes import CaughtUp, Change, Reset, ResetCause
from fanline.feeds.position import LivePosition
from fanline.model.relationships import Relationships


class Update(NamedTuple):
    change: Change
    position: LivePosition
    """Resuming from here misses nothing, for a client that has every update up to this one."""


class Stream:
    """Holds live changes back until `begin` has put the backlog before them."""

    def __init__(self, relationships: Relationships, since: LivePosition, queue_limit: int) -> None:
        self.relationships = relationships
        self.since = since
        self.resources = ExitStack()
        self.is_open = True
        self._limit = queue_limit
        self._time = since.time
        self._waiting: deque[tuple[Change, int]] = deque()
        self._failure: tuple[type[FanlineError], str] | None = None
        self._wakeup: asyncio.Future[None] | None = None

    def begin(self, backlog: Iterable[Change], listening_since: int) -> None:
        if self.is_open:
            first = [(change, self.since.time) for change in backlog]
            first.append((CaughtUp(), listening_since))
            self._waiting.extendleft(reversed(first))
            # A long backlog is not the client's fault.
            self._limit += len(first) - 1

    def push(self, changes: list[tuple[Change, int]]) -> None:
        """Each change comes with the time of the announcement that caused it."""
        if len(self._waiting) >= self._limit:
            DROPPED_STREAMS.labels("slow").inc()
            self.interrupt("The client is not keeping up.")
        elif self.is_open:
            self._waiting.extend(changes)
            self._wake()

    def reset(self, cause: ResetCause) -> None:
        """Its position is the one it began at, so resuming from a reset skips nothing either."""
        if self.is_open:
            self.close()
            self._time = self.since.time
            self._waiting.append((Reset(cause), self._time))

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
        generation, version = self.since.generation, self.since.version
        updates = []
        for _ in range(min(most, len(self._waiting))):
            change, time = self._waiting.popleft()
            self._time = max(self._time, time)
            updates.append(Update(change, LivePosition(generation, version, self._time)))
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
