"""The queue's Redis and PostgreSQL go away and come back."""

import asyncio

import pytest
from sqlalchemy import text

from fanline.settings import Settings
from fanline.stores.postgres.pools import DatabaseUnavailable
from fanline.stores.services import open_database, open_services
from tests.support.crowd import crowd_of
from tests.support.deployment import redis_command, stores, together, until
from tests.support.people import HOME

# Below the ten seconds that a request may wait for a database that is merely slow.
QUICK_SECONDS = 8
ANYTHING = text("SELECT 1")


@pytest.fixture(scope="module")
async def crowd():
    async with stores() as deployment:
        # Rate limits live in the queue's Redis too, and must not fail requests without it.
        await deployment.start_parts(rate_limits="all=100000/1m")
        async with crowd_of(deployment) as crowd:
            yield crowd


@pytest.mark.parametrize(("fail", "recover"), [("kill", "start"), ("pause", "resume")])
async def test_writes_succeed_without_the_queue_and_the_backlog_drains(crowd, fail, recover):
    queue, gateway = crowd.deployment.queue, crowd.gateway

    async def has_backlog():
        return await gateway.metric("fanout_queue_depth") > 0

    def has_taken_jobs():
        return "cmdstat_zrem" in redis_command(queue, "INFO", "commandstats")

    async with crowd.busy():
        await crowd.progress()
        await together(getattr(queue, fail))
        await until(lambda: gateway.stores_are(queue="down"), "the queue to be missed")
        await crowd.progress(15)
        await until(has_backlog, "a backlog")
        await together(getattr(queue, recover))
        redis_command(queue, "CONFIG RESETSTAT")
        # The sweeper alone would handle the events too, and hide a worker that lost its queue.
        await until(has_taken_jobs, "the worker to take jobs again")
    assert gateway.slowest_seconds < QUICK_SECONDS
    assert crowd.own_posts_missed == []
    await crowd.check()


@pytest.mark.parametrize("fail", ["stop", "kill"])
async def test_postgres_restarts(crowd, fail):
    postgres, gateway = crowd.deployment.postgres, crowd.gateway
    api, reader = crowd.deployment.apis[0], crowd.people[0]

    async def page_is_refused():
        return (await gateway.send_once(api, HOME, {}, reader.token)).get("errors")

    async with crowd.busy():
        await crowd.progress()
        await together(getattr(postgres, fail))
        (error,) = await until(page_is_refused, "an error")
        assert error["extensions"]["code"] == "SERVICE_UNAVAILABLE"
        await until(lambda: gateway.stores_are(database="down"), "PostgreSQL to be missed")
        assert (await gateway.readiness())[0] == 503
        assert await gateway.metric("store_up", store="database") == 0
        await together(postgres.start)
        await crowd.progress(15)
    assert gateway.errors["SERVICE_UNAVAILABLE"] > 0
    assert "the database is away" in api.logs()
    assert postgres.password not in api.logs()
    assert gateway.slowest_seconds < QUICK_SECONDS
    await crowd.check(allowed_errors={"SERVICE_UNAVAILABLE", "RESULT_UNAVAILABLE"})
    assert (await gateway.readiness())[0] == 200


async def test_a_frozen_postgres_holds_nobody_for_ever(crowd):
    deployment = crowd.deployment
    impatient = Settings(**deployment.settings, database_timeout_seconds=1)
    async with open_services(impatient) as services, crowd.busy():
        database = services.database

        async def write():
            async with database.write() as connection:
                await connection.run(ANYTHING)

        def every_way():
            calls = (write(), write(), database.rows(ANYTHING), database.scan(ANYTHING))
            return asyncio.gather(*calls, services.state.refresh(), return_exceptions=True)

        async def all_work():
            return not any(isinstance(outcome, Exception) for outcome in await every_way())

        await until(all_work, "open connections")
        await together(deployment.postgres.pause)
        try:
            outcomes = await asyncio.wait_for(every_way(), 30)
            await until(lambda: crowd.gateway.stores_are(database="down"), "it to be missed")
        finally:
            deployment.postgres.resume()
        assert {type(outcome) for outcome in outcomes} == {DatabaseUnavailable}
        await until(all_work, "the recovery")
        await crowd.progress()
    await crowd.check(allowed_errors={"SERVICE_UNAVAILABLE", "RESULT_UNAVAILABLE"})


async def test_a_frozen_process_loses_its_locks(crowd):
    deployment = crowd.deployment
    lock = "SELECT pg_try_advisory_xact_lock(1)"
    async with open_database(
        Settings(**deployment.settings, database_timeout_seconds=1)
    ) as database:

        async def stall_with_the_lock():
            async with database.write() as connection:
                await connection.run(text(lock))
                await until(lambda: deployment.value(lock), "the lock to be freed", 20)

        with pytest.raises(DatabaseUnavailable):
            await stall_with_the_lock()
