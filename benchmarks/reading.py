"""The sections that measure pages."""

import asyncio
import random
import statistics
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from datetime import datetime
from itertools import cycle, islice
from typing import Any

import psutil

from benchmarks.contenders import Fanline, Limit, PostGraphile, Textbook, textbook_store
from benchmarks.drivers import Request, for_each, percentiles, request, timed, wrk
from benchmarks.plan import Plan
from benchmarks.queries import WEB_PAGE
from benchmarks.stack import Stack, say
from fanline.base.errors import CommandFailed
from fanline.feeds.kinds.home import read_home_list
from fanline.stores.cache import keys
from fanline.tools.local.child import Child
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


async def take_turns(contenders: Mapping[str, Fanline], plan: Plan) -> Figures:
    """Round by round, so that a machine whose speed drifts slows them all alike."""
    rounds: dict[str, list[Figures]] = {name: [] for name in contenders}
    for contender in contenders.values():
        contender.pause()
    for _ in range(plan.rounds):
        for name, contender in contenders.items():
            requests = list(map(contender.page, plan.viewers))
            async with contender.turn():
                rounds[name].append(await one_round(contender, requests, plan))
    return {name: medians(taken) for name, taken in rounds.items()}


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
        for kind in (Fanline, Limit, Textbook, *([PostGraphile] if plan.postgraphile else [])):
            say(f"Warming {kind.name}")
            contender = contenders[kind.name] = await running.enter_async_context(kind(stack))
            await contender.warm(plan.viewers)
            served = [await _comparable(contender, each) for each in plan.viewers[::10]]
            expected = expected or served
            if served != expected or not any(served):
                raise CommandFailed(f"{kind.name} does not serve the posts that Fanline does.")
        say("Warm pages")
        figures = await take_turns(contenders, plan)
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
    say("The web client's home query")
    viewers = plan.viewers
    requests = [request(viewer, WEB_PAGE, first=20) for viewer in viewers]
    async with Fanline(stack) as fanline:
        await for_each(requests, fanline.reader.send)
        figures = medians([await one_round(fanline, requests, plan) for _ in range(plan.rounds)])
        half = figures["pages_per_second"] / 2
        return figures | await latency(fanline, requests, half, plan.latency_seconds * 2, plan)


async def cold_pages(stack: Stack, plan: Plan) -> Figures:
    """The cache is emptied before each page: no session, list, post or account is in it."""
    say("Cold pages")
    figures: Figures = {}
    kinds = (Fanline, *([PostGraphile] if plan.postgraphile else []))
    for kind in kinds:
        async with kind(stack) as contender:
            for follows in stack.dataset.cold_follows:
                readers, seconds = stack.dataset.cold_readers(follows), []
                # Opens the connections, and brings the indexes into PostgreSQL's memory.
                await contender.warm(readers)
                for reader in islice(cycle(readers), plan.samples):
                    redis_command(stack.cache, "FLUSHALL")
                    seconds.append(await timed(contender.reader.send(contender.page(reader))))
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
        return await take_turns(contenders, plan)
