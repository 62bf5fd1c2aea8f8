"""The viewers who get the same post. The first to need something loads it for them all."""

import asyncio
from collections.abc import Collection, Hashable, Iterable
from types import TracebackType
from typing import Any

from fanline.base.errors import ServiceUnavailable
from fanline.model.details import Details, load_details_for_viewers
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships
from fanline.model.viewpoint import Viewpoint, is_visible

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
        for turn in waiting or ():
            if not turn.done():
                turn.set_result(None)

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
        loaded = await load_details_for_viewers(self.loaded.services, viewer_ids, *subjects)
        self.remember(subjects, loaded)
        return loaded[viewer_id]


class MemberViewpoint(Viewpoint):
    """Loads through the audience, and notes which posts it was asked about."""

    __slots__ = ("_audience", "_verdicts")

    def __init__(self, audience: Audience, viewer: Relationships) -> None:
        super().__init__(audience.loaded.services, viewer.viewer_id, audience.loaded, viewer)
        self._audience = audience
        self._verdicts: list[tuple[PostRecord | None, bool]] = []

    def agrees_with(self, other: Relationships) -> bool:
        """Whether another viewer would have been shown and denied the same posts."""
        return all(is_visible(other, post, self.loaded) == seen for post, seen in self._verdicts)

    async def visible_posts(self, post_ids: Collection[int]) -> dict[int, PostRecord]:
        visible = await super().visible_posts(post_ids)
        self._verdicts += [(self.loaded.posts.get(each), each in visible) for each in post_ids]
        return visible

    async def account_ids_by_handle(self, typed_handles: Iterable[str]) -> dict[str, int]:
        handles = frozenset(typed_handles)
        if handles not in self._audience.recent:
            self._audience.remember(handles, await super().account_ids_by_handle(handles))
        ids: dict[str, int] = self._audience.recent[handles]
        return ids
