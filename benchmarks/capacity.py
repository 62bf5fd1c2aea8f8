"""What one page and one post cost each process, in CPU time and bytes: docs/scaling.md's inputs.

python -m benchmarks.capacity
"""

import asyncio
import json
import secrets
from functools import partial

import aiohttp

from benchmarks.dataset import Dataset, load, upgrade
from benchmarks.drivers import for_each
from benchmarks.queries import PLAIN_PAGE, WEB_PAGE
from benchmarks.reading import cpu_seconds
from fanline.settings import Settings
from fanline.stores.cache import keys
from tests.support.deployment import redis_command, stores, until
from tests.support.gateway import Gateway
from tests.support.listener import Listener
from tests.support.people import Person

DATASET = Dataset(accounts=1000, posts=50_000, most_followers=10, cold_follows=(200,))
SIZE = "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relkind = 'r' AND "
BYTES = {
    "rows": SIZE + "relname ~ '^(posts_|post_index)'",
    "event log": SIZE + "relname ~ '^(event|pending_events|batches|idempotency_keys)'",
    "write-ahead log": "SELECT (pg_current_wal_lsn() - '0/0')::bigint",
}


async def microseconds_each(deployment, calls):
    children = {
        "API": deployment.apis[0],
        "other API": deployment.apis[1],
        "worker": deployment.workers[0],
        "PostgreSQL": deployment.postgres,
        "cache": deployment.cache,
        "queue": deployment.queue,
    }
    before = {name: cpu_seconds([child]) for name, child in children.items()}
    await for_each(calls, lambda call: call())
    await deployment.drained()
    return {
        name: round((cpu_seconds([child]) - before[name]) * 1e6 / len(calls))
        for name, child in children.items()
    }


async def measure_posts(deployment, people):
    texts = DATASET.lines()
    calls = [
        partial(person.post, texts[number % len(texts)], idempotencyKey=secrets.token_hex(16))
        for number, person in enumerate(people * 2)
    ]
    before = {name: await deployment.value(query) for name, query in BYTES.items()}
    costs = await microseconds_each(deployment, calls)
    return costs, {
        f"post: {name}": (await deployment.value(query) - before[name]) // len(calls)
        for name, query in BYTES.items()
    }


async def measure(deployment, session):
    gateway = Gateway(deployment.apis[:1], session)
    people = [Person(gateway, str(number)) for number in range(1, DATASET.accounts + 1)]
    plain = [partial(person.run, PLAIN_PAGE) for person in people]
    full = [partial(person.run, WEB_PAGE, first=20) for person in people]
    await for_each(full, lambda warm_up: warm_up())
    costs = {
        "warm page": await microseconds_each(deployment, plain * 3),
        "warm page with counts and flags": await microseconds_each(deployment, full),
    }
    lists = [keys.home_list(number) for number in range(1, DATASET.accounts + 1)]
    redis_command(deployment.cache, "DEL", *lists)
    costs["page whose timeline is not cached"] = await microseconds_each(deployment, plain)

    # The other API process hears of every post, and has a stream that few of them concern.
    listener = Listener(Gateway(deployment.apis[1:], session), people[0])
    listening = asyncio.create_task(listener.keep_listening())
    await until(lambda: listener.events["CaughtUp"], "the stream")
    costs["post"], sizes = await measure_posts(deployment, people)
    listening.cancel()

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
    return {"follows each": follows // len(people), "CPU microseconds": costs, "bytes": sizes}


async def main():
    async with stores({"fsync": "on"}) as deployment, aiohttp.ClientSession() as session:
        await deployment.sql("CREATE DATABASE loaded")
        deployment.use_database(url := deployment.postgres.url_of("loaded"))
        await load(url, DATASET)
        await upgrade(url)
        defaults = ("celebrity_threshold", "timeline_cap", "metrics_report_seconds")
        await deployment.start_parts(
            apis=2,
            rate_limits="all=100000000/1m",
            **{name: Settings.model_fields[name].default for name in defaults},
        )
        print(json.dumps(await measure(deployment, session), indent=2))


if __name__ == "__main__":
    asyncio.run(main())
