"""Reads from the log what a client missed. It goes by topic, so strangers' events cost nothing."""

import asyncio
from typing import NamedTuple

from fanline.base.sharing import SharedCall
from fanline.feeds.live.effects import PostEffects, VisibilityEffect
from fanline.feeds.live.stream import Change, ResetCause, Stream
from fanline.feeds.reach import TOO_MANY, reach_among
from fanline.model.events import AccountChanged, Event, PostEvent, known_event
from fanline.model.topics import TopicKind, each_topic
from fanline.stores import event_log
from fanline.stores.event_log import Search
from fanline.stores.services import Services

# While one slow batch holds the position back, even a fresh page has a backlog. A reset would not
# shorten that, so it may be this many times the limit.
_STALL_ALLOWANCE = 10
_CHANGES_PER_TURN = 200


class Heard(NamedTuple):
    """How far a process has come in the log. Its streams get whatever it hears later."""

    position: int
    """It has heard every event up to this one."""
    highest: int
    """And none above this one."""


class Replayer:
    """Clients that resume together share their queries, which so take two connections at most."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._limit = services.settings.live_replay_limit
        self._finding = SharedCall(self._find)
        self._reading = SharedCall(self._read)

    async def replay(self, stream: Stream, heard: Heard) -> list[Change] | ResetCause:
        """The changes to its feed since it began, or the reason why changes will not do."""
        services, feed, since = self._services, stream.feed, stream.since.position
        if since >= heard.highest:
            return []
        topics = feed.topics()
        search = Search([TOO_MANY, *each_topic(topics)], since, heard.highest)
        positions = await self._finding.ask(search)
        if positions is None or sum(each <= heard.position for each in positions) > self._limit:
            return ResetCause.TOO_FAR_BEHIND
        stream.events_replayed = len(positions)

        posts = []
        for position, event in await self._reading.ask(positions):
            if isinstance(event, PostEvent):
                posts.append(event)
            elif isinstance(event, AccountChanged) and position <= heard.position:
                for kind, numbers in (await reach_among(services.database, event, topics)).items():
                    if any(
                        VisibilityEffect(services, event, kind, n).changes(feed) for n in numbers
                    ):
                        return ResetCause.RELATIONSHIPS_CHANGED

        effects = PostEffects(services, one_audience=True)
        await effects.load(posts, topics.get(TopicKind.AUTHOR, ()))
        changes: dict[Change, None] = {}
        for count, change in enumerate(effects.changes(feed, posts), 1):
            changes[change] = None
            if count % _CHANGES_PER_TURN == 0:
                await asyncio.sleep(0)
        return list(changes)

    async def _find(self, searches: list[Search]) -> list[set[int] | None]:
        limit = self._limit * _STALL_ALLOWANCE
        return await event_log.positions_of_topics(self._services.database, searches, limit)

    async def _read(self, wanted: list[set[int]]) -> list[list[tuple[int, Event | None]]]:
        entries = await event_log.read_at(self._services.database, set[int]().union(*wanted))
        events = {entry.position: known_event(entry.body) for entry in entries}
        return [[(at, events[at]) for at in sorted(events.keys() & each)] for each in wanted]
