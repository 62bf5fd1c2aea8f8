"""Each test stops a reader or a worker at the worst moment, and lets something else happen."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from fanline.model.posts import POSTS
from fanline.stores.cache import keys
from fanline.usecases.follows import follow, unfollow
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.posting import Draft, create_post


class Killed(BaseException):
    """Stands for the death of the process, which nothing can catch."""


@asynccontextmanager
async def stalled(world, work, *, after_reading):
    """Runs the work up to its first query that mentions the text, and the rest after the block."""
    database = world.services.database
    reached, resume = asyncio.Event(), asyncio.Event()
    real_rows = database.rows

    async def rows(statement, **parameters):
        result = await real_rows(statement, **parameters)
        if after_reading in str(statement) and not reached.is_set():
            reached.set()
            await resume.wait()
        return result

    database.rows = rows
    task = asyncio.create_task(work)
    try:
        await asyncio.wait_for(reached.wait(), 30)
        yield
    finally:
        resume.set()
        await task
        del database.rows


async def delivery_of(world, account):
    [(delivery,)] = await world.sql("SELECT delivery FROM users WHERE id = :id", id=account)
    return delivery


@pytest.mark.parametrize("posts_meanwhile", [1, 3, 9])
async def test_posts_pushed_during_a_fill_are_not_lost(make_world, posts_meanwhile):
    world = await make_world(timeline_cap=4)
    alice, bob = await world.accounts("alice bob")
    await follow(world.services, bob, alice)
    await world.drain()

    async with stalled(world, world.page(bob), after_reading="sample AS"):
        posts = [await world.post(alice) for _ in range(posts_meanwhile)]
        await world.drain()

    assert await world.timeline(bob) == posts[::-1]


async def test_a_list_built_before_a_follow_is_not_stored_after_it(world):
    alice, bob = await world.accounts("alice bob")
    post = await world.post(alice)
    await world.drain()

    async with stalled(world, world.page(bob), after_reading="sample AS"):
        await follow(world.services, bob, alice)
        await world.drain()

    assert await world.timeline(bob) == [post]


async def test_a_post_read_before_its_deletion_is_not_cached_after_it(world):
    alice = await world.account("alice")
    post = await world.post(alice)

    async with stalled(world, POSTS.get(world.services, [post]), after_reading="FROM posts"):
        await delete_post(world.services, alice, post)
        await world.drain()

    assert await POSTS.get(world.services, [post]) == {}


async def test_a_fill_does_not_store_under_another_readers_lease(world):
    alice, bob = await world.accounts("alice bob")
    post = await world.post(alice)
    await world.drain()

    async with stalled(world, world.page(bob), after_reading="sample AS"):
        lease = await world.cache_redis.get(keys.home_list(bob))
        await follow(world.services, bob, alice)
        await world.drain()
        token_start = 21
        another = lease[:token_start] + bytes(16) + lease[token_start + 16 :]
        await world.services.cache.lease([keys.home_list(bob)], another)

    assert await world.timeline(bob) == [post]


async def test_a_list_built_before_a_promotion_does_not_outlive_it(make_world):
    world = await make_world(celebrity_threshold=2)
    star, bob, carol = await world.accounts("star bob carol")
    await follow(world.services, bob, star)
    await world.drain()

    async with stalled(world, world.page(bob), after_reading="sample AS"):
        await follow(world.services, carol, star)
        await world.drain()
    post = await world.post(star)
    await world.drain()

    assert await delivery_of(world, star) == "pull"
    assert await world.timeline(bob) == [post]


async def test_a_post_in_the_middle_of_a_promotion_shows_once(make_world):
    world = await make_world(celebrity_threshold=2)
    star, bob, carol = await world.accounts("star bob carol")
    await follow(world.services, bob, star)
    await world.page(bob)
    await world.drain()
    await follow(world.services, carol, star)

    async with stalled(world, world.drain(), after_reading="array_agg(follower_id)"):
        assert await delivery_of(world, star) == "both"
        await world.page(carol)
        post = await world.post(star)
        await world.drain()
        assert await world.timeline(bob) == await world.timeline(carol) == [post]

    assert await world.timeline(bob) == await world.timeline(carol) == [post]


async def test_demotion_waits_until_well_below_the_threshold_and_loses_nothing(make_world):
    world = await make_world(celebrity_threshold=4)
    star, bob, *fans = await world.accounts("star bob carol dave erin")
    for fan in (bob, *fans):
        await follow(world.services, fan, star)
    await world.drain()
    await world.page(bob)

    posts, deliveries = [], []
    for fan in fans:
        await unfollow(world.services, fan, star)
        await world.drain()
        posts.insert(0, await world.post(star))
        await world.drain()
        deliveries.append(await delivery_of(world, star))

    assert deliveries == ["pull", "pull", "push"]
    assert await world.timeline(bob) == posts


async def test_a_retried_mutation_does_the_cache_step_that_the_first_try_missed(world, monkeypatch):
    alice, bob = await world.accounts("alice bob")
    old = await world.post(alice)
    await world.drain()
    await world.page(bob)
    draft = Draft("once", idempotency_key="k")

    async def die(*_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr("fanline.usecases.transactions.update_cache", die)
        with pytest.raises(Killed):
            await follow(world.services, bob, alice)
    assert await world.timeline(bob) == []
    await follow(world.services, bob, alice)
    assert await world.timeline(bob) == [old]

    with monkeypatch.context() as patch:
        patch.setattr("fanline.usecases.transactions.update_cache", die)
        with pytest.raises(Killed):
            await create_post(world.services, bob, draft)
    new = await create_post(world.services, bob, draft)
    assert await world.timeline(bob) == [new, old]


async def test_fan_out_reaches_every_warm_follower_and_no_dormant_one(world):
    author = await world.account("author")
    rows = await world.sql(
        """
        WITH fans AS (
            INSERT INTO users (handle) SELECT 'fan' || n FROM generate_series(1, 2001) n
            RETURNING id
        )
        INSERT INTO follows SELECT id, :author FROM fans ORDER BY id RETURNING follower_id
        """,
        author=author,
    )
    warm = [rows[place].follower_id for place in (0, 999, 1000, 1999, 2000)]
    for fan in warm:
        await world.page(fan)

    post = await world.post(author)
    await world.drain()

    lists = world.services.home_lists
    assert [list((await lists.peek(fan)).ids) for fan in warm] == [[post]] * 5
    assert set(await world.cache_redis.keys("*:h:*")) == set(map(keys.home_list, warm))
