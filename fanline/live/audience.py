"""The viewers who get the same post. The first to need something loads it for them all."""

import asyncio
from collections.abc import Collection, Iterable
from types import TracebackType

from fanline.errors import ServiceUnavailable
from fanline.graph.relationships import Relationships
from fanline.posts.details import Details, load_details_for_viewers
from fanline.posts.shelf import Shelf
from fanline.visibility import Viewpoint

# A client that comes to an event later than this gets newer counts, and holds none in memory.
_DETAILS_SECONDS = 5

_Subjects = tuple[frozenset[int], frozenset[int]]


class Audience:
    """Load inside `async with audience`: taking turns is what lets the rest find it loaded."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self.viewer_ids: set[int] = set()
        self.ids_by_handles: dict[frozenset[str], dict[str, int]] = {}
        self._details: dict[_Subjects, dict[int, Details]] = {}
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

    def viewpoint(self, viewer: Relationships) -> Viewpoint:
        return _MemberViewpoint(self, viewer)

    async def details(
        self, viewer_id: int, post_ids: Collection[int], account_ids: Collection[int]
    ) -> Details:
        if not (post_ids or account_ids):
            return _NO_DETAILS
        subjects = (frozenset(post_ids), frozenset(account_ids))
        if viewer_id not in self._details.get(subjects, ()):
            self._details[subjects] = await load_details_for_viewers(
                self.shelf.services, self.viewer_ids | {viewer_id}, post_ids, account_ids
            )
            asyncio.get_running_loop().call_later(
                _DETAILS_SECONDS, self._details.pop, subjects, None
            )
        self.viewer_ids.discard(viewer_id)
        return self._details[subjects][viewer_id]


_NO_DETAILS = Details()


class _MemberViewpoint(Viewpoint):
    __slots__ = ("_ids_by_handles",)

    def __init__(self, audience: Audience, viewer: Relationships) -> None:
        super().__init__(audience.shelf.services, viewer.viewer_id, audience.shelf, viewer)
        self._ids_by_handles = audience.ids_by_handles

    async def account_ids_by_handle(self, typed_handles: Iterable[str]) -> dict[str, int]:
        handles = frozenset(typed_handles)
        if handles not in self._ids_by_handles:
            self._ids_by_handles[handles] = await super().account_ids_by_handle(handles)
        return self._ids_by_handles[handles]
