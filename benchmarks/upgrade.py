"""Times `fanline migrate` on a database of release 1, with rows made by SQL.

python -m benchmarks.upgrade --posts 1500000
"""

import argparse
import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import asyncpg
import psutil

from benchmarks.stack import say
from fanline.base.ids import first_id_at
from fanline.settings import Settings
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.postgres.revisions import migrate
from fanline.stores.services import open_database
from fanline.tools.local.parts import Part
from fanline.tools.local.postgres import PostgresServer
from tests.support.processes import command
from tests.support.servers import temporary_folder

ACCOUNTS = 80_000
DAYS = 365
MEGABYTE = 1 << 20

# Of ten posts, two are replies, in chains of four, two have two tags each, and one a mention.
_POSTS = """
    INSERT INTO posts (id, author_id, text, reply_to_id)
    SELECT {first} + n * {step}, 1 + n * 7919 % {accounts},
           CASE WHEN n % 10 IN (1, 6) THEN 'A walk by the #river' || n % 5000 || ' 夕方の #散歩 '
                WHEN n % 10 = 2 THEN '@user' || 1 + n % {accounts} || ' '
                ELSE '' END || 'It rained all day, and nobody minded. 今日は一日中雨でした。' || n,
           CASE WHEN n % 5 = 0 THEN {first} + (n - CASE WHEN n % 20 = 5 THEN 4 ELSE 5 END) * {step}
           END
    FROM generate_series(CAST(1 AS bigint), {count}) AS n;
    INSERT INTO users (handle) SELECT 'user' || n FROM generate_series(1, {accounts}) AS n;
    INSERT INTO post_index SELECT author_id, id, reply_to_id IS NOT NULL FROM posts ORDER BY 1, 2;
    INSERT INTO replies SELECT id, reply_to_id, author_id FROM posts WHERE reply_to_id IS NOT NULL;
    ANALYZE
"""
_RESULT = "SELECT (SELECT count(*) FROM post_tags), count(root_id), count(*) FROM replies"


async def fill(url: str, count: int) -> None:
    start = datetime.now(UTC) - timedelta(days=DAYS)
    first = first_id_at(start)
    step = (first_id_at(datetime.now(UTC)) - first) // count & ~1
    async with open_database(Settings(database_url=url)) as database:
        await ensure_partitions(database, (start + timedelta(days=n) for n in range(DAYS + 1)))
    connection = await asyncpg.connect(url)
    await connection.execute(_POSTS.format(first=first, step=step, count=count, accounts=ACCOUNTS))
    await connection.execute("CHECKPOINT")
    await connection.close()


def cpu_seconds(server: PostgresServer) -> float:
    """Includes the server's processes that have ended."""
    parent = psutil.Process(server.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (parent, *parent.children()))


def watch(part: Part, server: PostgresServer) -> tuple[float, int, int]:
    """The command's CPU time and most resident memory, and that of the server's largest process."""
    process, postmaster = psutil.Process(part.pid), psutil.Process(server.pid)
    cpu, peak, server_peak = 0.0, 0, 0
    while part.is_running:
        with suppress(psutil.NoSuchProcess):
            cpu, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
            server_peak = max(server_peak, *(p.memory_info().rss for p in postmaster.children()))
        time.sleep(0.05)
    return cpu, peak, server_peak


async def measure(count: int) -> None:
    with temporary_folder() as folder, PostgresServer(folder / "postgres") as server:
        say(f"Making {count:,} posts")
        async with open_database(Settings(database_url=server.url)) as database:
            await migrate(database, up_to="0003")
        await fill(server.url, count)
        part = command({"database_url": server.url}, "migrate")
        server_before, started = cpu_seconds(server), time.monotonic()
        with part:
            cpu, peak, server_peak = await asyncio.to_thread(watch, part, server)
        seconds = time.monotonic() - started
        print(part.logs())
        if part.exit_status:
            raise SystemExit("The migration failed.")
        connection = await asyncpg.connect(server.url)
        server_seconds = cpu_seconds(server) - server_before
        tags, rooted, replies = await connection.fetchrow(_RESULT)
        await connection.close()
    print(f"{count:,} posts: {tags:,} tags found, {rooted:,} of {replies:,} replies placed")
    print(f"{seconds:.0f} s, at a load average of {psutil.getloadavg()[0]:.1f}")
    print(f"fanline migrate: {cpu:.1f} s of CPU, {peak / MEGABYTE:.0f} MB at most")
    print(f"PostgreSQL: {server_seconds:.1f} s of CPU, {server_peak / MEGABYTE:.0f} MB at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_500_000)
    asyncio.run(measure(parser.parse_args().posts))
