"""Mixed load at a fixed rate, with abuses and a random fault every few seconds, then an audit.

    python -m benchmarks.soak [--minutes 10] [--seed 1] [--no-search]

Measures correctness and memory, not speed. Exits with 1 if anything was lost or served wrongly.
"""

import argparse
import asyncio
import json
import random
import sys
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.soak_abuses import Abuses
from fanline.base.tasks import in_background
from fanline.tools.local.opensearch import OpenSearchServer
from tests.support.crowd import crowd_of
from tests.support.deployment import redis_command, stores, together
from tests.support.gateway import NO_CONNECTION
from tests.support.people import Refused
from tests.support.receiver import SECRET, receiving

PEOPLE, LISTENERS = 40, 10
OUTAGE_SECONDS = (1, 6)
CALM_SECONDS = (4, 12)
OUTAGE_CODES = {"SERVICE_UNAVAILABLE", "SEARCH_UNAVAILABLE", "RESULT_UNAVAILABLE", NO_CONNECTION}
SEARCH = '{ searchPosts(query: "黒猫", first: 5) { edges { node { id } } } }'


def outage(child, fail, recover):
    def begin():
        # Starting it again would hide that it had died by itself.
        if not child.is_running:
            raise child.failure("died unprovoked")
        getattr(child, fail)()

    return begin, getattr(child, recover)


def faults_of(deployment, search):
    """Each fault's name, how it starts and how it ends.

    The second API process and the second worker are killed only at the end, so their memory has
    the whole run in which to grow. Starting a process again stands in for a supervisor.
    """
    cache = deployment.cache

    def go_back_in_time():
        cache.start()
        (cache.folder / "dump.rdb").unlink()

    def snapshot_then_kill():
        redis_command(cache, "SAVE")
        time.sleep(2)
        cache.kill()

    def limit_memory(spare_bytes):
        used = redis_command(cache, "INFO")["used_memory"]
        return redis_command(cache, "CONFIG SET", "maxmemory", used + spare_bytes)

    faults = {
        "API killed": outage(deployment.apis[0], "kill", "start"),
        "worker killed": outage(deployment.workers[0], "kill", "start"),
        "cache killed": outage(cache, "kill", "start"),
        "cache frozen": outage(cache, "pause", "resume"),
        "cache flushed": (lambda: redis_command(cache, "FLUSHALL"), lambda: None),
        "cache evicting": (lambda: limit_memory(-50_000), lambda: limit_memory(10**9)),
        "cache back with older data": (snapshot_then_kill, go_back_in_time),
        "queue killed": outage(deployment.queue, "kill", "start"),
        "queue frozen": outage(deployment.queue, "pause", "resume"),
        "PostgreSQL restarted": outage(deployment.postgres, "stop", "start"),
        "PostgreSQL killed": outage(deployment.postgres, "kill", "start"),
        "PostgreSQL frozen": outage(deployment.postgres, "pause", "resume"),
    }
    if search:
        # It boots slowly, so the next faults overlap with this one.
        faults["OpenSearch killed"] = outage(search, "kill", "launch")
    return faults


async def cause_faults(faults, seconds, seed):
    """Deals them like cards, so that every kind comes up."""
    chance, deck, caused = random.Random(seed), [], Counter()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        deck = deck or chance.sample(list(faults), len(faults))
        caused[name := deck.pop()] += 1
        print(f"{seconds - deadline + time.monotonic():4.0f} s  {name}", file=sys.stderr)
        begin, end = faults[name]
        await together(begin)
        await asyncio.sleep(chance.uniform(*OUTAGE_SECONDS))
        await together(end)
        await asyncio.sleep(chance.uniform(*CALM_SECONDS))
    return caused


async def record_memory(deployment, readings):
    began = time.monotonic()
    while True:
        reading = {"minute": round((time.monotonic() - began) / 60)}
        for name, part in (("api", deployment.apis[1]), ("worker", deployment.workers[1])):
            reading[name] = round(psutil.Process(part.pid).memory_info().rss / 2**20, 1)
        readings.append(reading)
        await asyncio.sleep(60)


async def keep_searching(person):
    while True:
        # The gateway counts the error.
        with suppress(Refused):
            await person.get(SEARCH)
        await asyncio.sleep(1)


async def keep_reading_events(backend, heard):
    """As an application would: only the cursor survives an error."""
    cursor = None
    while True:
        events, cursor = await backend.events(cursor)
        heard += events
        await asyncio.sleep(0.5)


async def soak(options):
    async with stores() as deployment, receiving() as receiver:
        search = None
        if options.search:
            search = deployment.own(OpenSearchServer(deployment.folder / "opensearch"))
            await together(search.start)
            deployment.settings["opensearch_url"] = search.url
        await deployment.start_parts(
            apis=2,
            workers=2,
            cache_timeout_seconds=1,
            celebrity_threshold=12,
            timeline_cap=200,
            rate_limits="off,request.account=1200/1m",
            webhook_url=receiver.url,
            webhook_secret=SECRET,
        )
        async with crowd_of(deployment, PEOPLE, LISTENERS, options.seed) as crowd:
            abuses, memory, heard = Abuses(crowd), [], []
            await abuses.prepare()
            async with in_background(keep_reading_events(crowd.backend, heard)):
                async with crowd.busy(options.rate):
                    side_tasks = [record_memory(deployment, memory), abuses.keep_abusing()]
                    side_tasks += [keep_searching(crowd.people[0])] if search else []
                    async with in_background(*side_tasks):
                        faults = faults_of(deployment, search)
                        caused = await cause_faults(faults, options.minutes * 60, options.seed)
                    await together(*(part.kill for part in deployment.parts))
                    await together(*(part.start for part in deployment.parts))
                    await crowd.progress()
                report = await audit(crowd)
            called = [message["data"] for message in receiver.accepted.values()]
            report["failures"] |= {
                "changes_wrong_in_events": crowd.ledger.unheard(heard),
                "changes_wrong_in_webhooks": crowd.ledger.unheard(called),
            }
            return {
                "faults": caused,
                "abuses": abuses.done,
                "abusers_errors_by_code": abuses.gateway.errors,
                "events_read": len(heard),
                "webhooks_accepted": len(called),
                **report,
                "resident_megabytes": memory,
            }


async def audit(crowd):
    deployment = crowd.deployment
    await deployment.drained(seconds=300)
    findings = await crowd.ledger.audit(crowd.people)
    verified = await deployment.command("verify")
    return {
        "writes_acknowledged": crowd.done["writes"],
        "pages_read": crowd.done["reads"],
        "stream_events": sum((listener.events for listener in crowd.listeners), Counter()),
        "errors_by_code": crowd.gateway.errors,
        "slowest_answer_seconds": round(crowd.gateway.slowest_seconds, 1),
        "own_posts_missing_from_the_next_page": len(crowd.own_posts_missed),
        "failures": {
            "writes_lost": findings.lost,
            "posts_repeated_or_undeleted": findings.extra,
            "wrong_timelines": findings.wrong_timelines,
            "wrong_bells": list(map(repr, findings.wrong_bells)),
            "ordinary_requests_refused": list(crowd.gateway.errors.keys() - OUTAGE_CODES),
            "posts_wrong_in_streams": await crowd.streams_behind(),
            "verify": [verified.stdout + verified.stderr] if verified.returncode else [],
            "parked_entries": [
                dict(row)
                for row in await deployment.sql(
                    "SELECT id, last_error FROM batches WHERE parked_at IS NOT NULL"
                )
            ],
            "processes_that_died": [part.name for part in deployment.parts if not part.is_running],
            "tracebacks": deployment.crashes(),
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=20, help="pages a second; writes are half")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--search", action=argparse.BooleanOptionalAction, default=True)
    report = asyncio.run(soak(parser.parse_args()))
    print(json.dumps(report, indent=2, ensure_ascii=False))
    sys.exit(any(report["failures"].values()))


if __name__ == "__main__":
    main()
