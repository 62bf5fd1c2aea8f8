"""Several machines start at once on a database that is not ready."""

import asyncio
from functools import partial

import asyncpg

from fanline.tools.local.ports import free_port
from tests.support.deployment import together
from tests.support.processes import run_fanline


async def test_serve_refuses_until_concurrent_migrations_have_run(
    create_database, cache_url, queue_url
):
    settings = {"database_url": create_database(), "cache_url": cache_url, "queue_url": queue_url}
    serve = partial(run_fanline, settings, "serve", "--port", free_port())

    refused = await asyncio.to_thread(serve)
    assert refused.returncode == 1
    assert "has no Fanline tables" in refused.stderr
    assert "Traceback" not in refused.stderr

    connection = await asyncpg.connect(settings["database_url"])
    try:
        # Holds all three at the door, so that they really do overlap.
        await connection.execute("SELECT pg_advisory_lock(hashtext('fanline migrations'))")
        migrations = asyncio.create_task(together(*[partial(run_fanline, settings, "migrate")] * 3))
        waiting = """SELECT count(*) FROM pg_stat_activity
                     WHERE datname = current_database() AND wait_event = 'advisory'"""
        while await connection.fetchval(waiting) < 3:
            assert not migrations.done()
            await asyncio.sleep(0.05)
        await connection.execute("SELECT pg_advisory_unlock_all()")
        assert [each.returncode for each in await migrations] == [0, 0, 0]
        assert await connection.fetchval("SELECT count(*) FROM system_state") == 1
        await connection.execute("UPDATE alembic_version SET version_num = '0001'")
    finally:
        await connection.close()

    refused = await asyncio.to_thread(serve)
    assert refused.returncode == 1
    assert "is at revision 0001" in refused.stderr
    assert "Run `fanline migrate` first" in refused.stderr
