"""The log's order, and what becomes of a consumer's batches."""

import asyncio

from prometheus_client import REGISTRY
from sqlalchemy import text

from fanline.base.errors import ServiceUnavailable
from fanline.feeds.fanout import TIMELINE
from fanline.model.events import Event, Followed, Liked, PostCreated, decode_event, kind_names
from fanline.stores import batches, event_log
from fanline.usecases import follows, likes, mutes_and_blocks
from fanline.usecases.accounts import update_profile
from fanline.usecases.consumers import Consumer, Dispatcher, replay
from fanline.usecases.erasure import delete_account
from fanline.usecases.transactions import transaction


async def logged(world, *kinds):
    database = world.services.database
    await event_log.append_pending(database)
    entries = await event_log.read(database, 0, 2**62, kind_names(*kinds))
    return {entry.position: decode_event(entry.body) for entry in entries}


async def emit_likes(world, *post_ids):
    async with transaction(world.services) as tx:
        tx.events += [Liked(1, 2, post_id) for post_id in post_ids]
    await event_log.append_pending(world.services.database)


async def dispatcher_of(world, handle, **options):
    await world.sql("DELETE FROM consumers WHERE name = 'test'")
    await batches.register(world.services.database, ["test"])
    return Dispatcher(world.services, Consumer("test", (Liked,), handle, **options))


async def test_each_change_is_logged_once_in_order_and_names_both_sides(world):
    services = world.services
    ann, bob = await world.accounts("ann bob")
    post = await world.post(bob)
    for _ in range(2):
        await likes.like(services, ann, post)
    await likes.unlike(services, ann, post)
    await update_profile(services, bob, {"is_protected": True})
    for _ in range(2):
        await follows.follow(services, ann, bob)
    await follows.approve_follower(services, bob, ann)
    await mutes_and_blocks.block(services, bob, ann)
    await mutes_and_blocks.unblock(services, bob, ann)
    await delete_account(services, ann)

    assert [
        (kind, event.account_id, getattr(event, "other_id", None))
        for event in (await logged(world, Event)).values()
        if (kind := type(event).__name__) not in ("RelationshipsChanged", "AccountErasureDue")
    ] == [
        ("UserCreated", ann, None),
        ("UserCreated", bob, None),
        ("PostCreated", bob, None),
        ("Liked", ann, bob),
        ("Unliked", ann, bob),
        ("UserUpdated", bob, None),
        ("FollowRequested", ann, bob),
        ("Followed", ann, bob),
        ("Blocked", bob, ann),
        ("Unfollowed", ann, bob),
        ("Unblocked", bob, ann),
        ("UserDeleted", ann, None),
    ]


async def test_a_long_transaction_holds_up_nothing_and_lands_at_the_end(world):
    async with world.services.database.write() as slow:
        await event_log.record(slow, [Liked(1, 2, 1)])
        await emit_likes(world, 2)
        assert [each.post_id for each in (await logged(world, Liked)).values()] == [2]
    assert [each.post_id for each in (await logged(world, Liked)).values()] == [2, 1]


async def test_racing_movers_and_workers_skip_and_repeat_nothing(world):
    handled = []

    async def note(services, batch):
        handled.extend(event.post_id for event in batch.events.values())

    dispatcher = await dispatcher_of(world, note, batch_size=3)

    async def race(number):
        for step in range(10):
            await emit_likes(world, number * 10 + step)
            await dispatcher.run_all()

    await asyncio.gather(*map(race, range(4)))
    positions = list(await logged(world, Liked))
    assert positions == list(range(positions[0], positions[0] + 40))
    assert sorted(handled) == list(range(40))


async def test_only_the_event_at_fault_is_retried_and_parked(world):
    handled = []

    async def refuse_13(services, batch):
        post_ids = [event.post_id for event in batch.events.values()]
        if 13 in post_ids:
            raise ValueError("unlucky")
        handled.extend(post_ids)

    dispatcher = await dispatcher_of(world, refuse_13, retry_seconds=(0, 0))
    await emit_likes(world, 12, 13, 14)
    await dispatcher.run_all()

    assert sorted(handled) == [12, 14]
    [parked] = await batches.read_parked(world.services.database, 10)
    assert (decode_event(parked["event"]).post_id, parked["last_error"]) == (
        13,
        "ValueError('unlucky')",
    )


async def test_an_outage_parks_nothing_and_unknown_kinds_are_skipped(world):
    outages, handled = [ServiceUnavailable("away")] * 3, []

    async def handle(services, batch):
        if outages:
            raise outages.pop()
        handled.extend(batch.events.values())

    dispatcher = await dispatcher_of(world, handle, retry_seconds=())
    async with transaction(world.services) as tx:
        await tx.run(text("INSERT INTO pending_events VALUES (DEFAULT, 'Newer', 0, '{}')"))
        tx.emit(Followed(1, 2))
    await emit_likes(world, 1)
    while await dispatcher.run_all():
        await world.sql("UPDATE batches SET due_at = now()")

    assert handled == [Liked(1, 2, 1)]
    await world.drain()


async def test_a_replay_of_old_posts_does_not_pass_for_slow_delivery(world):
    await world.post(await world.account("ana"))
    await world.drain()
    [[since]] = await world.sql(
        "UPDATE events SET created_at = now() - interval '1 hour' WHERE kind = ANY(:kinds) "
        "RETURNING created_at",
        kinds=kind_names(PostCreated),
    )
    before = REGISTRY.get_sample_value("fanout_latency_seconds_sum")

    assert await replay(world.services, [TIMELINE], since)
    backlog = await batches.read_backlog(world.services.database, "timeline", TIMELINE.kind_names)
    await world.drain()

    assert backlog.waiting > 0
    assert backlog.oldest_seconds < 3000
    assert REGISTRY.get_sample_value("fanout_latency_seconds_sum") == before
