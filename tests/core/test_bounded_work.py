"""What one viewer's hidden posts, or other people's events, may cost."""

import asyncio
from contextlib import contextmanager
from itertools import pairwise
from unittest.mock import patch

import pytest

from fanline.base.ids import parse_post_id, parse_user_id
from fanline.feeds.fanout import TIMELINE
from fanline.model import posts
from fanline.model.loaded import Loaded
from fanline.stores import event_log
from fanline.usecases.consumers import replay
from tests.support.deployment import until
from tests.support.people import nodes

HIDDEN = 5000
BULK = 800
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
_HIDE_AND_BOOKMARK = """
    WITH hidden AS (UPDATE posts SET hidden_by = 0 WHERE author_id <> :reader RETURNING id)
    INSERT INTO bookmarks (user_id, post_id) SELECT :reader, id FROM hidden
"""
_REPOSTS = """
    WITH fan AS (
        INSERT INTO users (handle, post_count) SELECT 'fan' || n, 1
        FROM generate_series(1, :count) AS n RETURNING id
    ), post AS (
        INSERT INTO posts (id, author_id, text, repost_of_id)
        SELECT next_post_id(true), id, '', :original FROM fan RETURNING id, author_id
    ), counted AS (
        INSERT INTO reaction_counts (post_id, reposts) VALUES (:original, :count)
    )
    INSERT INTO reposts (original_id, author_id, post_id, original_author_id)
    SELECT :original, author_id, id, (SELECT author_id FROM posts WHERE id = :original) FROM post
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


async def test_a_list_does_not_cache_a_long_stretch_of_hidden_posts(api):
    ann, flood = await api.people("ann", "flood")
    post = await ann.post("hello")
    await api.world.sql(
        _FLOOD, author=parse_user_id(flood.id), parent=parse_post_id(post), count=500
    )
    await api.world.sql(_HIDE_AND_BOOKMARK, reader=parse_user_id(ann.id))
    reply = await ann.reply(post, "at last")
    page = "{ edges { node { id } } }"

    async def cached_by(read):
        await api.world.cache_redis.flushall()
        [connection] = (await read).values()
        return nodes(connection), len(await api.world.cache_redis.keys("*:p:*"))

    for read, expected in (
        (ann.read_post(post, f"replies(first: 2) {page}"), [reply]),
        (ann.read_user(flood, f"posts(first: 2, includeReplies: true) {page}"), []),
        (ann.get(f"{{ viewer {{ bookmarks(first: 2) {page} }} }}"), []),
    ):
        shown, cached = await cached_by(read)
        assert shown == expected
        assert cached < 20


@pytest.mark.parametrize("bulk", ["account deleted", "original deleted", "original edited"])
async def test_bulk_work_and_replay_are_never_far_ahead_of_a_fresh_post(api, bulk):
    world, database = api.world, api.world.services.database
    star, stranger, reader = await api.people("star", "stranger", "reader")
    await reader.follow(stranger)
    original = await star.post("hello")
    if bulk == "account deleted":
        await world.sql(_FLOOD, author=parse_user_id(star.id), parent=None, count=BULK)
    else:
        await world.sql(_REPOSTS, original=parse_post_id(original), count=BULK)
    await api.settle()
    await reader.home()
    [(since,)] = await world.sql("SELECT min(created_at) FROM events")
    await replay(world.services, [TIMELINE], since)
    await {
        "account deleted": star.delete_account,
        "original deleted": lambda: star.delete(original),
        "original edited": lambda: star.edit(original, text="again"),
    }[bulk]()
    await event_log.append_pending(database)
    dispatchers = world.dispatchers()
    upkeep = dispatchers["upkeep.reposts" if bulk == "original edited" else "upkeep"]

    async def take_a_batch():
        await event_log.append_pending(database)
        await dispatchers["timeline"].run_new()
        return working.done()

    with api.sql() as statements:
        working = asyncio.create_task(upkeep.run_all())
    await until(
        lambda: working.done() or sum("AS backlog" in each for each in statements) > BULK // 200,
        "the bulk work to get as far as it can alone",
    )
    post = await stranger.post("fresh")
    for _ in range(2):
        await take_a_batch()
    assert await reader.home() == [post]
    assert await world.sql("SELECT 1 FROM batches WHERE is_replay")

    await until(take_a_batch, "the bulk work to finish")
    await working
    await event_log.append_pending(database)
    logged = "SELECT count(*) FROM events WHERE kind IN ('PostDeleted', 'OriginalAltered')"
    assert await world.sql(logged) == [(BULK + (bulk != "original edited"),)]


async def test_other_requests_get_turns_while_thousands_of_posts_are_loaded(world):
    await world.sql(_FLOOD, author=await world.account("ana"), parent=None, count=2000)
    ids = [row.id for row in await world.sql("SELECT id FROM posts")]
    loaded, turns = Loaded(world.services), []

    with patch.object(posts, "post_record", wraps=posts.post_record) as build:
        loading = asyncio.create_task(loaded.load_posts(ids))
        while not loading.done():
            turns.append(build.call_count)
            await asyncio.sleep(0)

    assert len(loaded.posts) == build.call_count == 2000
    assert max(later - earlier for earlier, later in pairwise([*turns, 2000])) <= 250
