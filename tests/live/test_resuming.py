"""Nothing falls between a page and the stream, between connections, or into an outage."""

import asyncio
from unittest.mock import AsyncMock, patch

import pytest
from sqlalchemy import text

from fanline.base.errors import ServiceUnavailable, Unauthenticated
from fanline.feeds.fanout import TIMELINE
from fanline.feeds.feed import Feed
from fanline.feeds.live import hub
from fanline.feeds.live.replay import Replayer
from fanline.model.events import PostCreated
from fanline.model.posts import POSTS
from fanline.model.topics import topics_of_post
from fanline.stores import batches, event_log
from fanline.stores.postgres.pools import DatabaseUnavailable
from fanline.stores.system_state import start_generation
from fanline.usecases.external import set_suspended
from fanline.usecases.mutes_and_blocks import block
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.reposts import repost
from fanline.usecases.sessions import sign_out
from fanline.usecases.transactions import transaction
from tests.support.clock import set_clock


async def test_what_was_missed_comes_first_and_only_as_it_stands_now(scene):
    reader, ann = await scene.reader_and("ann")
    old = await scene.world.post(ann)
    await scene.settle()
    phone = await scene.phone(reader, connected=False)
    kept, fleeting = await scene.world.post(ann), await scene.world.post(ann)
    await delete_post(scene.services, ann, fleeting)
    await delete_post(scene.services, ann, old)
    await scene.settle()

    assert await phone.resume() == [
        ("added", kept),
        ("deleted", fleeting),
        ("deleted", old),
        "caught up",
    ]


async def test_a_drop_at_any_point_of_a_replay_loses_nothing(make_scene):
    scene, elsewhere = await make_scene(), await make_scene()
    reader, ann = await scene.reader_and("ann")
    phones = [await scene.phone(reader, connected=False) for _ in range(5)]
    for _ in range(4):
        await scene.world.post(ann)
    await scene.settle()

    for count, phone in enumerate(phones, 1):
        assert len(await phone.resume(most=count)) == count
        phone.scene = elsewhere
        await phone.resume()
        assert len(phone.posts) == 4


async def test_a_post_during_a_replay_follows_caught_up(scene, monkeypatch):
    reader, ann = await scene.reader_and("ann")
    phone = await scene.phone(reader, connected=False)
    replay_for, meanwhile = Replayer.replay, []

    async def replay_slowly(*arguments):
        backlog = await replay_for(*arguments)
        meanwhile.append(await scene.world.post(ann))
        await scene.settle()
        return backlog

    monkeypatch.setattr(Replayer, "replay", replay_slowly)
    assert await phone.resume() == ["caught up", ("added", meanwhile[0])]


@pytest.mark.parametrize("away", [False, True], ids=["live", "replayed"])
async def test_a_post_that_commits_late_with_a_lower_id_arrives(scene, away):
    reader, ann, bob = await scene.reader_and("ann bob")
    await scene.world.post(ann)
    await scene.settle()
    phone = await scene.phone(reader)
    async with transaction(scene.services) as slow:
        insert = "INSERT INTO posts (id, author_id, text) VALUES (next_post_id(false), :ann, '')"
        early = await slow.value(text(f"{insert} RETURNING id"), ann=ann)
        slow.emit(PostCreated(ann, early, topics_of_post(ann)))
        late = await scene.world.post(bob)
        assert await phone.hear() == [("added", late)]
        if away:
            phone.drop()
    await scene.settle()

    assert early < late
    assert ("added", early) in (await phone.resume() if away else phone.read())


async def test_a_long_backlog_gives_a_reset_and_one_at_the_limit_does_not(make_scene):
    scene = await make_scene(live_replay_limit=3)
    reader, ann = await scene.reader_and("ann")
    behind = await scene.phone(reader, connected=False)
    await scene.world.post(ann)
    await scene.settle()
    just_in_time = await scene.phone(reader, connected=False)
    for _ in range(3):
        await scene.world.post(ann)
    await scene.settle()

    assert await behind.resume() == ["TOO_FAR_BEHIND"]
    assert len(await just_in_time.resume()) == 4


async def test_an_outage_of_the_workers_neither_loses_posts_nor_resets(make_scene):
    scene = await make_scene(live_replay_limit=3)
    reader, ann = await scene.reader_and("ann")
    phone = await scene.phone(reader, connected=False)
    posts = {await scene.world.post(ann) for _ in range(8)}

    assert (await phone.resume())[-1] == "caught up"
    await phone.hear()
    assert phone.posts == posts


@pytest.mark.parametrize(
    ("position", "reason"),
    [(-1, "TOO_FAR_BEHIND"), (-(2**63), "TOO_FAR_BEHIND"), (2**63 - 1, "TIMELINE_REBUILT")],
)
async def test_a_cursor_from_another_age_gives_a_reset(scene, position, reason):
    phone = await scene.phone(await scene.world.account("reader"), connected=False)
    phone.position = phone.position._replace(position=position)
    assert await phone.resume() == [reason]


async def test_a_new_generation_resets_open_streams_and_old_cursors(make_scene):
    scene, elsewhere = await make_scene(), await make_scene()
    reader = await scene.world.account("reader")
    phone = await scene.phone(reader)
    async with scene.services.database.write() as connection:
        await start_generation(connection)
    await scene.services.state.refresh()

    assert await phone.hear() == ["TIMELINE_REBUILT"]
    assert await phone.resume() == ["TIMELINE_REBUILT"]
    await phone.reload()
    phone.scene = elsewhere
    assert await phone.resume() == ["caught up"]


async def test_a_cached_list_with_an_old_version_gives_one_reset_and_is_dropped(scene):
    reader = await scene.world.account("reader")
    phone = await scene.phone(reader, connected=False)
    await scene.world.sql("UPDATE users SET relationship_version = relationship_version + 1")

    assert await phone.resume() == ["RELATIONSHIPS_CHANGED"]
    await phone.reload()
    assert await phone.resume() == ["caught up"]


@pytest.fixture
def deafen(scene, monkeypatch):
    """Cuts the hub's connection, and keeps it from listening again until the result is called."""

    async def deafen():
        allowed, listening = asyncio.Event(), hub.listening

        def refuse(*arguments):
            if not allowed.is_set():
                raise ServiceUnavailable("not yet")
            return listening(*arguments)

        monkeypatch.setattr(hub, "listening", refuse)
        assert await scene.services.queue.redis.client_kill_filter(_type="pubsub") == 1
        return allowed.set

    return deafen


async def test_what_is_announced_while_the_hub_is_deaf_still_takes_effect(scene, deafen):
    reader, ann = await scene.reader_and("ann")
    blocked = await scene.world.account("blocked")
    await scene.follow(blocked, ann)
    await scene.settle()
    phone, signed_out, shut_out = [await scene.phone(who) for who in (reader, reader, blocked)]

    listen_again = await deafen()
    newcomer = await scene.phone(reader)
    await block(scene.services, ann, blocked)
    await sign_out(scene.services, signed_out.caller, everywhere=False)
    post = await scene.world.post(ann)
    await scene.world.drain()
    assert phone.read() == []
    listen_again()

    assert await phone.hear() == newcomer.read() == [("added", post)]
    assert shut_out.read() == ["RELATIONSHIPS_CHANGED"]
    with pytest.raises(Unauthenticated):
        signed_out.read()


async def test_after_too_long_a_gap_each_client_resumes_by_itself(scene, deafen, monkeypatch):
    monkeypatch.setattr(hub, "GAP_LIMIT", 2)
    reader, ann = await scene.reader_and("ann")
    phone = await scene.phone(reader)
    listen_again = await deafen()
    posts = {await scene.world.post(ann) for _ in range(3)}
    await scene.world.drain()
    listen_again()

    with pytest.raises(ServiceUnavailable):
        await phone.hear()
    await phone.resume()
    assert phone.posts == posts


async def test_a_database_outage_in_the_middle_of_an_event_loses_nothing(scene, monkeypatch):
    reader, ann = await scene.reader_and("ann")
    phone = await scene.phone(reader)
    get, failures = POSTS.get, [DatabaseUnavailable(), DatabaseUnavailable()]

    async def fail_twice(services, ids, **options):
        if failures and isinstance(ids, set):  # As the hub asks, and a worker does not.
            raise failures.pop()
        return await get(services, ids, **options)

    monkeypatch.setattr(POSTS, "get", fail_twice)
    post = await scene.world.post(ann)

    assert await phone.hear() == [("added", post)]
    assert not failures


async def test_strangers_events_cost_a_resume_nothing(scene, monkeypatch):
    reader, ann = await scene.reader_and("ann")
    phone = await scene.phone(reader, connected=False)
    for stranger in await scene.world.accounts("eve fay gus"):
        await scene.world.post(stranger)
        await set_suspended(scene.services, stranger, True)
    post = await scene.world.post(ann)
    await scene.settle()

    monkeypatch.setattr(event_log, "read_at", read_at := AsyncMock(wraps=event_log.read_at))
    assert await phone.resume() == [("added", post), "caught up"]
    assert [len(call.args[1]) for call in read_at.call_args_list] == [1]


async def test_many_reposts_of_one_post_are_each_judged_a_few_times(scene, monkeypatch):
    reader, stranger = await scene.world.accounts("reader stranger")
    crowd = await scene.world.accounts(" ".join(f"fan{number}" for number in range(30)))
    await scene.follow(reader, *crowd)
    original = await scene.world.post(stranger)
    await scene.settle()
    phone = await scene.phone(reader, connected=False)
    made = [(await repost(scene.services, fan, original))[1] for fan in crowd]
    await scene.settle()

    with patch.object(Feed, "admits", autospec=True, side_effect=Feed.admits) as admits:
        await phone.resume()
    assert phone.posts == {made[0]}
    assert admits.call_count < 3 * len(crowd)


async def test_a_cursor_does_not_pass_a_batch_that_another_has_overtaken(scene):
    reader, ann = await scene.reader_and("ann")
    phone, database = await scene.phone(reader), scene.services.database
    slow = await scene.world.post(ann)
    await event_log.append_pending(database)
    await batches.claim_new(database, "timeline", TIMELINE.kind_names, 100)
    quick = await scene.world.post(ann)
    assert await phone.hear() == [("added", quick)]

    phone.drop()
    await scene.world.sql("UPDATE batches SET due_at = now()")
    await scene.settle()
    assert ("added", slow) in await phone.resume()


async def test_a_post_arrives_after_the_databases_clock_has_stepped_back(
    make_scene, database_with_a_clock
):
    scene = await make_scene(database_url=database_with_a_clock)
    reader, ann = await scene.reader_and("ann")
    await scene.world.post(ann)
    await scene.settle()
    phone = await scene.phone(reader, connected=False)
    await set_clock(scene.world, -4)
    post = await scene.world.post(ann)
    await scene.settle()
    await set_clock(scene.world, 0)

    assert await phone.resume() == [("added", post), "caught up"]
