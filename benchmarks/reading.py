"""The sections that measure pages."""

import asyncio
import statistics
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import cycle, islice
from typing import Any

import psutil

from benchmarks.contenders import Fanline, Limit, PostGraphile, Textbook, textbook_store
from benchmarks.drivers import Request, for_each, percentiles, request, timed, wrk
from benchmarks.plan import Plan
from benchmarks.queries import WEB_PAGE
from benchmarks.stack import Stack, say
from fanline.cache import keys
from fanline.errors import CommandFailed
from fanline.local.child import Child
from fanline.timeline.lists import read_home_list
from tests.support.deployment import redis_command

Figures = dict[str, Any]
_COMPARED_VIEWERS = 200


def cpu_seconds(children: Sequence[Child]) -> float:
    """Of the processes and all their descendants, ended ones included."""
    total = 0.0
    for child in children:
        process = psutil.Process(child.pid)
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(member.cpu_times()[:4])
    return total


async def peak(contender: Fanline, requests: Sequence[Request], plan: Plan) -> Figures:
    """The median of several runs of wrk, with posts arriving, and the CPU that they all took."""
    stack = contender.stack
    groups = {
        "server": [contender.server],
        "postgres": [stack.postgres],
        "redis": [stack.cache, stack.queue, stack.textbook_redis],
    }
    before = {name: cpu_seconds(group) for name, group in groups.items()}
    rates, pages = [], 0
    for _ in range(plan.rounds):
        (answered, seconds), _ = await asyncio.gather(
            wrk(contender.server.graphql_url, requests, plan.seconds),
            contender.keep_posting(plan.posts_per_second, plan.seconds),
        )
        rates.append(answered / seconds)
        pages += answered
    return {"pages_per_second": statistics.median(rates), "rounds": rates} | {
        f"{name}_cpu_us": (cpu_seconds(group) - before[name]) / pages * 1e6
        for name, group in groups.items()
    }


async def latency(
    contender: Fanline, requests: Sequence[Request], per_second: float, seconds: float, plan: Plan
) -> Figures:
    latencies, _ = await asyncio.gather(
        contender.reader.at_fixed_rate(requests, per_second, seconds),
        contender.keep_posting(plan.posts_per_second, seconds),
    )
    return {"rate": per_second} | percentiles(latencies)


async def warm_pages(stack: Stack, plan: Plan) -> Figures:
    """Every contender on the same page, each from the data as loaded."""
    viewers, figures, expected = plan.viewers, {}, None
    for kind in (Fanline, Limit, Textbook, *([PostGraphile] if plan.postgraphile else [])):
        say(f"Warm pages: {kind.name}")
        await stack.start_afresh("hybrid")
        async with kind(stack) as contender:
            await contender.warm(viewers)
            served = [await _comparable(contender, each) for each in viewers[:_COMPARED_VIEWERS]]
            expected = expected or served
            if served != expected or not any(served):
                raise CommandFailed(f"{kind.name} does not serve the posts that Fanline does.")
            requests = list(map(contender.page, viewers))
            figures[kind.name] = await peak(contender, requests, plan) | await latency(
                contender, requests, plan.common_rate, plan.latency_seconds, plan
            )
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
        figures = await peak(fanline, requests, plan)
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
    figures, whole = {}, stack.dataset
    for name, dataset in (("tenth", whole.tenth()), ("whole", whole)):
        await stack.use(dataset)
        say(f"Warm pages among {dataset.posts:,} posts")
        viewers = plan.viewers
        async with Fanline(stack) as fanline:
            await fanline.warm(viewers)
            figures[name] = await peak(fanline, list(map(fanline.page, viewers)), plan)
    return figures
