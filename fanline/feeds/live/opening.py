"""Opens a stream: listen first, then replay, so that nothing falls between the two."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from fanline.base.errors import ServiceUnavailable, Unauthenticated
from fanline.base.sharing import SharedCall
from fanline.feeds.feed import Counter, Feed, LivePosition, no_such_feed, other_feeds_cursor
from fanline.feeds.kinds import FeedKey
from fanline.feeds.live.replay import Heard, Replayer
from fanline.feeds.live.router import outdated_among
from fanline.feeds.live.routes import Route, Routes
from fanline.feeds.live.sessions import Sessions
from fanline.feeds.live.stream import ResetCause, Stream
from fanline.model.events import Event, GroupChanged, ListChanged, RelationshipsChanged
from fanline.model.viewpoint import Viewpoint
from fanline.stores.services import Services
from fanline.usecases.cache_step import update_cache
from fanline.usecases.sessions import Caller, check_again

# A crowd that resumes at once waits its turn. So many share each trip to a store.
_OPENINGS_AT_ONCE = 16


class Opener:
    def __init__(
        self, services: Services, routes: Routes, sessions: Sessions, heard: Callable[[], Heard]
    ) -> None:
        self._services = services
        self._routes = routes
        self._sessions = sessions
        self._heard = heard
        self._turns = asyncio.Semaphore(_OPENINGS_AT_ONCE)
        self._checking = SharedCall(self._are_outdated)
        self._replayer = Replayer(services)

    async def open(self, caller: Caller, key: FeedKey, since: LivePosition | None) -> Stream:
        services = self._services
        async with self._turns:
            route = await self._find_route(caller, key, since)
            feed, heard = route.feed, self._heard()
            current = LivePosition(feed.checksum, route.generation, feed.version, heard.position)
            stream = Stream(feed, since or current, services.settings.live_queue_limit)

            def end() -> None:
                stream.fail(Unauthenticated, "The token has expired or was revoked.")

            stream.resources.enter_context(self._routes.routing(route, stream))
            stream.resources.enter_context(self._sessions.watching(caller, end))
            try:
                # The token may have been revoked just before anything watched it.
                await check_again(services, caller)
                backlog = await self._check(route, stream.since) or (
                    await self._replayer.replay(stream, heard) if since else []
                )
            except BaseException:
                stream.close()
                raise
        if isinstance(backlog, ResetCause):
            stream.reset(backlog)
        else:
            stream.begin(backlog, heard.position)
        return stream

    async def _find_route(self, caller: Caller, key: FeedKey, since: LivePosition | None) -> Route:
        state = self._services.state
        await state.ensure_fresh()
        if since and (since.generation != state.generation or since.position > state.position):
            # The process that served the page may be ahead of this one.
            await state.refresh()
        generation = state.generation
        feed = await key.open(Viewpoint(self._services, caller.account_id))
        if feed is None:
            raise no_such_feed()
        if since and since.feed != feed.checksum:
            raise other_feeds_cursor()
        return self._routes.find(feed, generation)

    async def _check(self, route: Route, since: LivePosition) -> ResetCause | None:
        """Why no replay can bring pages from this position up to date, if none can."""
        state, feed = self._services.state, route.feed
        if not since.generation == route.generation == state.generation:
            return ResetCause.TIMELINE_REBUILT
        # It comes from before a restore or a failover.
        if since.position > max(state.position, self._heard().position):
            return ResetCause.TIMELINE_REBUILT
        if since.version == feed.version and not await self._checking.ask(feed):
            return None
        # If the cache is what is out of date, the next page would bring the same cursor back.
        changes = [_as_if_changed(feed.viewer.viewer_id, *each) for each in feed.counters()]
        with suppress(ServiceUnavailable):
            await update_cache(self._services, changes)
        return ResetCause.RELATIONSHIPS_CHANGED

    async def _are_outdated(self, feeds: list[Feed]) -> list[bool]:
        outdated = await outdated_among(self._services, feeds)
        return [feed in outdated for feed in feeds]


def _as_if_changed(viewer_id: int, counter: Counter, row_id: int) -> Event:
    match counter:
        case Counter.RELATIONSHIPS | Counter.FILTERS:
            return RelationshipsChanged(viewer_id, (row_id,))
        case Counter.LIST:
            return ListChanged(viewer_id, row_id)
        case Counter.GROUP | Counter.GROUP_DELETED:
            return GroupChanged(viewer_id, row_id)
