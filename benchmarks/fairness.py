"""Ordinary pages beside one client that sends only new or costly documents, at the default rate."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from itertools import count

import aiohttp
from graphql import get_introspection_query

from benchmarks.contenders import Fanline
from benchmarks.drivers import client_of, for_each, percentiles
from benchmarks.plan import Plan
from benchmarks.queries import WEB_PAGE
from benchmarks.reading import Figures, cpu_seconds
from benchmarks.stack import Stack, say
from fanline.settings.rates import DEFAULT_RULES, Action, Per

_NESTED = """{ node(id: "u1") { ... on User { following(first: 100) { edges { node {
    posts(first: 60) { edges { node { id text createdAt likeCount } } } } } } } } }"""
_COSTLY = (
    _NESTED,
    get_introspection_query(),
    WEB_PAGE,
    "{" + "__typename @skip(if: false) " * 50 + "}",
)
# A server that is behind gets no more than this at once, so that the run ends.
_MOST_AT_ONCE = 16


def _documents() -> Iterator[str]:
    for number in count():
        yield f"{_COSTLY[number % len(_COSTLY)]} # {number}"


async def _misbehave(url: str, headers: dict[str, str], per: Per, seconds: float) -> Counter[int]:
    """The statuses that it got. It does not slow down when it is refused."""
    rate, documents = DEFAULT_RULES[Action.REQUEST, per], _documents()
    statuses: Counter[int] = Counter()
    loop = asyncio.get_running_loop()
    end = loop.time() + seconds

    async def lane(number: int) -> None:
        gap = rate.window_seconds / rate.limit
        due = end - seconds + number * gap
        while max(due, loop.time()) < end:
            await asyncio.sleep(due - loop.time())
            async with http.post(url, json={"query": next(documents)}) as response:
                await response.read()
            statuses[response.status] += 1
            due += gap * _MOST_AT_ONCE

    async with aiohttp.ClientSession(headers=headers) as http:
        await asyncio.gather(*map(lane, range(_MOST_AT_ONCE)))
    return statuses


async def beside_a_costly_client(stack: Stack, plan: Plan) -> Figures:
    """Two servers take the same pages at the same time, and one has the costly client too."""
    usual = stack.settings
    stack.settings = usual | {"rate_limits": "", "trusted_proxies": "127.0.0.1"}
    *viewers, culprit = plan.viewers
    clients = {
        "account": (Per.ACCOUNT, {"Authorization": f"Bearer {culprit}"}),
        "visitor": (Per.ADDRESS, {}),
    }
    figures: Figures = {}
    try:
        async with Fanline(stack) as quiet, Fanline(stack) as busy:
            pages = list(map(quiet.page, viewers))
            for number, (who, (per, headers)) in enumerate(clients.items()):
                say(f"Pages beside a costly {who}")
                url = busy.server.graphql_url
                async with (
                    client_of(quiet.server.graphql_url, f"192.0.2.{number}") as alone,
                    client_of(url, f"198.51.100.{number}") as beside,
                ):
                    for client in (alone, beside):
                        await for_each(pages, client.send)
                    before = [cpu_seconds([each.server]) for each in (quiet, busy)]
                    headers["X-Forwarded-For"] = f"203.0.113.{number}"
                    *latencies, statuses = await asyncio.gather(
                        alone.at_fixed_rate(pages, plan.common_rate / 2, plan.window_seconds),
                        beside.at_fixed_rate(pages, plan.common_rate / 2, plan.window_seconds),
                        _misbehave(url, headers, per, plan.window_seconds),
                    )
                figures[who] = percentiles(latencies[1]) | {
                    "alone_p99_ms": percentiles(latencies[0])["p99_ms"],
                    "alone_cpu_seconds": cpu_seconds([quiet.server]) - before[0],
                    "cpu_seconds": cpu_seconds([busy.server]) - before[1],
                    "statuses": statuses,
                }
    finally:
        stack.settings = usual
    return figures
