"""What one page and one post cost each process, in CPU time and bytes.

python -m benchmarks.capacity
"""

import asyncio
import json
import secrets
import time
from contextlib import AsyncExitStack
from functools import partial

import aiohttp

from benchmarks.dataset import Dataset, load, upgrade
from benchmarks.drivers import for_each
from benchmarks.live import POSTGRES_CONFIG
from benchmarks.queries import PLAIN_PAGE, WEB_PAGE
from benchmarks.reading import cpu_seconds
from fanline.base.tasks import in_background
from fanline.settings import Settings
from fanline.stores.cache import keys
from tests.support.deployment import redis_command, stores, until
from tests.support.gateway import Gateway
from tests.support.listener import Listener
from tests.support.people import Person

DATASET = Dataset(accounts=1000, posts=50_000, most_followers=10, cold_follows=(200,))
IDLE_SECONDS = 10
SIZE = "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relkind = 'r' AND "
APPENDING_SECONDS = """SELECT coalesce(sum(total_exec_time), 0) / 1000 FROM pg_stat_statements
    WHERE query ~ 'INSERT INTO events'"""
BYTES = {
    "rows": SIZE + "relname ~ '^(posts_|post_index)'",
    "event log": SIZE + "relname ~ '^(event|pending_events|batches|idempotency_keys)'",
    "write-ahead log": "SELECT (pg_current_wal_lsn() - '0/0')::bigint",
}


async def seconds_of(deployment, work):
    """The first API process takes the requests. The others' cost is their mean."""
    groups = {
        "API": deployment.apis[:1],
        "each other API": deployment.apis[1:],
        "workers": deployment.workers,
        "PostgreSQL": [deployment.postgres],
        "cache": [deployment.cache],
        "queue": [deployment.queue],
    }
    before = {name: cpu_seconds(group) for name, group in groups.items()}
    await deployment.sql("SELECT pg_stat_statements_reset()")
    started = time.perf_counter()
    await work
    await deployment.drained()
    seconds = {name: cpu_seconds(group) - before[name] for name, group in groups.items()}
    seconds["each other API"] /= max(1, len(deployment.apis) - 1)
    seconds["the log's lock"] = await deployment.value(APPENDING_SECONDS)
    return seconds, time.perf_counter() - started


async def idle_cores(deployment):
    seconds, elapsed = await seconds_of(deployment, asyncio.sleep(IDLE_SECONDS))
    return {name: round(each / elapsed, 4) for name, each in seconds.items()}


async def microseconds_each(deployment, calls, idle, lanes=8):
    """Beyond what each part takes when nothing happens."""
    seconds, elapsed = await seconds_of(deployment, for_each(calls, lambda call: call(), lanes))
    costs = {name: each - idle[name] * elapsed for name, each in seconds.items()}
    costs["wall clock"] = elapsed
    return {name: round(each * 1e6 / len(calls)) for name, each in costs.items()}


async def measure_posts(deployment, people, idle):
    texts = DATASET.lines()
    calls = [
        partial(person.post, texts[number % len(texts)], idempotencyKey=secrets.token_hex(16))
        for number, person in enumerate(people * 5)
    ]
    before = {name: await deployment.value(query) for name, query in BYTES.items()}
    costs = await microseconds_each(deployment, calls, idle, lanes=32)
    return costs, {
        f"post: {name}": (await deployment.value(query) - before[name]) // len(calls)
        for name, query in BYTES.items()
    }


async def measure(deployment, session):
    gateway = Gateway(deployment.apis[:1], session)
    people = [Person(gateway, str(number)) for number in range(1, DATASET.accounts + 1)]
    plain = [partial(person.run, PLAIN_PAGE) for person in people]
    full = [partial(person.run, WEB_PAGE, first=20) for person in people]
    await for_each(full + plain, lambda warm_up: warm_up())
    idle, when_idle = await idle_cores(deployment), {}
    costs = {
        "warm page": await microseconds_each(deployment, plain * 5, idle),
        "warm page with counts and flags": await microseconds_each(deployment, full * 3, idle),
    }
    lists = [keys.home_list(number) for number in range(1, DATASET.accounts + 1)]
    redis_command(deployment.cache, "DEL", *lists)
    costs["page whose timeline is not cached"] = await microseconds_each(deployment, plain, idle)

    for processes in (1, 2, 4):
        more = processes - len(deployment.apis)
        await deployment.start_parts(apis=more, workers=more)
        # Each API process hears of every post, and has a stream that few of them concern.
        listeners = [Listener(Gateway([api], session), people[0]) for api in deployment.apis]
        async with AsyncExitStack() as listening:
            for listener in listeners:
                await listening.enter_async_context(in_background(listener.keep_listening()))
                await until(partial(listener.events.get, "CaughtUp"), "the stream")
            idle = when_idle[processes] = await idle_cores(deployment)
            name = f"post, with {processes} API processes and workers"
            costs[name], sizes = await measure_posts(deployment, people, idle)

    def mean_size(sample):
        used = [redis_command(deployment.cache, "MEMORY USAGE", key) for key in sample[:200]]
        return sum(used) // len(used)

    records = redis_command(deployment.cache, "KEYS", keys.post(1).replace(b":1", b":*"))
    follows = await deployment.value("SELECT count(*) FROM follows")
    sizes |= {
        "cached timeline": mean_size(lists),
        "cached post": mean_size(records),
        "follow": await deployment.value(SIZE + "relname = 'follows'") // follows,
    }
    return {
        "follows each": follows // len(people),
        "cores when idle": when_idle,
        "CPU microseconds": costs,
        "bytes": sizes,
    }


async def main():
    async with stores(POSTGRES_CONFIG) as deployment, aiohttp.ClientSession() as session:
        await deployment.sql("CREATE DATABASE loaded")
        deployment.use_database(url := deployment.postgres.url_of("loaded"))
        await load(url, DATASET)
        await upgrade(url)
        await deployment.sql("DELETE FROM follows WHERE follower_id = 1")  # The one who listens.
        await deployment.sql("CREATE EXTENSION pg_stat_statements")
        defaults = ("celebrity_threshold", "timeline_cap", "metrics_report_seconds")
        await deployment.start_parts(
            rate_limits="all=100000000/1m",
            **{name: Settings.model_fields[name].default for name in defaults},
        )
        print(json.dumps(await measure(deployment, session), indent=2))


if __name__ == "__main__":
    asyncio.run(main())
