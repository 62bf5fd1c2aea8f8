"""Subscriptions that show a current state, such as a badge or a post's counts.

They need no cursor. An event only says that a state may have changed, and after any gap in the
events, every state may have.
"""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from fanline.base.errors import Unauthenticated
from fanline.feeds.live.audience import DELIVERIES_PER_TURN, Audience
from fanline.feeds.live.sessions import Sessions
from fanline.model.events import BellsChanged, Event, GroupChanged, RelationshipsChanged
from fanline.model.loaded import Loaded
from fanline.stores.services import Services
from fanline.usecases.sessions import Caller

RECOUNT_SECONDS = 1

Subject = tuple[Literal["bell", "relationships", "group", "post"], int]


class Watch:
    def __init__(self, viewer_id: int) -> None:
        self.viewer_id = viewer_id
        self.subjects: set[Subject] = set()
        self._changed: dict[Subject, Audience | None] = {}
        self._wakeup = asyncio.Event()
        self._has_ended = False

    def tell(self, subject: Subject, audience: Audience | None = None) -> None:
        self._changed[subject] = audience
        self._wakeup.set()

    def has_changed(self, subject: Subject) -> bool:
        return subject in self._changed

    def end(self) -> None:
        self._has_ended = True
        self._wakeup.set()

    def check(self) -> None:
        if self._has_ended:
            raise Unauthenticated("The token has expired or was revoked.")

    async def changes(self) -> dict[Subject, Audience | None]:
        """Waits for some. A post comes with the audience that shares its load."""
        await self._wakeup.wait()
        self._wakeup.clear()
        self.check()
        changed, self._changed = self._changed, {}
        return changed


class Watches:
    def __init__(self, services: Services, sessions: Sessions) -> None:
        self._services = services
        self._sessions = sessions
        self._by_subject: dict[Subject, set[Watch]] = {}
        self._recounted: set[Subject] = set()
        self._has_recounts = asyncio.Event()

    def __bool__(self) -> bool:
        return bool(self._by_subject)

    @contextmanager
    def open(self, caller: Caller, subjects: Iterable[Subject]) -> Iterator[Watch]:
        watch = Watch(caller.account_id or 0)
        self.aim(watch, set(subjects))
        try:
            with self._sessions.watching(caller, watch.end):
                yield watch
        finally:
            self.aim(watch, set())

    def aim(self, watch: Watch, subjects: set[Subject]) -> None:
        for subject in subjects - watch.subjects:
            self._by_subject.setdefault(subject, set()).add(watch)
        for subject in watch.subjects - subjects:
            self._by_subject[subject].remove(watch)
            if not self._by_subject[subject]:
                del self._by_subject[subject]
        watch.subjects = subjects

    def hear(self, events: Sequence[Event]) -> None:
        if self._by_subject:
            self._changed(subject for event in events for subject in _subjects_of(event))

    def doubt_everything(self) -> None:
        self._changed(self._by_subject)

    def _changed(self, subjects: Iterable[Subject]) -> None:
        for subject in filter(self._by_subject.__contains__, subjects):
            if subject[0] == "post":
                self._recounted.add(subject)
                self._has_recounts.set()
            else:
                for watch in self._by_subject[subject]:
                    watch.tell(subject)

    async def keep_recounting(self) -> None:
        """However many like a post or watch it, it is loaded once in each turn."""
        while True:
            await self._has_recounts.wait()
            self._has_recounts.clear()
            started, recounted, self._recounted = time.monotonic(), self._recounted, set()
            for subject in recounted:
                watches = [*self._by_subject.get(subject, ())]
                audience = Audience(Loaded(self._services))
                audience.unserved_ids = {watch.viewer_id for watch in watches}
                for start in range(0, len(watches), DELIVERIES_PER_TURN):
                    for watch in watches[start : start + DELIVERIES_PER_TURN]:
                        watch.tell(subject, audience)
                    await asyncio.sleep(0)
            await asyncio.sleep(started + RECOUNT_SECONDS - time.monotonic())


def _subjects_of(event: Event) -> Iterable[Subject]:
    match event:
        case BellsChanged():
            return [("bell", each) for each in event.affected_ids]
        case RelationshipsChanged():
            return [("relationships", each) for each in event.affected_ids]
        case GroupChanged(lost_readers=True):
            return [("group", event.group_id)]
    return [("post", each) for each in event.recounted_posts()]
