"""Opens a stream: listen first, then replay, so that nothing falls between the two."""

import asyncio
from contextlib import suppress

from fanline.base.errors import ServiceUnavailable, Unauthenticated
from fanline.feeds.lists import home_lists, relationships_of
from fanline.feeds.live.changes import ResetCause
from fanline.feeds.live.replay import replay_for
from fanline.feeds.live.router import load_versions
from fanline.feeds.live.routes import Routes, Viewer
from fanline.feeds.live.sessions import Sessions
from fanline.feeds.live.stream import Stream
from fanline.feeds.position import LivePosition
from fanline.stores.services import Services
from fanline.usecases.sessions import Caller, check_again

# A cursor further ahead of the database's clock than this comes from before a restore or failover.
_CLOCK_SLACK_MICROSECONDS = 5_000_000


class Opener:
    def __init__(self, services: Services, routes: Routes, sessions: Sessions) -> None:
        self._services = services
        self._routes = routes
        self._sessions = sessions
        # A crowd that resumes at once waits here, and leaves connections for pages.
        self._turns = asyncio.Semaphore(max(1, services.settings.database_pool_size // 3))

    async def open(self, caller: Caller, since: LivePosition | None) -> Stream:
        async with self._turns:
            viewer = await self._find_viewer(caller, since)
            now = self._services.state.time_microseconds()
            current = LivePosition(viewer.generation, viewer.relationships.version, now)
            limit = self._services.settings.live_queue_limit
            stream = Stream(viewer.relationships, since or current, limit)

            def end() -> None:
                stream.fail(Unauthenticated, "The token has expired or was revoked.")

            stream.resources.enter_context(self._routes.routing(viewer, stream))
            stream.resources.enter_context(self._sessions.watching(caller, end))
            try:
                # The token may have been revoked just before anything watched it.
                await check_again(self._services, caller)
                backlog = await self._check(viewer, stream.since, now) or (
                    await replay_for(self._services, viewer, since.time) if since else []
                )
            except BaseException:
                stream.close()
                raise
        if isinstance(backlog, ResetCause):
            stream.reset(backlog)
        else:
            stream.begin(backlog, now)
        return stream

    async def _find_viewer(self, caller: Caller, since: LivePosition | None) -> Viewer:
        assert caller.account_id is not None
        state = self._services.state
        await state.ensure_fresh()
        if since and since.generation > state.generation:
            # The process that served the page may have noticed a new generation first.
            await state.refresh()
        generation = state.generation
        relationships = await relationships_of(self._services, caller.account_id)
        return self._routes.viewer(caller.account_id, generation, relationships)

    async def _check(self, viewer: Viewer, since: LivePosition, now: int) -> ResetCause | None:
        """Why no replay can bring pages from this position up to date, if none can."""
        is_current = since.generation == viewer.generation == self._services.state.generation
        if not is_current or since.time > now + _CLOCK_SLACK_MICROSECONDS:
            return ResetCause.TIMELINE_REBUILT
        versions = await load_versions(self._services, [viewer.id])
        if since.version == viewer.relationships.version == versions.get(viewer.id):
            return None
        # If the list is what is out of date, the next page would bring the same cursor back.
        with suppress(ServiceUnavailable):
            await home_lists(self._services).drop([viewer.id])
        return ResetCause.RELATIONSHIPS_CHANGED
