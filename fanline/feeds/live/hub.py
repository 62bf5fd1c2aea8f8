"""A process's live streams, and the one loop that keeps them fed.

Every failure has the same cure. The loop notes how far it has heard, listens again, and takes
from the outbox whatever came in between.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import structlog

from fanline.base.errors import ServiceUnavailable
from fanline.base.metrics import DROPPED_STREAMS
from fanline.base.tasks import in_background
from fanline.feeds.live.changes import ResetCause
from fanline.feeds.live.listener import Echo, Pings, listening
from fanline.feeds.live.opening import Opener
from fanline.feeds.live.replay import replay_all
from fanline.feeds.live.router import Router
from fanline.feeds.live.routes import Routes
from fanline.feeds.live.sessions import Sessions
from fanline.feeds.live.stream import Stream
from fanline.feeds.position import LivePosition
from fanline.model.events import Announcement
from fanline.stores.services import Services
from fanline.usecases.sessions import Caller

log = structlog.get_logger()

# Well under the limit of a client's queue, which may get a whole batch at once.
_BATCH = 100
_RETRY_SECONDS = 0.2
GAP_LIMIT = 50_000
"""After a longer gap, each client resumes by itself and reads only its own authors' events."""


class Hub:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.sessions = Sessions(services)
        self.routes = Routes()
        self._router = Router(services, self.routes)
        self._opener = Opener(services, self.routes, self.sessions)
        self._generation = services.state.generation
        self._heard_until = services.state.time_microseconds()
        self._pings = Pings()
        self._last_echo = 0
        self._echoed = asyncio.Condition()

    async def subscribe(self, caller: Caller, since: LivePosition | None) -> Stream:
        """A stream with its backlog waiting in it. Whoever gets it has to close it."""
        return await self._opener.open(caller, since)

    async def settle(self) -> None:
        """Waits until the streams hold the effects of everything that was announced so far."""
        number = self._pings.request()
        async with self._echoed:
            await self._echoed.wait_for(lambda: self._last_echo >= number)

    async def run(self) -> None:
        was_listening = True
        while True:
            try:
                async with listening(self._services, self._pings) as listener:
                    await self._close_gap()
                    was_listening = True
                    while True:
                        await self._handle(await listener.receive(_BATCH))
            except ServiceUnavailable as outage:
                if was_listening:
                    log.warning("live events are held up", cause=str(outage))
                was_listening = False
            except Exception:
                log.exception("live events could not be handled")
                self._give_up_gap("error")
            self._check_generation()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _handle(self, messages: Sequence[Announcement | Echo]) -> None:
        self._check_generation()
        await self._route([each for each in messages if isinstance(each, Announcement)])
        self._heard_until = max(self._heard_until, *(each.time_microseconds for each in messages))
        if numbers := [each.number for each in messages if isinstance(each, Echo)]:
            async with self._echoed:
                self._last_echo = numbers[-1]
                self._echoed.notify_all()

    async def _route(self, announcements: Sequence[Announcement]) -> None:
        # First, so that no post reaches a stream that a block or a sign-out has ended.
        events = [each.event for each in announcements]
        await self.sessions.check(events)
        await self._router.reset_outdated(events)
        for start in range(0, len(announcements), _BATCH):
            await self._router.deliver(announcements[start : start + _BATCH])
            # Lets clients read between batches, even if nothing above had to wait.
            await asyncio.sleep(0)

    async def _close_gap(self) -> None:
        if not (self.routes or self.sessions):
            return
        events = await replay_all(self._services, self._heard_until, GAP_LIMIT)
        if events is None:
            self._give_up_gap("gap")
        else:
            await self._route([Announcement(event, self._heard_until) for event in events])

    def _give_up_gap(self, cause: str) -> None:
        self._heard_until = self._services.state.time_microseconds()
        for stream in [stream for viewer in self.routes.viewers() for stream in viewer.streams]:
            DROPPED_STREAMS.labels(cause).inc()
            stream.interrupt("Events were held up.")

    def _check_generation(self) -> None:
        if self._generation != self._services.state.generation:
            self._generation = self._services.state.generation
            for viewer in self.routes.viewers():
                if viewer.generation != self._generation:
                    viewer.reset(ResetCause.TIMELINE_REBUILT)


@asynccontextmanager
async def open_hub(services: Services) -> AsyncIterator[Hub]:
    hub = Hub(services)
    async with in_background(hub.run()):
        yield hub
