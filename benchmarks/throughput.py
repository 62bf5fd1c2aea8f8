"""The sections that measure writes a second, beside release 1."""

import asyncio
import time
from collections.abc import Sequence

from benchmarks.contenders import Fanline, ours_and_release
from benchmarks.drivers import Request, for_each, percentiles, request, timed, wrk
from benchmarks.plan import Plan
from benchmarks.queries import FOLLOW, LIKE
from benchmarks.reading import Figures, cpu_seconds
from benchmarks.stack import Stack, say
from fanline.base.errors import CommandFailed

_COUNTS = """query ($post: ID!, $user: ID!) {
    post: node(id: $post) { ... on Post { likeCount } }
    user: node(id: $user) { ... on User { followerCount } } }"""


def cpu_of(contender: Fanline) -> dict[str, float]:
    stack = contender.stack
    parts = (*contender.children, stack.postgres, stack.cache, stack.queue)
    names = ("server", "worker", "postgres", "cache", "queue")
    return {name: cpu_seconds([part]) for name, part in zip(names, parts, strict=True)}


def _cpu_each(before: dict[str, float], contender: Fanline, count: int) -> Figures:
    return {
        f"{name}_cpu_us": (seconds - before[name]) / count * 1e6
        for name, seconds in cpu_of(contender).items()
    }


async def posts(stack: Stack, plan: Plan) -> Figures:
    """As fast as they are taken, by accounts that have read their home, until all are delivered."""
    figures = {}
    for kind in ours_and_release(stack):
        say(f"Posts a second, {kind.name}")
        async with kind(stack) as contender:
            await contender.warm(plan.viewers)
            before, requests = cpu_of(contender), list(map(contender.post, plan.viewers))
            count, seconds = await wrk(
                contender.server.graphql_url, requests, plan.sustained_seconds
            )
            backlog_seconds = await timed(contender.drained())
            figures[kind.name] = _cpu_each(before, contender, count) | {
                "per_second": count / (seconds + backlog_seconds),
                "backlog_seconds": backlog_seconds,
            }
    return figures


async def crowds(stack: Stack, plan: Plan) -> Figures:
    """Many accounts like one post and then follow its author, who goes on posting."""
    figures: Figures = {"likes": {}, "follows": {}}
    fans = range(1, plan.crowd + 1)
    author = stack.dataset.cold_readers(stack.dataset.cold_follows[0])[0]
    for kind in ours_and_release(stack):
        say(f"Likes of one post and follows of one account, {kind.name}")
        async with kind(stack) as contender:
            await for_each((request(fan, "{ __typename }") for fan in fans), contender.writer.send)
            post = (await contender.writer.data(contender.post(author)))["createPost"]["post"]["id"]
            likes = [request(fan, LIKE, id=post) for fan in fans]
            follows = [request(fan, FOLLOW, id=f"u{author}") for fan in fans]
            for name, requests in (("likes", likes), ("follows", follows)):
                figures[name][kind.name] = await _each_once(contender, requests, author)
            counts = await contender.reader.data(request(1, _COUNTS, post=post, user=f"u{author}"))
            if (counts["post"]["likeCount"], counts["user"]["followerCount"]) != (len(fans),) * 2:
                raise CommandFailed(f"{kind.name} counted {counts} for {len(fans)}.")
    return figures


async def _each_once(contender: Fanline, requests: Sequence[Request], author: int) -> Figures:
    before, started, own = cpu_of(contender), time.perf_counter(), []
    sending = asyncio.create_task(for_each(requests, contender.writer.send, lanes=16))
    while len(own) < 2 or not sending.done():
        own.append(await timed(contender.writer.send(contender.post(author))))
        await asyncio.wait([sending], timeout=0.2)
    await sending
    await contender.drained()
    rate = {"per_second": len(requests) / (time.perf_counter() - started)}
    return rate | _cpu_each(before, contender, len(requests)) | percentiles(own)
