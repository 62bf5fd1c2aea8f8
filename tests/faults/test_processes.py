"""Fanline's own processes are killed at the worst moments."""

import asyncio
import time

import pytest
import redis

from fanline.stores.cache import keys
from tests.support.crowd import crowd_of
from tests.support.deployment import redis_command, stores, together, until
from tests.support.people import Person
from tests.support.processes import serve

FOLLOWERS = 40_000


@pytest.fixture(scope="module")
async def crowd():
    async with stores() as deployment:
        await deployment.start_parts(celebrity_threshold=10 * FOLLOWERS, cache_timeout_seconds=1)
        async with crowd_of(deployment) as crowd:
            yield crowd


def number_of(person):
    return int(person.id.removeprefix("u"))


async def test_a_fan_out_whose_worker_is_killed_completes_within_30_seconds(crowd):
    deployment, worker = crowd.deployment, crowd.deployment.workers[0]
    author, first, last = [await crowd.newcomer() for _ in range(3)]
    await first.follow(author)
    # Fan-out goes in the order of following, and never looks at a dormant follower's account.
    await deployment.sql(
        "INSERT INTO follows (follower_id, followee_id) "
        "SELECT 1000000 + n, $1 FROM generate_series(1, $2::int) AS n",
        number_of(author),
        FOLLOWERS,
    )
    await last.follow(author)
    await deployment.drained()

    def freeze_midway(post_id):
        packed = int(post_id.removeprefix("p")).to_bytes(8, "little")
        with redis.Redis.from_url(deployment.cache.url) as cache:
            worker.resume()
            deadline = time.monotonic() + 60
            while packed not in cache.get(keys.home_list(number_of(first))):
                assert time.monotonic() < deadline, "The fan-out never began"
            worker.pause()
            return packed not in cache.get(keys.home_list(number_of(last)))

    async def catch_a_fan_out():
        await asyncio.gather(first.page(), last.page())
        worker.pause()
        post_id = await author.post("To forty thousand")
        return await asyncio.to_thread(freeze_midway, post_id) and post_id

    async with crowd.busy(steps_per_second=10):
        post_id = await until(catch_a_fan_out, "a fan-out to be caught halfway")
        await together(worker.kill)
        killed_at = time.monotonic()
        assert post_id in await first.home()
        assert post_id not in await last.home()
        await together(worker.start)

        async def has_arrived():
            return post_id in await last.home()

        await until(has_arrived, "the last follower")
        assert time.monotonic() - killed_at < 30
    assert (await first.home()).count(post_id) == 1
    await crowd.check()


async def test_a_post_whose_api_dies_between_commit_and_enqueue_is_delivered_once(crowd):
    deployment, gateway = crowd.deployment, crowd.gateway
    author, reader = await crowd.newcomer(), await crowd.newcomer()
    await reader.follow(author)
    # It will wait for the cache, which comes between the commit and the queue.
    doomed = deployment.own(serve(deployment.settings, cache_timeout_seconds=60))
    await together(doomed.start)
    earlier = await author.post("So that the next post finds its author cached")
    await deployment.drained()
    assert await reader.home() == [earlier]

    class OnlyTheDoomed:
        async def send(self, *request):
            return await gateway.send_once(doomed, *request)

    text = "Committed, never acknowledged"
    async with crowd.busy():
        redis_command(deployment.cache, "CLIENT", "PAUSE", 60_000, "WRITE")
        attempt = asyncio.create_task(
            Person(OnlyTheDoomed(), author.token).post(text, idempotencyKey="once")
        )
        await until(lambda: deployment.sql("SELECT FROM posts WHERE text = $1", text), "the commit")
        await together(doomed.kill)
        redis_command(deployment.cache, "CLIENT", "UNPAUSE")
        (outcome,) = await asyncio.gather(attempt, return_exceptions=True)
        assert isinstance(outcome, Exception)

        async def has_arrived():
            return len(await reader.home()) == 2

        await until(has_arrived, "the post")
    post_id = await author.post(text, idempotencyKey="once")
    assert await reader.home() == await author.home() == [post_id, earlier]
    await crowd.check()


async def test_listeners_lose_nothing_when_their_api_is_killed(crowd):
    api = crowd.deployment.apis[0]
    async with crowd.busy():
        await crowd.progress()
        await together(api.kill)
        await together(api.start)
        await crowd.progress()
    await crowd.check(allowed_errors={"NO_CONNECTION"})
