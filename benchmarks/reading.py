"""The sections that measure pages."""

import asyncio
import random
import statistics
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from datetime import datetime
from itertools import cycle, islice
from typing import Any, NamedTuple

import psutil

from benchmarks.contenders import (
    Fanline,
    PostGraphile,
    Release,
    Textbook,
    ours_and_release,
    textbook_store,
)
from benchmarks.drivers import Request, for_each, percentiles, request, timed, wrk
from benchmarks.plan import Plan
from benchmarks.queries import FEED_PAGE, NEW_TEXT
from benchmarks.stack import Stack, say
from fanline.base.errors import CommandFailed
from fanline.base.ids import global_post_id
from fanline.feeds.kinds.home import read_home_list
from fanline.stores.cache import keys
from fanline.tools.local.child import Child
from fanline.usecases.groups import upsert_group
from fanline.usecases.memberships import join_group
from fanline.usecases.posting import Draft, create_post
from tests.support.deployment import redis_command

Figures = dict[str, Any]


def cpu_seconds(children: Sequence[Child]) -> float:
    """Of the processes and all their descendants, ended ones included."""
    total = 0.0
    for child in children:
        process = psutil.Process(child.pid)
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(member.cpu_times()[:4])
    return total


async def one_round(contender: Fanline, requests: Sequence[Request], plan: Plan) -> Figures:
    """A run of wrk with posts arriving, and the CPU that it took for each page."""
    stack = contender.stack
    groups = {
        "server": [contender.server],
        "postgres": [stack.postgres],
        "redis": [stack.cache, stack.queue, stack.textbook_redis],
    }
    before = {name: cpu_seconds(group) for name, group in groups.items()}
    (pages, seconds), _ = await asyncio.gather(
        wrk(contender.server.graphql_url, random.sample(requests, len(requests)), plan.seconds),
        contender.keep_posting(plan.posts_per_second, plan.seconds),
    )
    return {"pages_per_second": pages / seconds} | {
        f"{name}_cpu_us": (cpu_seconds(group) - before[name]) / pages * 1e6
        for name, group in groups.items()
    }


def medians(rounds: Sequence[Figures]) -> Figures:
    figures = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
    return figures | {"rounds": [each["pages_per_second"] for each in rounds]}


class Entrant(NamedTuple):
    contender: Fanline
    requests: Sequence[Request]


async def take_turns(entrants: Mapping[str, Entrant], plan: Plan) -> Figures:
    """Round by round, so that a machine whose speed drifts slows them all alike."""
    rounds: dict[str, list[Figures]] = {name: [] for name in entrants}
    for contender, _ in entrants.values():
        contender.pause()
    for _ in range(plan.rounds):
        for name, (contender, requests) in entrants.items():
            async with contender.turn():
                rounds[name].append(await one_round(contender, requests, plan))
    return {name: medians(taken) for name, taken in rounds.items()}


def home_pages(contenders: Mapping[str, Fanline], viewers: Sequence[int]) -> dict[str, Entrant]:
    return {name: Entrant(each, [*map(each.page, viewers)]) for name, each in contenders.items()}


async def latency(
    contender: Fanline, requests: Sequence[Request], per_second: float, seconds: float, plan: Plan
) -> Figures:
    latencies, _ = await asyncio.gather(
        contender.reader.at_fixed_rate(requests, per_second, seconds),
        contender.keep_posting(plan.posts_per_second, seconds),
    )
    return {"rate": per_second} | percentiles(latencies)


async def warm_pages(stack: Stack, plan: Plan) -> Figures:
    contenders, expected = {}, None
    async with AsyncExitStack() as running:
        peers = [Textbook, *([PostGraphile] if plan.postgraphile else [])]
        for kind in (*ours_and_release(stack), *peers):
            say(f"Warming {kind.name}")
            contender = contenders[kind.name] = await running.enter_async_context(kind(stack))
            await contender.warm(plan.viewers)
            served = [await _comparable(contender, each) for each in plan.viewers[::10]]
            expected = expected or served
            if served != expected or not any(served):
                raise CommandFailed(f"{kind.name} does not serve the posts that Fanline does.")
        say("Warm pages")
        figures = await take_turns(home_pages(contenders, plan.viewers), plan)
        for name, contender in contenders.items():
            requests = list(map(contender.page, plan.viewers))
            async with contender.turn():
                rate, seconds = plan.common_rate, plan.latency_seconds
                figures[name] |= await latency(contender, requests, rate, seconds, plan)
    return figures


async def _comparable(contender: Fanline, viewer: int) -> list[dict[str, Any]]:
    posts = await contender.posts_on_page(viewer)
    return [post | {"createdAt": datetime.fromisoformat(post["createdAt"])} for post in posts]


async def web_page(stack: Stack, plan: Plan) -> Figures:
    """Each release's own client's query. Latency is at half the peak of the last of them."""
    say("The web client's home query")
    entrants = {}
    async with AsyncExitStack() as running:
        for kind in ours_and_release(stack):
            contender = await running.enter_async_context(kind(stack))
            entrants[kind.name] = Entrant(contender, list(map(contender.web_page, plan.viewers)))
            await for_each(entrants[kind.name].requests, contender.reader.send)
        figures = await take_turns(entrants, plan)
        half = figures[kind.name]["pages_per_second"] / 2
        for name, (contender, requests) in entrants.items():
            async with contender.turn():
                figures[name] |= await latency(
                    contender, requests, half, plan.latency_seconds * 2, plan
                )
    return figures


async def unseen_pages(stack: Stack, plan: Plan) -> Figures:
    """Redis has every record, and the process next to none of them."""
    say("Pages that the process does not have in memory")
    async with AsyncExitStack() as running:
        contenders = {
            "No memory": Fanline(stack, memory_cache_bytes=0),
            "A tenth of the memory needed": Fanline(stack, memory_cache_bytes=plan.tenth_of_memory),
            **({Release.name: Release(stack)} if stack.release else {}),
        }
        for contender in contenders.values():
            await (await running.enter_async_context(contender)).warm(plan.viewers)
        return await take_turns(home_pages(contenders, plan.viewers), plan)


async def other_feeds(stack: Stack, plan: Plan) -> Figures:
    """Each viewer has a list of 50 and is in a group. There are 20 each of the other feeds."""
    say("Every kind of feed")
    viewers, accounts = plan.viewers[:500], stack.dataset.accounts
    await stack.script(f"""
        INSERT INTO lists (id, owner_id, name) SELECT id, id, 'mine' FROM users
        WHERE id <= {len(viewers)};
        INSERT INTO list_members SELECT DISTINCT id, 1 + (id * 7 + n * 131) % {accounts}
        FROM lists, generate_series(1, 50) n""")
    async with stack.services() as services:
        firsts = []
        for number in range(20):
            await upsert_group(services, None, f"g{number}", {}, may_create=True)
            for viewer in viewers[number::20]:
                await join_group(services, viewer, f"g{number}")
            firsts.append(await create_post(services, viewers[number], Draft(NEW_TEXT)))
            for author in islice(cycle(viewers[number::20]), 30):
                for draft in (
                    Draft(f"{NEW_TEXT} #t{number}"),
                    Draft(NEW_TEXT, reply_to_id=firsts[-1]),
                    Draft(NEW_TEXT, group_key=f"g{number}"),
                ):
                    await create_post(services, author, draft)
    keys_of = {
        "home": lambda _: "home",
        "public": lambda _: "public",
        "tag": lambda viewer: f"tag:t{viewer % 20}",
        "user": lambda viewer: f"user:u{1 + viewer % 20}",
        "conversation": lambda viewer: f"conversation:{global_post_id(firsts[viewer % 20])}",
        "list": lambda viewer: f"list:l{viewer}",
        "group": lambda viewer: f"group:g{viewer % 20}",
    }
    async with Fanline(stack) as fanline:
        await fanline.drained()
        entrants = {
            kind: Entrant(fanline, [request(each, FEED_PAGE, feed=key(each)) for each in viewers])
            for kind, key in keys_of.items()
        }
        for _, requests in entrants.values():
            await for_each(requests, fanline.reader.send)
        return await take_turns(entrants, replace(plan, rounds=min(plan.rounds, 3)))


async def cold_pages(stack: Stack, plan: Plan) -> Figures:
    """The cache is emptied before each page: no session, list, post or account is in it."""
    say("Cold pages")
    figures: Figures = {}
    kinds = (*ours_and_release(stack), *([PostGraphile] if plan.postgraphile else []))
    for kind in kinds:
        async with kind(stack) as contender:
            for follows in stack.dataset.cold_follows:
                readers, seconds = stack.dataset.cold_readers(follows), []
                # Opens the connections, and brings the indexes into PostgreSQL's memory.
                await contender.warm(readers)
                for reader in islice(cycle(readers), plan.samples):
                    redis_command(stack.cache, "FLUSHALL")
                    seconds.append(await timed(contender.reader.send(contender.page(reader))))
                    # What a page leaves for afterwards must not be charged to the next.
                    await asyncio.sleep(0.03)
                figures.setdefault(kind.name, {})[follows] = percentiles(seconds)
    return figures


async def memory(stack: Stack, plan: Plan) -> Figures:
    """Bytes by Redis's own count, key and overheads included."""
    reader = stack.dataset.cold_readers(stack.dataset.cold_follows[0])[0]
    async with stack.services() as services, textbook_store(stack) as textbook:
        await read_home_list(services, reader)
        await textbook.build_timeline(reader)
    usage = ("MEMORY", "USAGE")
    return {
        Fanline.name: redis_command(stack.cache, *usage, keys.home_list(reader)),
        Textbook.name: redis_command(stack.textbook_redis, *usage, f"home:{reader}", "SAMPLES", 0),
    }


async def growth(stack: Stack, plan: Plan) -> Figures:
    """The same number of viewers, on a tenth of the accounts and posts and then on all."""
    whole, contenders = stack.dataset, {}
    async with AsyncExitStack() as running:
        # Both run at once, so each has a Redis database to itself.
        for name, dataset, number in (("tenth", whole.tenth(), 1), ("whole", whole, 0)):
            stack.settings["cache_url"] = f"{stack.cache.url}/{number}"
            stack.settings["queue_url"] = f"{stack.queue.url}/{number}"
            await stack.use(dataset)
            contenders[name] = await running.enter_async_context(Fanline(stack))
        say("Warm pages on a tenth of the data, and on all of it")
        for contender in contenders.values():
            await contender.warm(plan.viewers)
        return await take_turns(home_pages(contenders, plan.viewers), plan)
