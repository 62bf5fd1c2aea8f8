"""A process's live streams, and the one loop that keeps them fed.

Workers announce each batch as they finish it, in any order, and its posts go out at once. The hub's
position only moves over batches that join up. Every failure has the same cure: whatever lies
between that position and the workers' is read from the log.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import pairwise

import structlog

from fanline.base.errors import ServiceUnavailable
from fanline.base.metrics import DROPPED_STREAMS
from fanline.base.tasks import in_background
from fanline.feeds.fanout import TIMELINE
from fanline.feeds.feed import LivePosition
from fanline.feeds.kinds import FeedKey
from fanline.feeds.live.listener import Echo, Pings, listening
from fanline.feeds.live.opening import Opener
from fanline.feeds.live.replay import Heard
from fanline.feeds.live.router import Router
from fanline.feeds.live.routes import Routes
from fanline.feeds.live.sessions import Sessions
from fanline.feeds.live.stream import ResetCause, Stream
from fanline.feeds.live.watches import Watches
from fanline.model.events import AccountChanged, Announcement, Event, PostEvent, known_event
from fanline.stores import event_log
from fanline.stores.services import Services
from fanline.usecases.sessions import Caller

log = structlog.get_logger()

# Well under the limit of a client's queue, which may get this many at once.
_EVENTS_AT_ONCE = 200
_MESSAGES_AT_ONCE = 100
_RETRY_SECONDS = 0.2
GAP_LIMIT = 50_000
"""After a longer gap, each client resumes by itself and reads only its own topics' events."""

Stretch = tuple[int, int]
"""A first and a last position."""


class Hub:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.sessions = Sessions(services)
        self.routes = Routes()
        self.watches = Watches(services, self.sessions)
        self._router = Router(services, self.routes)
        self._opener = Opener(services, self.routes, self.sessions, lambda: self._heard)
        self._generation = services.state.generation
        self._start_at(services.state.position)
        self._pings = Pings()
        self._last_echo = 0
        self._echoed = asyncio.Condition()

    def _start_at(self, position: int, highest: int = 0) -> None:
        self._position = position
        """The streams have the effects of every event up to this one."""
        self._heard = Heard(position, max(position, highest))
        """Moves before events are handled, so that a stream opened meanwhile replays them."""
        self._ahead: dict[int, int] = {}
        """The batches above the position that have been handled: their last, by their first."""
        self._visibility_ahead: dict[int, AccountChanged] = {}

    async def subscribe(self, caller: Caller, key: FeedKey, since: LivePosition | None) -> Stream:
        """A stream with its backlog waiting in it. Whoever gets it has to close it."""
        return await self._opener.open(caller, key, since)

    async def settle(self) -> None:
        """Waits until the streams hold the effects of everything finished or announced so far."""
        await self._services.state.refresh()
        number = self._pings.request()
        async with self._echoed:
            await self._echoed.wait_for(lambda: self._last_echo >= number)

    async def run(self) -> None:
        was_listening = True
        while True:
            try:
                async with listening(self._services, self._pings) as listener:
                    while True:
                        await self._receive(await listener.receive(_MESSAGES_AT_ONCE))
                        was_listening = True
            except ServiceUnavailable as outage:
                if was_listening:
                    log.warning("live events are held up", cause=str(outage))
                was_listening = False
            except Exception:
                log.exception("live events could not be handled")
                self._give_up("error", self._services.state.position)
            self._check_generation()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _receive(self, messages: Sequence[Announcement | Echo]) -> None:
        self._check_generation()
        events: list[tuple[int, Event | None]] = []
        finished: list[Stretch] = []
        for message in messages:
            if isinstance(message, Announcement):
                if message.finished and message.finished[1] <= self._position:
                    continue
                events += [(position, known_event(body)) for position, body in message.events]
                finished += filter(None, [message.finished])
        await self._handle(events, finished)
        if echoes := [each for each in messages if isinstance(each, Echo)]:
            await self._close_gaps(min(echoes[-1].position, self._services.state.position))
            async with self._echoed:
                self._last_echo = echoes[-1].number
                self._echoed.notify_all()

    async def _close_gaps(self, delivered: int) -> None:
        """Reads the finished batches whose announcements never came."""
        if delivered <= self._position:
            return
        if (
            not (self.routes or self.sessions or self.watches)
            or delivered - self._position > GAP_LIMIT
        ):
            self._give_up("gap", delivered)
            return
        while self._position < delivered:
            first, last = self._position + 1, min([delivered + 1, *self._ahead]) - 1
            entries = await event_log.read(
                self._services.database, first, last, TIMELINE.kind_names
            )
            events = [(entry.position, known_event(entry.body)) for entry in entries]
            await self._handle(events, [(first, last)])

    async def _handle(
        self, numbered: Sequence[tuple[int, Event | None]], finished: list[Stretch]
    ) -> None:
        ahead = self._ahead | dict(finished)
        position = self._position
        for first in sorted(ahead):
            if first <= position + 1:
                position = max(position, ahead.pop(first))
        highest = max([self._heard.highest, position, *ahead.values(), *(n for n, _ in numbered)])
        self._heard = Heard(max(self._heard.position, position), highest)

        # First, so that no post reaches a stream that a block or a sign-out has ended.
        events = [event for _, event in numbered if event]
        await self.sessions.check(events)
        self.watches.hear(events)
        await self._router.check_versions(events)
        await self._check_visibility(numbered, position)
        posts = [event for event in events if isinstance(event, PostEvent)]
        for start, end in pairwise([*range(0, len(posts), _EVENTS_AT_ONCE), len(posts)]):
            await self._router.deliver(posts[start:end], position if end == len(posts) else 0)
            # Lets clients read in between, even if nothing above had to wait.
            await asyncio.sleep(0)

        self._position, self._ahead = position, ahead
        self._services.state.advance(position)

    async def _check_visibility(
        self, numbered: Sequence[tuple[int, Event | None]], position: int
    ) -> None:
        """A change waits until the position passes it. Before, each fresh page would be reset."""
        for at, event in numbered:
            if isinstance(event, AccountChanged) and event.visibility_changed:
                if at:
                    self._visibility_ahead[at] = event
                else:
                    await self._router.check_visibility(0, event)
        for at in [each for each in self._visibility_ahead if each <= position]:
            await self._router.check_visibility(at, self._visibility_ahead[at])
            del self._visibility_ahead[at]

    def _give_up(self, cause: str, position: int) -> None:
        """Has every client resume by itself."""
        self._start_at(position, self._heard.highest)
        self.watches.doubt_everything()
        for stream in [stream for route in self.routes.of_viewers() for stream in route.streams]:
            DROPPED_STREAMS.labels(cause).inc()
            stream.interrupt("Events were held up.")

    def _check_generation(self) -> None:
        state = self._services.state
        is_rewound = state.position < self._position
        if is_rewound:
            self._start_at(state.position)
        if is_rewound or self._generation != state.generation:
            self._generation = state.generation
            self.watches.doubt_everything()
            for route in self.routes.of_viewers():
                if is_rewound or route.generation != self._generation:
                    route.reset(ResetCause.TIMELINE_REBUILT)


@asynccontextmanager
async def open_hub(services: Services) -> AsyncIterator[Hub]:
    hub = Hub(services)
    async with in_background(hub.run(), hub.watches.keep_recounting()):
        yield hub
