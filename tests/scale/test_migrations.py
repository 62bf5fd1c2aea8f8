"""Several machines start at once on a database that is not ready."""

import asyncio
from contextlib import ExitStack
from functools import partial

import asyncpg

from fanline.stores.postgres.database import advisory_key
from fanline.tools.local.ports import free_port
from tests.support.deployment import until
from tests.support.processes import command, run_fanline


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
        await connection.execute(f"SELECT pg_advisory_lock({advisory_key('migrations')})")
        with ExitStack() as cleanup:
            migrations = [cleanup.enter_context(command(settings, "migrate")) for _ in range(3)]
            await until(lambda: all("Waiting" in each.logs() for each in migrations), "a queue")
            await connection.execute("SELECT pg_advisory_unlock_all()")
            await until(lambda: not any(each.is_running for each in migrations), "their end")
            assert [each.exit_status for each in migrations] == [0, 0, 0]
        assert await connection.fetchval("SELECT count(*) FROM deployment_state") == 1
        await connection.execute("UPDATE fanline_version SET version_num = '0001'")
    finally:
        await connection.close()

    refused = await asyncio.to_thread(serve)
    assert refused.returncode == 1
    assert "is at revision 0001" in refused.stderr
    assert "Run `fanline migrate` first" in refused.stderr
