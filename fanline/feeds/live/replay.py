"""Reads from the log what a client missed. It goes by topic, so strangers' events cost nothing."""

import asyncio
from typing import NamedTuple

from fanline.feeds.feed import Feed
from fanline.feeds.live.effects import PostEffects, VisibilityEffect
from fanline.feeds.live.stream import Change, ResetCause
from fanline.feeds.reach import TOO_MANY, reach_among
from fanline.model.events import AccountChanged, PostEvent, known_event
from fanline.model.topics import TopicKind, each_topic
from fanline.stores import event_log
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


async def replay(
    services: Services, feed: Feed, since: int, heard: Heard
) -> list[Change] | ResetCause:
    """The changes to one feed after a position, or the reason why changes will not do."""
    if since >= heard.highest:
        return []
    database, limit, topics = services.database, services.settings.live_replay_limit, feed.topics()
    positions = await event_log.positions_of_topics(
        database, [TOO_MANY, *each_topic(topics)], since, heard.highest, limit * _STALL_ALLOWANCE
    )
    if positions is None or sum(each <= heard.position for each in positions) > limit:
        return ResetCause.TOO_FAR_BEHIND

    posts = []
    for position, body, *_ in await event_log.read_at(database, positions):
        event = known_event(body)
        if isinstance(event, PostEvent):
            posts.append(event)
        elif isinstance(event, AccountChanged) and position <= heard.position:
            for kind, numbers in (await reach_among(database, event, topics)).items():
                if any(VisibilityEffect(services, event, kind, n).changes(feed) for n in numbers):
                    return ResetCause.RELATIONSHIPS_CHANGED

    effects = PostEffects(services, one_audience=True)
    await effects.load(posts, topics.get(TopicKind.AUTHOR, ()))
    changes: dict[Change, None] = {}
    for count, change in enumerate(effects.changes(feed, posts), 1):
        changes[change] = None
        if count % _CHANGES_PER_TURN == 0:
            await asyncio.sleep(0)
    return list(changes)
