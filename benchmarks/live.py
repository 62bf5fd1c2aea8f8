"""Measures the live stream on servers of its own: `python -m benchmarks.live [--sockets N]`."""

import argparse
import asyncio
import gc
import itertools
import statistics
import sys
import time
from pathlib import Path

import httpx
import psutil
import uvloop

from benchmarks.drivers import client_of, for_each, request
from benchmarks.live_crowd import (
    ACTIVITY,
    CELEBRITY,
    COLUMNIST,
    NEIGHBOUR,
    NEIGHBOURS_FOLLOWERS,
    PLAIN_EVENTS,
    WEB_EVENTS,
    WEB_PAGE,
    Crowd,
    Watchers,
    load_accounts,
)
from benchmarks.queries import BARE_LIKE, CREATE_POST, web_operation
from fanline.base.ids import global_post_id
from fanline.base.tasks import in_background
from fanline.server.serving import raise_open_file_limit
from fanline.tools.local.parts import Api
from fanline.tools.local.ports import is_listening
from tests.support.deployment import Deployment, redis_command, stores, together
from tests.support.processes import environment_of
from tests.upgrade.release import Release

POSTGRES_CONFIG = {"fsync": "on", "shared_preload_libraries": "pg_stat_statements"}
# Leaves out the tables that are polled whether or not anyone posts.
STATEMENTS = """SELECT coalesce(sum(calls), 0) FROM pg_stat_statements
    WHERE query !~ 'deployment_state|events|batches|search_|pg_stat_statements'"""
COUNT_LOADS = """SELECT coalesce(sum(calls), 0) FROM pg_stat_statements
    WHERE query ~ 'like_changes' AND query !~ 'INSERT|DELETE'"""
MISSED_POSTS = 20
PROBE = """
import http.client, sys, time
server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
for _ in range(30_000):
    started = time.perf_counter()
    server.request("GET", "/healthz")
    server.getresponse().read()
    print(time.perf_counter() - started)
    time.sleep(0.02)
"""
_numbers = itertools.count()


class StockStrawberry(Api):
    def command(self) -> list[str]:
        return [sys.executable, "-m", "benchmarks.live_stock", str(self.port)]

    def is_ready(self) -> bool:
        return is_listening(self.port)


class Bench:
    def __init__(
        self, deployment: Deployment, http: httpx.AsyncClient, page: str = WEB_PAGE
    ) -> None:
        self.page = page
        self.deployment = deployment
        self.api = deployment.apis[0]
        self.http = http

    async def ask(self, account: int, query: str, **variables: object) -> None:
        response = await self.http.post(
            self.api.graphql_url,
            json={"query": query, "variables": variables},
            headers={"Authorization": f"Bearer {account}"},
        )
        assert "errors" not in response.json(), response.text

    async def post(self, author: int) -> str:
        text = f"{next(_numbers)}: The tunnel is long, and nothing is lost. トンネル #fanline"
        await self.ask(author, CREATE_POST, text=text)
        return text

    async def delays(self, crowd: Crowd, author: int, count: int) -> list[float]:
        """From sending `createPost` to each socket's frame."""
        started = time.perf_counter()
        return [at - started for at in await crowd.reached(await self.post(author), count)]

    async def cpu_per_delivery(self, server: Api, query: str, sockets: int) -> float:
        crowd, process = Crowd(server.websocket_url, query), psutil.Process(server.pid)
        await crowd.join(range(1, sockets + 1), 50)
        await self.delays(crowd, CELEBRITY, sockets)
        before, posts = sum(process.cpu_times()[:2]), 6
        for _ in range(posts):
            await self.delays(crowd, CELEBRITY, sockets)
        used = sum(process.cpu_times()[:2]) - before
        await crowd.leave(crowd.sockets)
        return used / posts / sockets * 1e6

    async def compare_cpu(self, sockets: int) -> None:
        environment = environment_of(self.deployment.settings)
        stock = StockStrawberry(environment, self.deployment.folder / "stock.log")
        await together(self.deployment.own(stock).start)
        for name, query in (("post and author", PLAIN_EVENTS), ("web client", WEB_EVENTS)):
            ours = await self.cpu_per_delivery(self.api, query, sockets)
            theirs = await self.cpu_per_delivery(stock, query, sockets)
            report(
                f"CPU per delivery, {name}",
                f"{ours:.0f} µs; stock Strawberry {theirs:.0f} µs; ratio {ours / theirs:.2f}",
            )
        stock.kill()

    async def broadcast(self, crowd: Crowd) -> None:
        deployment, count, times = self.deployment, len(crowd.sockets), []
        for _ in range(3):
            await deployment.drained()
            await deployment.sql("SELECT pg_stat_statements_reset()")
            for server in (deployment.cache, deployment.queue):
                redis_command(server, "CONFIG RESETSTAT")
            times.append(max(await self.delays(crowd, CELEBRITY, count)))
        await deployment.drained()
        cache, queue = (
            redis_command(server, "INFO", "commandstats")
            for server in (deployment.cache, deployment.queue)
        )
        polls = ("info", "config", "client", "auth", "ping")
        commands = sum(
            stat["calls"] for name, stat in cache.items() if not name[8:].startswith(polls)
        )
        report(
            f"A celebrity's post to {count:,} sockets",
            f"{', '.join(f'{each:.2f}' for each in times)} s; "
            f"{await deployment.value(STATEMENTS)} SQL statements, {commands} cache commands, "
            f"{queue['cmdstat_publish']['calls']} publish",
        )

    async def latency(self, crowd: Crowd, posts: int) -> None:
        async def one(number: int) -> list[float]:
            await asyncio.sleep(number / 20)
            return await self.delays(crowd, NEIGHBOUR, NEIGHBOURS_FOLLOWERS)

        delays = itertools.chain(*await asyncio.gather(*map(one, range(posts))))
        report(f"Post to socket, {posts} posts at 20 a second", percentiles(list(delays)))

    async def activity(self, sockets: int, seconds: int = 10) -> None:
        """Each watcher likes the post once, through another process, at up to 500 a second."""
        deployment, crowd = self.deployment, Watchers(self.api.websocket_url, ACTIVITY)
        other = Api(environment_of(deployment.settings), deployment.folder / "likes.log")
        await together(deployment.own(other).start)
        await self.post(NEIGHBOUR)
        crowd.post_id = global_post_id(await deployment.value("SELECT max(id) FROM posts"))
        await crowd.join(range(1, sockets + 1), 50)
        likes, process = min(sockets, 500 * seconds), psutil.Process(self.api.pid)

        async def like(account: int) -> None:
            await asyncio.sleep(started + account / 500 - time.perf_counter())
            await client.send(request(account, BARE_LIKE, id=crowd.post_id))

        async with client_of(other.graphql_url) as client:
            await for_each((request(n + 1, "{ __typename }") for n in range(likes)), client.send)
            await deployment.sql("SELECT pg_stat_statements_reset()")
            started, before = time.perf_counter(), sum(process.cpu_times()[:2])
            await for_each(range(1, likes + 1), like, lanes=32)
        taken, used = time.perf_counter() - started, sum(process.cpu_times()[:2]) - before
        other.kill()
        await crowd.reached(str(likes), sockets)
        report(
            f"{likes:,} likes in {taken:.1f} s, watched by {sockets:,} sockets",
            f"{await deployment.value(COUNT_LOADS)} loads of the counts; "
            f"{sum(map(len, crowd.arrivals.values())) / sockets:.1f} events a socket; "
            f"{used / taken:.0%} of a core",
        )
        await crowd.leave(crowd.sockets)

    async def resume(self, crowd: Crowd, count: int) -> None:
        # The first stays, to tell when the posts have been delivered.
        accounts, pages = range(2, count + 2), []
        await crowd.leave(accounts)
        missed = [await self.post(COLUMNIST) for _ in range(MISSED_POSTS)]
        await crowd.reached(missed[-1], 1)
        await self.ask(1, self.page)
        started = time.perf_counter()
        joining = asyncio.create_task(crowd.join(accounts, count))
        while not joining.done():
            asked = time.perf_counter()
            await self.ask(1, self.page)
            pages.append(time.perf_counter() - asked)
            await asyncio.sleep(0.02)
        await joining
        assert all(len(crowd.arrivals[text]) == count + 1 for text in missed)
        report(
            f"{count:,} clients resume at once, {MISSED_POSTS} posts behind",
            f"all caught up in {time.perf_counter() - started:.1f} s",
        )
        report(f"{len(pages)} pages meanwhile", percentiles(pages))


async def longest_pause(api: Api, pauses: list[float]) -> None:
    """Asks from a process of its own, since this one is busy with its sockets."""
    probe = await asyncio.create_subprocess_exec(
        sys.executable, "-u", "-c", PROBE, str(api.port), stdout=asyncio.subprocess.PIPE
    )
    try:
        async for line in probe.stdout:
            pauses.append(float(line))
    finally:
        probe.kill()
        await probe.wait()


async def resume_on_release(checkout: Path, sockets: int, follows: int) -> None:
    async with (
        stores(POSTGRES_CONFIG) as deployment,
        httpx.AsyncClient(trust_env=False, timeout=60) as http,
    ):
        await deployment.sql("CREATE DATABASE release")
        deployment.use_database(deployment.postgres.url_of("release"))
        deployment.settings |= settings_for(sockets)
        release = Release(checkout, deployment)
        release.run("migrate")
        await load_accounts(deployment, sockets, follows, sockets // 5 + 1)
        deployment.apis.append(release.serve())
        await together(deployment.apis[0].start, release.worker().start)
        crowd = Crowd(
            deployment.apis[0].websocket_url, web_operation("HomeTimelineEvents", checkout)
        )
        await crowd.join(range(1, sockets + 1), 50)
        print("Release 1:")
        await Bench(deployment, http, web_operation("HomeTimeline", checkout)).resume(
            crowd, sockets // 5
        )
        await crowd.leave(crowd.sockets)


def settings_for(sockets: int) -> dict[str, object]:
    return {"rate_limits": "all=100000000/1m", "celebrity_threshold": sockets, "timeline_cap": 800}


def percentiles(seconds: list[float]) -> str:
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    figures = {"p50": cuts[49], "p99": cuts[98], "worst": max(seconds)}
    return ", ".join(f"{name} {figure * 1000:.0f} ms" for name, figure in figures.items())


def report(what: str, figures: str) -> None:
    print(f"{what}: {figures}", flush=True)


async def main(sockets: int, follows: int) -> None:
    few, resuming = max(sockets // 100, NEIGHBOURS_FOLLOWERS), sockets // 5
    async with (
        stores(POSTGRES_CONFIG) as deployment,
        httpx.AsyncClient(trust_env=False, timeout=60) as http,
    ):
        await load_accounts(deployment, sockets, follows, resuming + 1)
        await deployment.start_parts(**settings_for(sockets))
        bench, process = Bench(deployment, http), psutil.Process(deployment.apis[0].pid)
        crowd = Crowd(bench.api.websocket_url, WEB_EVENTS)
        await crowd.join(range(1, few + 1), 50)
        await bench.broadcast(crowd)
        before, started = process.memory_info().rss, time.perf_counter()
        pauses: list[float] = []
        async with in_background(longest_pause(bench.api, pauses)):
            await crowd.join(range(few + 1, sockets + 1), 50)
            rate = (sockets - few) / (time.perf_counter() - started)
            report("Subscribing", f"{rate:.0f} a second")
            await bench.broadcast(crowd)
            held = process.memory_info().rss
            each = (held - before) / (sockets - few) / 1000
            report(
                f"Memory with {sockets:,} sockets",
                f"{each:.0f} KB each; {held / 1e6:.0f} MB in all",
            )
            await bench.latency(crowd, max(sockets // 50, 20))
        report("/healthz meanwhile", percentiles(pauses))
        await bench.resume(crowd, resuming)
        started = time.perf_counter()
        await together(bench.api.stop)
        report(f"SIGTERM with {sockets:,} sockets", f"{time.perf_counter() - started:.1f} s")
        await crowd.leave(crowd.sockets)
        await together(bench.api.start)
        await bench.compare_cpu(sockets // 10)
        await bench.activity(sockets // 2)
        assert not deployment.crashes()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sockets", type=int, default=10_000)
    parser.add_argument("--follows", type=int, default=200, help="for each socket's account")
    parser.add_argument("--release", type=Path, help="a checkout of release 1, to resume on too")
    arguments = parser.parse_args()
    raise_open_file_limit()
    # The clients' own collections would show up as the server's delays.
    gc.disable()
    uvloop.run(main(arguments.sockets, arguments.follows))
    if arguments.release:
        uvloop.run(resume_on_release(arguments.release, arguments.sockets, arguments.follows))
