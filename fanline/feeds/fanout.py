"""The timeline consumer: brings the cache up to date with events, then tells the open streams.

An ordinary author's posts are pushed to the followers' lists. A celebrity's are pulled, and a
reader pulls exactly the authors that its list names. So promotion goes in three steps: both push
and pull; drop the followers' lists, which are then rebuilt naming the author; stop pushing.
Demotion is one step, because a list that still pulls the author is right as it is.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import repeat
from operator import attrgetter

import msgspec
from sqlalchemy import text

from fanline.base.errors import ServiceUnavailable
from fanline.base.metrics import FANOUT_LATENCY
from fanline.feeds.reach import find_reach
from fanline.model.events import AccountChanged, DeliveryReviewDue, PostCreated, announcement_of
from fanline.model.posts import POSTS
from fanline.settings import Settings
from fanline.stores import event_log
from fanline.stores.batches import Claim
from fanline.stores.cache.client import CacheUnavailable
from fanline.stores.postgres.database import Database
from fanline.stores.postgres.pools import Connection
from fanline.stores.services import Services
from fanline.usecases.cache_step import CACHED_KINDS, update_cache
from fanline.usecases.consumers import Batch, Consumer
from fanline.usecases.counts import needs_review
from fanline.usecases.transactions import transaction

FOLLOWERS_AT_ONCE = 1000

_FOLLOWERS = f"""
    SELECT array_agg(follower_id), max(seq) FROM (
        SELECT follower_id, seq FROM follows WHERE followee_id = {{author}} AND seq > :after
        ORDER BY seq LIMIT {FOLLOWERS_AT_ONCE}
    ) AS batch
"""
_MORE_FOLLOWERS = text(_FOLLOWERS.format(author=":id"))
_AUTHORS = text(f"""
    SELECT id, delivery, follower_count, follower_ids, last_seq FROM users LEFT JOIN LATERAL (
        {_FOLLOWERS.format(author="users.id AND delivery <> 'pull'")}
    ) AS first (follower_ids, last_seq) ON true
    WHERE id = ANY(:ids)
""")
_DELIVERY = text("SELECT delivery, follower_count, delivery_version FROM users WHERE id = :id")
_MOVE = text("""
    UPDATE users SET delivery = :delivery, delivery_version = delivery_version + 1
    WHERE id = :id AND delivery_version = :version
""")
_CANDIDATES = text("""
    SELECT id, delivery, follower_count FROM users
    WHERE delivery <> 'push' OR follower_count >= greatest(:threshold, 1)
""")


async def _deliver(services: Services, batch: Batch) -> None:
    await _note_reach(services, batch)
    try:
        await update_cache(services, batch.events.values())
        await _fan_out(services, batch)
    except CacheUnavailable:
        # Streams read PostgreSQL meanwhile, so they need not wait for the cache to come back.
        if not batch.claim.has_failed_before:
            await _announce(services, batch, is_finished=False)
        raise


async def _announce(services: Services, batch: Batch, *, is_finished: bool = True) -> None:
    """A process that misses this finds the gap in its positions, and reads the log."""
    claim = batch.claim
    finished = (claim.first, claim.last) if is_finished and not claim.is_replay else None
    with suppress(ServiceUnavailable):
        await services.queue.announce(announcement_of(batch.events.items(), finished))


async def _note_reach(services: Services, batch: Batch) -> None:
    """Files an account's change of visibility under the topics of its posts, for replay to find."""
    for position, event in batch.events.items():
        if isinstance(event, AccountChanged) and event.visibility_changed and not event.topics:
            topics = await find_reach(services.database, event.account_id)
            await event_log.add_topics(services.database, position, topics)
            batch.events[position] = msgspec.structs.replace(event, topics=topics)
            await batch.claim.progress()


async def _fan_out(services: Services, batch: Batch) -> None:
    """Only lists that exist are written to, so a dormant reader costs no memory."""
    # A group's posts are pushed to nobody: its members merge the group's own list.
    posts = {
        at: event
        for at, event in batch.events.items()
        if isinstance(event, PostCreated) and event.group_id is None
    }
    if not posts:
        return
    claim, started = batch.claim, time.monotonic()
    # Of several posts, a checkpoint could not say which it is in.
    can_resume = len(posts) == 1
    rows = await services.database.rows(
        _AUTHORS,
        ids=list({post.account_id for post in posts.values()}),
        after=claim.checkpoint if can_resume else 0,
    )
    authors = {row.id: row for row in rows}
    # Cached once here, so that a popular author's readers do not all miss it together.
    popular = {row.id for row in rows if row.follower_count >= FOLLOWERS_AT_ONCE}
    await POSTS.get(
        services, [post.post_id for post in posts.values() if post.account_id in popular]
    )
    # Posts with few followers share a trip, and go before those with many.
    few: list[tuple[int, int]] = []
    many = []
    for post in sorted(posts.values(), key=attrgetter("post_id")):
        if len(follower_ids := authors[post.account_id].follower_ids or []) == FOLLOWERS_AT_ONCE:
            many.append(post)
        else:
            few += zip(follower_ids, repeat(post.post_id))
    for start in range(0, len(few), 2 * FOLLOWERS_AT_ONCE):
        pushes = few[start : start + 2 * FOLLOWERS_AT_ONCE]
        await services.cache.run(services.home_lists.pushing(pushes))
        await claim.progress()
    for post in many:
        author = authors[post.account_id]
        await _push(services, claim, post, author.follower_ids, author.last_seq, can_resume)
    if not claim.is_replay:
        elapsed = time.monotonic() - started
        for position in posts:
            FANOUT_LATENCY.observe(batch.entries[position].age_seconds + elapsed)
    # No follow asks for a review when it is the threshold that has changed.
    if due := [row.id for row in rows if needs_review(services.settings, *row[1:3])]:
        async with transaction(services) as tx:
            tx.events += map(DeliveryReviewDue, due)


async def _push(
    services: Services,
    claim: Claim,
    post: PostCreated,
    follower_ids: list[int],
    last_seq: int,
    can_resume: bool,
) -> None:
    """PostgreSQL finds the next followers while Redis takes the last."""
    while len(follower_ids) == FOLLOWERS_AT_ONCE:
        _, [(next_ids, next_seq)] = await asyncio.gather(
            services.home_lists.push(follower_ids, post.post_id),
            services.database.rows(_MORE_FOLLOWERS, id=post.account_id, after=last_seq),
        )
        await claim.progress(last_seq if can_resume else 0)
        follower_ids, last_seq = next_ids or [], next_seq
    await services.home_lists.push(follower_ids, post.post_id)
    await claim.progress()


async def _review_delivery(services: Services, batch: Batch) -> None:
    """Takes steps until none is due. The version keeps a slow worker from skipping one."""
    database, [account_id] = services.database, [e.account_id for e in batch.events.values()]
    while True:
        [(delivery, follower_count, version)] = await database.rows(_DELIVERY, id=account_id)
        if delivery == "both":
            async for follower_ids in _followers(database, account_id):
                await services.home_lists.drop(follower_ids)
                await batch.claim.progress()
            next_delivery = "pull"
        elif needs_review(services.settings, delivery, follower_count):
            next_delivery = "both" if delivery == "push" else "push"
        else:
            return
        await database.run(_MOVE, id=account_id, delivery=next_delivery, version=version)


async def _followers(database: Database, account_id: int) -> AsyncIterator[list[int]]:
    after = 0
    while after is not None:
        [(follower_ids, after)] = await database.rows(_MORE_FOLLOWERS, id=account_id, after=after)
        yield follower_ids or []


async def review_all(connection: Connection, settings: Settings) -> None:
    """Has a worker review every account that needs it, after follows were written in bulk."""
    rows = await connection.rows(_CANDIDATES, threshold=settings.celebrity_threshold)
    due = [DeliveryReviewDue(row.id) for row in rows if needs_review(settings, *row[1:])]
    await event_log.record(connection, due)


# One long fan-out occupies a lane, and the others go on.
TIMELINE = Consumer("timeline", CACHED_KINDS, _deliver, lanes=4, on_finished=_announce)
DELIVERY_REVIEW = Consumer(
    "upkeep.delivery", (DeliveryReviewDue,), _review_delivery, batch_size=1, lanes=2
)
