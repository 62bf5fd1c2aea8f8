"""Takes announcements to the streams that they concern, with loads that do not grow with those."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import text

from fanline.feeds.live.changes import Change, ResetCause
from fanline.feeds.live.effects import PostEffects, PostEvent, is_upset_by
from fanline.feeds.live.reposters import REPOSTERS_OF_ACCOUNTS
from fanline.feeds.live.routes import Routes, Viewer
from fanline.model.events import AccountChanged, Announcement, Event, RelationshipsChanged
from fanline.stores.services import Services

# A few milliseconds of work each. Between them, the process serves pages.
_DECISIONS_PER_TURN = 2000
_DELIVERIES_PER_TURN = 200

_VERSIONS = text("SELECT id, relationship_version FROM users WHERE id = ANY(:ids)")


async def load_versions(services: Services, account_ids: list[int]) -> dict[int, int]:
    """From the primary: a cached version may be the very thing that is out of date."""
    return dict(await services.database.rows(_VERSIONS, ids=account_ids))


class Router:
    def __init__(self, services: Services, routes: Routes) -> None:
        self._services = services
        self._routes = routes

    async def reset_outdated(self, events: Sequence[Event]) -> None:
        await self._check_versions([e for e in events if isinstance(e, RelationshipsChanged)])
        await self._check_visibility(
            [e for e in events if isinstance(e, AccountChanged) and e.visibility_changed]
        )

    async def deliver(self, announcements: Sequence[Announcement]) -> None:
        # Readers are fixed before anything is loaded: no stream gets a state from before it began.
        work = [
            (event, announcement.time_microseconds, list(readers))
            for announcement in announcements
            if isinstance(event := announcement.event, PostEvent)
            and (readers := self._routes.readers_of(event.account_id))
        ]
        if not work:
            return
        viewers: set[Viewer] = set().union(*(readers for *_, readers in work))
        streams = {viewer: viewer.streams.copy() for viewer in viewers}
        effects = PostEffects(self._services)
        await effects.load([event for event, *_ in work], self._routes.authors())

        changes: dict[Viewer, list[tuple[Change, int]]] = {}
        pace = _Pace(_DECISIONS_PER_TURN)
        for event, time, readers in work:
            for viewer in readers:
                for change in effects.changes(viewer.relationships, event):
                    changes.setdefault(viewer, []).append((change, time))
                if pace.is_due(1):
                    await asyncio.sleep(0)

        pace = _Pace(_DELIVERIES_PER_TURN)
        for viewer, own in changes.items():
            for stream in streams[viewer]:
                stream.push(own)
            if pace.is_due(len(own)):
                await asyncio.sleep(0)

    async def _check_versions(self, events: list[RelationshipsChanged]) -> None:
        affected = {account_id for event in events for account_id in event.affected_ids}
        if viewers := self._routes.viewers(affected):
            versions = await load_versions(self._services, [viewer.id for viewer in viewers])
            for viewer in viewers:
                if viewer.relationships.version != versions.get(viewer.id):
                    viewer.reset(ResetCause.RELATIONSHIPS_CHANGED)

    async def _check_visibility(self, events: list[AccountChanged]) -> None:
        if not (events and self._routes):
            return
        rows = await REPOSTERS_OF_ACCOUNTS.rows(
            self._services.database,
            self._routes.authors(),
            accounts=[event.account_id for event in events],
        )
        reposters: dict[int, set[int]] = {event.account_id: set() for event in events}
        for row in rows:
            reposters[row.original_author_id].add(row.author_id)
        for event in events:
            for author_id in {event.account_id, *reposters[event.account_id]}:
                through = {author_id} & reposters[event.account_id]
                for viewer in list(self._routes.readers_of(author_id)):
                    if is_upset_by(viewer.relationships, event, through):
                        viewer.reset(ResetCause.RELATIONSHIPS_CHANGED)


class _Pace:
    def __init__(self, steps_per_turn: int) -> None:
        self._steps_per_turn = steps_per_turn
        self._steps = 0

    def is_due(self, steps: int) -> bool:
        self._steps += steps
        if self._steps < self._steps_per_turn:
            return False
        self._steps = 0
        return True
