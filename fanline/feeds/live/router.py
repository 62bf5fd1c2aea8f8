"""Takes events to the streams that they concern, with loads that do not grow with those."""

import asyncio
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import text

from fanline.feeds.feed import Counter, Counters, Feed
from fanline.feeds.live.audience import DELIVERIES_PER_TURN
from fanline.feeds.live.effects import PostEffects, VisibilityEffect
from fanline.feeds.live.routes import Route, Routes
from fanline.feeds.live.stream import ResetCause
from fanline.feeds.reach import reach_among
from fanline.model.events import (
    AccountChanged,
    Event,
    GroupChanged,
    ListChanged,
    PostEvent,
    RelationshipsChanged,
)
from fanline.model.topics import TopicKind, read_topic
from fanline.stores.services import Services

_DECISIONS_PER_TURN = 2000


async def outdated_among(services: Services, feeds: Collection[Feed]) -> set[Feed]:
    """From the primary: a cached version may be the very thing that is out of date."""
    rows_wanted: dict[Counter, list[int]] = {}
    for feed in feeds:
        for counter, row_id in feed.counters():
            rows_wanted.setdefault(counter, []).append(row_id)
    current: Counters = {}
    for counter, ids in rows_wanted.items():
        table, column = counter.value
        select = text(f"SELECT id, {column} FROM {table} WHERE id = ANY(:ids)")
        rows = await services.database.rows(select, ids=ids)
        current |= {(counter, row_id): value for row_id, value in rows}
    return {feed for feed in feeds if not feed.counters().items() <= current.items()}


class Router:
    def __init__(self, services: Services, routes: Routes) -> None:
        self._services = services
        self._routes = routes

    async def check_versions(self, events: Iterable[Event]) -> None:
        viewer_ids: set[int] = set()
        group_ids: set[int] = set()
        for event in events:
            if isinstance(event, RelationshipsChanged):
                viewer_ids.update(event.affected_ids)
            elif isinstance(event, ListChanged):
                viewer_ids.add(event.account_id)
            elif isinstance(event, GroupChanged) and event.lost_readers:
                group_ids.add(event.group_id)
        routes = {*self._routes.of_viewers(viewer_ids), *self._routes.of_groups(group_ids)}
        outdated = await outdated_among(self._services, [route.feed for route in routes])
        for route in routes:
            if route.feed in outdated:
                route.reset(ResetCause.RELATIONSHIPS_CHANGED)

    async def check_visibility(self, position: int, event: AccountChanged) -> None:
        if not self._routes:
            return
        reach = await reach_among(self._services.database, event, self._routes.topics())
        for kind, numbers in reach.items():
            for number in numbers:
                effect = VisibilityEffect(self._services, event, kind, number)
                for route in list(self._routes.of_topic(kind, number)):
                    if effect.changes(route.feed):
                        route.reset(ResetCause.RELATIONSHIPS_CHANGED, position)

    async def deliver(self, events: Sequence[PostEvent], position: int) -> None:
        """`position` is where a stream is once it has these, or 0 if more are to come."""
        # Readers are fixed before anything is loaded: no stream gets a state from before it began.
        readers = [(event, routes) for event in events if (routes := self._routes_of(event))]
        if not readers:
            return
        everyone = set[Route]().union(*(routes for _, routes in readers))
        streams = {route: route.streams.copy() for route in everyone}
        effects = PostEffects(self._services)
        authors = self._routes.topics()[TopicKind.AUTHOR]
        await effects.load([event for event, _ in readers], authors)

        work: dict[Route, list[PostEvent]] = {route: [] for route in everyone}
        pace = _Pace(_DECISIONS_PER_TURN)
        for event, routes in readers:
            for route in routes:
                work[route].append(event)
            await pace.step(len(routes) // 10)
        changes = {}
        for route, own in work.items():
            changes[route] = list(effects.changes(route.feed, own))
            await pace.step(len(own))

        pace = _Pace(DELIVERIES_PER_TURN)
        for route, found in changes.items():
            for stream in streams[route] if found else ():
                stream.push(found, position)
                await pace.step(len(found))

    def _routes_of(self, event: PostEvent) -> set[Route]:
        return set[Route]().union(*(self._routes.of_topic(*read_topic(t)) for t in event.topics))


class _Pace:
    def __init__(self, steps_per_turn: int) -> None:
        self._steps_per_turn = steps_per_turn
        self._steps = 0

    async def step(self, steps: int) -> None:
        self._steps += steps
        if self._steps >= self._steps_per_turn:
            self._steps = 0
            await asyncio.sleep(0)
