"""What one viewer's hidden posts, or other people's events, may cost."""

import asyncio
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from fanline.base.ids import parse_post_id, parse_user_id
from fanline.feeds.fanout import TIMELINE
from fanline.model import posts
from fanline.stores import event_log
from fanline.usecases.consumers import Dispatcher, replay
from fanline.usecases.erasure import delete_account
from fanline.usecases.follows import follow
from tests.support.people import nodes

HIDDEN = 5000
_FLOOD = """
    WITH post AS (
        INSERT INTO posts (id, author_id, text, reply_to_id)
        SELECT next_post_id(false), :author, '#cats', CAST(:parent AS bigint)
        FROM generate_series(1, :count) RETURNING id, author_id, reply_to_id
    ), tagged AS (
        INSERT INTO post_tags SELECT tag_id, id, post.author_id
        FROM post, (SELECT DISTINCT tag_id FROM post_tags) AS tag WHERE reply_to_id IS NULL
    ), threaded AS (
        INSERT INTO replies SELECT id, reply_to_id, author_id, reply_to_id FROM post
        WHERE reply_to_id IS NOT NULL
    )
    INSERT INTO post_index SELECT author_id, id, reply_to_id IS NOT NULL FROM post
"""


@contextmanager
def counting_post_loads():
    with patch.object(posts, "post_record", wraps=posts.post_record) as loads:
        yield loads


@pytest.mark.parametrize("way", ["muted", "suspended"])
async def test_a_page_skips_a_hidden_authors_flood_without_loading_it(api, way):
    ann, bob, flood = await api.people("ann", "bob", "flood")
    await ann.follow(bob, flood)
    older = await bob.post("#cats")
    await api.world.sql(_FLOOD, author=parse_user_id(flood.id), parent=None, count=HIDDEN)
    newer = await bob.post("#cats")
    await (ann.mute(flood) if way == "muted" else api.service.suspend(flood))

    for key in ("home", "public", "tag:cats"):
        await api.world.cache_redis.flushall()
        with counting_post_loads() as loads:
            assert await ann.feed(key) == [newer, older]
        assert loads.call_count < 100, key
        cached = len(await api.world.cache_redis.keys("*:p:*"))
        # Only a post's record says who wrote it, so a list's first few are loaded to find out.
        assert cached == 2 if (way, key) == ("muted", "home") else cached < 100


async def test_replies_skip_a_suspended_accounts_flood_without_loading_it(api):
    ann, flood = await api.people("ann", "flood")
    post = await ann.post("hello")
    parent, author = parse_post_id(post), parse_user_id(flood.id)
    await api.world.sql(_FLOOD, author=author, parent=parent, count=HIDDEN)
    reply = await ann.reply(post, "at last")
    await api.service.suspend(flood)
    await api.world.cache_redis.flushall()

    with counting_post_loads() as loads, api.sql() as statements:
        found = await ann.read_post(post, "replies { edges { node { id } } }")
    assert nodes(found["replies"]) == [reply]
    assert loads.call_count == 2
    assert sum("FROM replies\n" in each for each in statements) == 2


async def test_erasure_and_replay_are_never_ahead_of_a_fresh_post(world):
    services = world.services
    gone, stranger, reader = await world.accounts("gone stranger reader")
    await follow(services, reader, stranger)
    await world.sql(_FLOOD, author=gone, parent=None, count=1000)
    await world.post(stranger)
    await world.drain()
    await world.page(reader)
    [(since,)] = await world.sql("SELECT min(created_at) FROM events")
    await replay(services, [TIMELINE], since)
    await delete_account(services, gone)
    await event_log.append_pending(services.database)

    async with services.database.write() as holding_up_the_erasure:
        await holding_up_the_erasure.driver.execute("LOCK TABLE likes")
        erasing = asyncio.create_task(world.dispatchers()["upkeep"].run_new())
        post = await world.post(stranger)
        await event_log.append_pending(services.database)
        while await Dispatcher(services, TIMELINE).run_new():
            pass
        assert (await world.page(reader)).posts[0].id == post
        assert not erasing.done()
        assert await world.sql("SELECT 1 FROM batches WHERE is_replay")
    await erasing
