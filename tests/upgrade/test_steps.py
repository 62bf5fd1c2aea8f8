"""Migrating while release 1 goes on writing, and after a kill."""

import asyncio

import pytest

from fanline.base.text.tags import tag_id
from fanline.migrations.steps import BATCH
from tests.support.deployment import until
from tests.support.processes import command, run_fanline
from tests.upgrade.conftest import connected, migrate_to

# As release 1 writes a post, in the month of its imported ones.
_POST = """
    WITH post AS (
        INSERT INTO posts (id, author_id, text, reply_to_id)
        SELECT id, 1, $2, $3 FROM unnest(CAST($1 AS bigint[])) AS id RETURNING *
    ), listed AS (
        INSERT INTO post_index SELECT author_id, id, reply_to_id IS NOT NULL FROM post
    )
    INSERT INTO replies SELECT id, reply_to_id, author_id FROM post WHERE reply_to_id IS NOT NULL
"""
_TAGGED = "SELECT post_id FROM post_tags WHERE tag_id = $1 ORDER BY 1"
_IS_WAITING = "SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"


@pytest.fixture
async def url(restore):
    """With no trace of a process, so that migrating waits for none."""
    url = await restore()
    async with connected(url) as connection:
        await connection.execute("DELETE FROM cache_nodes")
    return url


async def free_ids(connection, count):
    first = await connection.fetchval("SELECT min(id) FROM posts") - 2 * count
    return range(first, first + 2 * count, 2)


async def test_a_killed_backfill_goes_on_where_it_was_and_shows_progress(url):
    async with connected(url) as connection:
        ids = await free_ids(connection, BATCH + 10)
        await connection.execute(_POST, ids, "#many", None)
        await migrate_to(url, "0004")

        # The second batch has to wait for this row, so the kill comes in the middle.
        holding = connection.transaction()
        await holding.start()
        await connection.execute(
            "INSERT INTO post_tags VALUES ($1, $2, 1)", tag_id("many"), ids[-1]
        )
        with command({"database_url": url}, "migrate") as killed:
            await until(lambda: "tags of posts: 5,000" in killed.logs(), "the first batch")
            killed.kill()
        await holding.rollback()
        # Would come back if the first batch were done again.
        await connection.execute("DELETE FROM post_tags WHERE post_id = $1", ids[0])

        resumed = await asyncio.to_thread(run_fanline, {"database_url": url}, "migrate")

        assert resumed.returncode == 0, resumed.stderr
        total = await connection.fetchval("SELECT count(*) FROM posts")
        assert f"Finding the tags of posts: {total:,}, done" in resumed.stderr
        assert [*ids[1:]] == [row[0] for row in await connection.fetch(_TAGGED, tag_id("many"))]


async def test_what_the_release_writes_behind_the_backfill_is_caught_up_on(url):
    async with connected(url) as connection:
        deleted, tagged, reply, deep_reply = await free_ids(connection, 4)
        await connection.execute(_POST, [deleted], "#late", None)
        await migrate_to(url, "0008")
        await connection.execute("DELETE FROM posts WHERE id = $1", deleted)
        await connection.execute("DELETE FROM post_index WHERE id = $1", deleted)
        await connection.execute(_POST, [tagged], "#late @bob", None)
        await connection.execute(_POST, [reply], "#late", tagged)

        # This one commits only when the last revision is already waiting for it.
        async with connection.transaction():
            await connection.execute(_POST, [deep_reply], "", reply)
            migrating = asyncio.create_task(migrate_to(url))
            await until(lambda: connection.fetchval(_IS_WAITING), "the revision to wait")
        await migrating

        assert await connection.fetch(_TAGGED, tag_id("late")) == [(tagged,)]
        mentions = "SELECT CAST(mentions AS text) FROM posts WHERE id = $1"
        assert await connection.fetchval(mentions, tagged) == '{"bob": 2}'
        roots = "SELECT root_id FROM replies WHERE post_id = ANY($1)"
        assert await connection.fetch(roots, [reply, deep_reply]) == [(tagged,), (tagged,)]


async def test_a_revision_gives_way_to_writers_while_it_waits_for_a_long_transaction(url):
    async with connected(url) as importing, connected(url) as posting:
        imported, posted = await free_ids(posting, 2)
        lines = []
        async with importing.transaction():
            await importing.execute(_POST, [imported], "#patient", None)
            migrating = asyncio.create_task(migrate_to(url, report=lines.append))
            await until(lambda: importing.fetchval(_IS_WAITING), "the revision to wait")

            await posting.execute(_POST, [posted], "#patient", None, timeout=30)

            await until(lambda: any("long transaction" in line for line in lines), "its report")
        await migrating

        assert await posting.fetch(_TAGGED, tag_id("patient")) == [(imported,), (posted,)]
