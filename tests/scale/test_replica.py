"""A streaming replica takes reads, and is never trusted while it is behind."""

import asyncio
import subprocess

import asyncpg
import pytest
from sqlalchemy import text

from fanline.settings import Settings
from fanline.stores.services import open_database
from fanline.tools.local.postgres import PostgresServer
from fanline.tools.local.privileges import as_server_user, make_server_folder
from tests.support.crowd import crowd_of
from tests.support.deployment import POSTGRES_CONFIG, redis_command, stores, together, until

SCANS = "SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE query ~ 'LATERAL'"
COUNTING = {"shared_preload_libraries": "pg_stat_statements"}


@pytest.fixture(scope="module")
async def deployment():
    async with stores(postgres_config=COUNTING) as deployment:
        await deployment.sql("CREATE EXTENSION pg_stat_statements")
        yield deployment


@pytest.fixture(scope="module")
async def replica(deployment):
    primary, folder = deployment.postgres, deployment.folder / "replica"
    replica = PostgresServer(folder, password=primary.password, config=POSTGRES_CONFIG | COUNTING)
    make_server_folder(folder)
    command = [primary.bin / "pg_basebackup", f"--dbname={primary.url}", f"--pgdata={replica.data}"]
    options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
    await asyncio.to_thread(
        subprocess.run, command + options, check=True, cwd=folder, **as_server_user()
    )
    await together(deployment.own(replica).start)
    return replica


@pytest.fixture(scope="module")
async def crowd(deployment, replica):
    await deployment.start_parts(database_replica_urls=[replica.url])
    async with crowd_of(deployment) as crowd:
        yield crowd


async def ask(server, statement):
    connection = await asyncpg.connect(server.url)
    try:
        return await connection.fetchval(statement)
    finally:
        await connection.close()


async def read_cold(crowd):
    redis_command(crowd.deployment.cache, "FLUSHALL")
    for person in crowd.people:
        await person.page()


async def replica_takes_every_scan(crowd, replica):
    servers = (crowd.deployment.postgres, replica)
    before = [await ask(server, SCANS) for server in servers]
    await read_cold(crowd)
    on_primary, on_replica = [await ask(server, SCANS) for server in servers]
    return on_primary == before[0] and on_replica >= before[1] + len(crowd.people)


@pytest.mark.slow
async def test_timelines_are_built_on_the_replica(crowd, replica):
    async with crowd.busy():
        await crowd.progress(20)
    assert crowd.own_posts_missed == []
    await crowd.check()
    await until(lambda: replica_takes_every_scan(crowd, replica), "the replica to take the reads")


@pytest.mark.slow
async def test_a_replica_whose_replay_is_paused_poisons_no_cache(crowd, replica):
    await ask(replica, "SELECT pg_wal_replay_pause()")
    async with crowd.busy():
        for _ in range(3):
            await crowd.progress()
            await read_cold(crowd)
    assert crowd.own_posts_missed == []
    posts = "SELECT count(*) FROM posts"
    assert await ask(replica, posts) < await ask(crowd.deployment.postgres, posts)
    await crowd.check()
    await ask(replica, "SELECT pg_wal_replay_resume()")
    await until(lambda: replica_takes_every_scan(crowd, replica), "the replica to be used again")


async def test_a_commit_that_is_not_in_the_log_yet_is_read_back(deployment, replica):
    await deployment.sql("CREATE TABLE notes (id integer)")
    settings = Settings(
        database_url=f"{deployment.postgres.url}?synchronous_commit=off",
        database_replica_urls=[replica.url],
    )
    async with open_database(settings) as database:

        async def scan(query):
            database.replicas[0].rest(0)
            return (await database.scan(text(query)))[0][0]

        for count in range(1, 6):
            await until(lambda: scan("SELECT pg_is_in_recovery()"), "the replica to be read")
            await database.run(text("INSERT INTO notes VALUES (1)"))
            assert await scan("SELECT count(*) FROM notes") == count


@pytest.mark.slow
async def test_a_frozen_and_then_dead_replica_fails_no_request(crowd, replica):
    async with crowd.busy():
        for fail in (replica.pause, replica.kill):
            await together(fail)
            await read_cold(crowd)
            await crowd.progress()
    assert crowd.own_posts_missed == []
    await crowd.check()
