"""The indexing rate, the latency of `searchPosts` over HTTP, and how soon a new post is found.

python -m benchmarks.search_speed ENGLISH.txt JAPANESE.txt KOREAN.txt
"""

import argparse
import asyncio
import random
import re
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx
from sqlalchemy import text

from benchmarks.search_corpus import AUTHORS, load_posts, own_services, read_lines, substrings
from fanline.search.indexing import drain
from fanline.stores.services import Services
from fanline.usecases.sessions import create_session
from tests.support.processes import serve, worker

SEARCH = """query ($query: String!, $scope: SearchScope!, $order: SearchOrder!) {
  searchPosts(query: $query, scope: $scope, order: $order) {
    edges { cursor highlights { start end } node { id text likeCount author { handle } } } } }"""
CREATE = "mutation ($text: String!) { createPost(input: {text: $text}) { post { id } } }"
MODES = [("EVERYONE", "NEWEST"), ("EVERYONE", "RELEVANCE"), ("FOLLOWING", "NEWEST")]
NEW_POSTS = 12
SCANS = 30

_FOLLOW = text("INSERT INTO follows SELECT 1, 1 + n FROM generate_series(1, :count) AS n")
_SCAN = text("SELECT id FROM posts WHERE strpos(text, :typed) > 0 ORDER BY id DESC LIMIT 21")


def make_queries(english: list[str], others: list[list[str]], count: int) -> list[str]:
    """Drawn from running text, so the commonest words and letters come up the most."""
    chance = random.Random(1)
    queries = [piece for lines in others for piece in substrings(lines, count // 3, chance)]
    while len(queries) < count:
        if len(words := re.findall(r"#?[A-Za-z]+", chance.choice(english))) > 1:
            at = chance.randrange(len(words) - 1)
            author = f"from:user{chance.randint(1, AUTHORS)}"
            form = chance.choice(
                ["{0}", "{0} {1}", '"{0} {1}"', "{0} OR {1}", "{0} -{1}", "{0} {2}"]
            )
            queries.append(form.format(*words[at : at + 2], author))
    chance.shuffle(queries)
    return queries


def summary(seconds: Sequence[float]) -> str:
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return (
        f"p50 {cuts[49] * 1e3:.1f} ms, p99 {cuts[98] * 1e3:.1f} ms, max {max(seconds) * 1e3:.0f} ms"
    )


async def ask(client: httpx.AsyncClient, query: str, /, **variables: str) -> Any:
    body = (await client.post("/graphql", json={"query": query, "variables": variables})).json()
    if "errors" in body:
        raise RuntimeError(body["errors"])
    return next(iter(body["data"].values()))


async def time_queries(client: httpx.AsyncClient, queries: list[str]) -> None:
    # Other queries warm up Java's compiler.
    warm_up, measured = queries[: len(queries) // 4], queries[len(queries) // 4 :]
    for scope, order in MODES:
        seconds, hits = [], 0
        for typed in warm_up:
            await ask(client, SEARCH, query=typed, scope=scope, order=order)
        for typed in measured:
            began = time.perf_counter()
            hits += len((await ask(client, SEARCH, query=typed, scope=scope, order=order))["edges"])
            seconds.append(time.perf_counter() - began)
        print(f"{scope} {order}: {summary(seconds)}; {hits / len(measured):.1f} hits a page")


async def time_scans(services: Services, queries: list[str]) -> None:
    seconds = []
    for typed in [typed for typed in queries if " " not in typed][:SCANS]:
        began = time.perf_counter()
        await services.database.rows(_SCAN, typed=typed)
        seconds.append(time.perf_counter() - began)
    print(f"For comparison, a substring scan in PostgreSQL, ids only: {summary(seconds)}")


async def time_new_posts(client: httpx.AsyncClient) -> None:
    seconds = []
    for number in range(NEW_POSTS + 1):
        await asyncio.sleep(number / NEW_POSTS)  # Spreads the posts over the refresh interval.
        await ask(client, CREATE, text=f"fresh{number}")
        began, wanted = time.perf_counter(), {"scope": "EVERYONE", "order": "NEWEST"}
        async with asyncio.timeout(30):
            while not (await ask(client, SEARCH, query=f"fresh{number}", **wanted))["edges"]:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
        seconds.append(time.perf_counter() - began)
    # The first waited for the worker to start.
    print(f"From createPost until found: {summary(seconds[1:])}")


async def measure(english: Path, others: list[Path], posts: int, queries: int) -> None:
    english_lines, other_lines = read_lines(english), [read_lines(file) for file in others]
    lines = english_lines + [line for each in other_lines for line in each]
    typed = make_queries(english_lines, other_lines, queries * 4 // 3)
    async with own_services() as services:
        await load_posts(services, random.Random(1).choices(lines, k=posts))
        await services.database.run(_FOLLOW, count=services.settings.follow_cap)

        began = time.perf_counter()
        await drain(services)
        seconds = time.perf_counter() - began
        index = await services.search.request("GET", f"/{services.search.alias}/_count")
        rate = index["count"] / seconds
        print(f"Indexed {index['count']:,} of {posts:,} in {seconds:.1f} s: {rate:,.0f} a second")

        headers = {"authorization": f"Bearer {(await create_session(services, 1)).token}"}
        with serve(services.settings, rate_limits="off") as api:
            async with httpx.AsyncClient(base_url=api.url, headers=headers) as client:
                await time_queries(client, typed)
                await time_scans(services, typed)
                with worker(services.settings):
                    await time_new_posts(client)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("english", type=Path, help="UTF-8, one post a line")
    parser.add_argument("others", type=Path, nargs=2, help="the same, in Japanese and in Korean")
    parser.add_argument("--posts", type=int, default=500_000)
    parser.add_argument("--queries", type=int, default=600, help="for each scope and order")
    asyncio.run(measure(**vars(parser.parse_args())))
