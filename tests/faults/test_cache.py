"""The cache fails in every way that it can, under readers, writers and listeners."""

import asyncio

import pytest
from sqlalchemy import text

from tests.support.crowd import crowd_of
from tests.support.deployment import redis_command, stores, together, until

POOL_SIZE = 4
# A request waits a second for a frozen cache, once. The rest is for a loaded machine.
BOUND_SECONDS = 8
WAITING_FOR_POSTS = text("""
    SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = CAST('post_index' AS regclass)
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")


@pytest.fixture(scope="module")
async def crowd():
    async with stores() as deployment:
        await deployment.start_parts(database_pool_size=POOL_SIZE, cache_timeout_seconds=1)
        async with crowd_of(deployment) as crowd:
            yield crowd


async def cache_is(crowd, state):
    await until(lambda: crowd.gateway.stores_are(cache=state), f"the cache to be {state}")


async def cache_is_in_use(crowd):
    async def hits():
        await crowd.people[0].page()
        return await crowd.gateway.metric("timeline_cache_hit_total", scope="process")

    async def has_risen():
        return await hits() > before

    before = await hits()
    await until(has_risen, "a cache hit")


@pytest.mark.parametrize(("fail", "recover"), [("kill", "start"), ("pause", "resume")])
async def test_reads_and_writes_go_on_without_the_cache(crowd, fail, recover):
    cache = crowd.deployment.cache
    async with crowd.busy():
        await crowd.progress()
        await together(getattr(cache, fail))
        await cache_is(crowd, "down")
        await crowd.progress(20)
        status, report = await crowd.gateway.readiness()
        assert (status, report["status"]) == (200, "degraded")
        await together(getattr(cache, recover))
        await cache_is(crowd, "up")
        await crowd.progress()
    assert crowd.gateway.slowest_seconds < BOUND_SECONDS
    await crowd.check()
    await cache_is_in_use(crowd)


async def test_flushes_and_evictions_change_no_page(crowd):
    cache = crowd.deployment.cache

    def info(name):
        return redis_command(cache, "INFO")[name]

    async with crowd.busy():
        for _ in range(4):
            await crowd.progress(3)
            redis_command(cache, "FLUSHALL")
        # Room for a few entries. Larger strangers then push out whichever were used least.
        redis_command(cache, "CONFIG SET", "maxmemory", info("used_memory") + 300_000)
        for round_ in range(6):
            await crowd.progress(3)
            for number in range(40):
                redis_command(cache, "SET", f"stranger:{round_}:{number}", bytes(10_000))
    strangers = redis_command(cache, "KEYS", "stranger:*")
    assert info("evicted_keys") > 6 * 40 - len(strangers), "None of Fanline's keys was evicted"
    await crowd.check()
    redis_command(cache, "CONFIG SET", "maxmemory", "1gb")


async def test_a_cache_that_comes_back_with_older_data_is_not_believed(crowd):
    deployment, cache = crowd.deployment, crowd.deployment.cache
    ann, bob = await crowd.newcomer(), await crowd.newcomer()
    await ann.follow(bob)
    retracted = await bob.post("I take this back")
    await deployment.drained()
    assert await ann.home() == [retracted]
    redis_command(cache, "SAVE")

    async with crowd.busy():
        await bob.delete(retracted)
        later = await bob.post("This is not in the snapshot")
        await crowd.progress()
        await deployment.drained()
        await together(cache.kill)
        await together(cache.start)
        assert redis_command(cache, "INFO")["rdb_last_load_keys_loaded"] > 0
        await cache_is(crowd, "up")
        assert await ann.home() == [later]
        await crowd.progress()
    (cache.folder / "dump.rdb").unlink()
    await crowd.check()


async def test_a_crowd_of_cold_readers_leaves_connections_for_everything_else(start_api):
    api = await start_api(database_pool_size=12, database_timeout_seconds=60)
    star, stranger, *fans = await api.people(*(f"person{number}" for number in range(14)))
    post = await star.post("hello")
    for fan in fans:
        await fan.follow(star)
    await api.settle()
    await api.world.cache_redis.flushall()

    async with api.world.services.database.bulk() as blocker:

        async def builds():
            return await blocker.scalar(WAITING_FOR_POSTS)

        async def are_under_way():
            return await builds() >= 4

        await blocker.execute(text("LOCK TABLE post_index"))
        pages = asyncio.gather(*(fan.home() for fan in fans))
        await until(are_under_way, "timelines to be built")
        for fan in fans:
            assert await api.visitor.read_user(fan, "followingCount") == {"followingCount": 1}
        await stranger.update_profile(bio="Not waiting")
        # A third of the pool, where readers have half.
        assert await builds() == 4
    assert await pages == [[post]] * len(fans)
