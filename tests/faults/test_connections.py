"""A server goes at the very moment of a command or a job."""

import asyncio

import pytest
import redis
import uvloop
from arq.constants import job_key_prefix
from sqlalchemy import text

from fanline.base.tasks import in_background
from fanline.settings import Settings
from fanline.stores.postgres.pools import DatabaseUnavailable
from fanline.stores.queue import connect_queue
from fanline.stores.services import open_database
from fanline.workers.runner import keep_working
from tests.support.deployment import until


async def under_uvloop(story):
    await asyncio.to_thread(uvloop.run, story())


async def test_writing_to_a_closed_redis_socket_is_an_outage(queue_url):
    async def story():
        client = connect_queue(Settings(queue_url=queue_url))
        connection = await client.connection_pool.get_connection()
        connection._writer.transport.abort()
        await connection._writer.wait_closed()
        with pytest.raises(redis.ConnectionError):
            await connection.send_command("PING")
        await client.aclose(close_connection_pool=True)

    await under_uvloop(story)


@pytest.mark.parametrize("turns", range(4))
async def test_writing_to_a_closed_postgres_socket_is_an_outage(database_url, turns):
    async def use_while_it_closes(database):
        async with database.write() as connection:
            await connection.run(text("SELECT 1"))
            connection.driver._transport.abort()
            for _ in range(turns):
                await asyncio.sleep(0)
            await connection.run(text("SELECT 1"))

    async def story():
        async with open_database(Settings(database_url=database_url)) as database:
            with pytest.raises(DatabaseUnavailable):
                await use_while_it_closes(database)
            async with database.write() as connection:
                assert await connection.value(text("SELECT 1")) == 1

    await under_uvloop(story)


async def test_a_statement_between_postgres_farewell_and_its_hanging_up(database_url):
    fields = b"SFATAL\0C57P01\0Mterminating connection due to administrator command\0\0"
    farewell = b"E" + (len(fields) + 4).to_bytes(4) + fields

    async def use_after_the_farewell(database):
        async with database.read() as connection:
            connection.driver._protocol.data_received(farewell)
            await connection.run(text("SELECT 1"))

    async with open_database(Settings(database_url=database_url)) as database:
        with pytest.raises(DatabaseUnavailable):
            await use_after_the_farewell(database)
        assert await database.rows(text("SELECT 1")) == [(1,)]


async def test_a_job_that_expired_in_an_outage_is_dropped_without_a_traceback(world, caplog):
    queue = world.services.queue.redis
    job = await queue.enqueue_job("sleep", _queue_name="jobs")
    await queue.delete(job_key_prefix + job.job_id)

    async def is_dropped():
        return not await queue.zcard("jobs")

    async with in_background(keep_working(world.services, "jobs", [asyncio.sleep])):
        await until(is_dropped, "the job to be dropped")
    assert "expired" in caplog.text
    assert "Traceback" not in caplog.text
