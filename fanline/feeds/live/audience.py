"""The viewers who get the same post. The first to need something loads it for them all."""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Hashable
from types import TracebackType
from typing import Any

from fanline.base.errors import ServiceUnavailable
from fanline.model.details import Details, query_details_for_viewers
from fanline.model.loaded import Loaded

DELIVERIES_PER_TURN = 200
"""Some 20 ms of work. Between turns of the loop, the process serves pages."""
# A client that comes to an event later than this gets newer counts, and holds none in memory.
_RECENT_SECONDS = 5
_NO_DETAILS = Details()

Subjects = tuple[frozenset[int], frozenset[int]]
"""The posts and the accounts whose counts and flags are wanted."""


class Audience:
    """Load inside `async with audience`: taking turns is what lets the rest find it loaded."""

    def __init__(self, loaded: Loaded) -> None:
        self.loaded = loaded
        self.unserved_ids: set[int] = set()
        self.recent: dict[Hashable, Any] = {}
        self._waiting: list[asyncio.Future[None]] | None = None
        self._outage: str | None = None
        self._made_at = time.monotonic()
        self._successor: Audience | None = None

    def as_of(self, moment: float) -> "Audience":
        """The same viewers, with nothing that was loaded before a monotonic time."""
        audience = self
        while audience._made_at < moment:
            if audience._successor is None:
                audience._successor = Audience(Loaded(self.loaded.services))
                audience._successor.unserved_ids = self.unserved_ids
            audience = audience._successor
        return audience

    async def load_posts(self, post_ids: Collection[int]) -> None:
        if not all(each in self.loaded.posts for each in post_ids):
            async with self:
                await self.loaded.load_posts(post_ids)

    # A Lock would let one viewer through per turn of the event loop, which pages would starve.
    async def __aenter__(self) -> None:
        while self._waiting is not None:
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await turn
        if self._outage:
            raise ServiceUnavailable(self._outage)
        self._waiting = []

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, ServiceUnavailable):
            self._outage = str(error)
        waiting, self._waiting = self._waiting, None
        _wake(deque(waiting or ()))

    def remember(self, key: Hashable, value: object) -> None:
        if not self.recent:
            asyncio.get_running_loop().call_later(_RECENT_SECONDS, self.recent.clear)
        self.recent[key] = value

    def known_details(self, viewer_id: int, subjects: Subjects) -> Details | None:
        if not any(subjects):
            return _NO_DETAILS
        details: Details | None = self.recent.get(subjects, {}).get(viewer_id)
        if details:
            self.unserved_ids.discard(viewer_id)
        return details

    async def details(self, viewer_id: int, subjects: Subjects) -> Details:
        if known := self.known_details(viewer_id, subjects):
            return known
        viewer_ids = self.unserved_ids | {viewer_id}
        loaded = await query_details_for_viewers(self.loaded.services, viewer_ids, *subjects)
        self.remember(subjects, loaded)
        return loaded[viewer_id]


def _wake(waiting: deque[asyncio.Future[None]]) -> None:
    for _ in range(min(len(waiting), DELIVERIES_PER_TURN)):
        if not (turn := waiting.popleft()).done():
            turn.set_result(None)
    if waiting:
        asyncio.get_running_loop().call_soon(_wake, waiting)
