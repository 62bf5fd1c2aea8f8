"""Ways to send requests: one by one, as fast as wrk can, or at a fixed rate."""

import asyncio
import random
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from itertools import cycle
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple, TypeVar

import aiohttp
import msgspec

from fanline.base.errors import CommandFailed

CONNECTIONS = 16
Item = TypeVar("Item")


class Request(NamedTuple):
    account: int
    """Its id is its token."""
    body: bytes


def request(account: int, query: str, **variables: object) -> Request:
    return Request(account, msgspec.json.encode({"query": query, "variables": variables}))


class Client:
    def __init__(self, http: aiohttp.ClientSession, url: str) -> None:
        self._http = http
        self._url = url

    async def send(self, request: Request) -> bytes:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {request.account}"}
        async with self._http.post(self._url, data=request.body, headers=headers) as response:
            body = await response.read()
        if response.status != 200 or b'"errors":' in body:
            raise CommandFailed(f"{self._url} answered {response.status}: {body[:500]!r}")
        return body

    async def data(self, request: Request) -> Any:
        return msgspec.json.decode(await self.send(request))["data"]

    async def at_fixed_rate(
        self, requests: Iterable[Request], per_second: float, seconds: float
    ) -> list[float]:
        """Each request's seconds, counted from when it was due, however late the earlier ones are.

        Arrivals are Poisson, as those of independent people are.
        """
        latencies: list[float] = []

        async def send_timed(request: Request, due: float) -> None:
            await self.send(request)
            latencies.append(time.perf_counter() - due)

        chance, due = random.Random(1), time.perf_counter()
        end = due + seconds
        async with asyncio.TaskGroup() as sending:
            for each in cycle(requests):
                while (early := due - time.perf_counter()) > 0:  # noqa: ASYNC110
                    await asyncio.sleep(max(early, 0.001))
                sending.create_task(send_timed(each, due))
                if (due := due + chance.expovariate(per_second)) > end:
                    break
        return latencies


@asynccontextmanager
async def client_of(url: str, forwarded_for: str = "") -> AsyncIterator[Client]:
    headers = {"X-Forwarded-For": forwarded_for} if forwarded_for else {}
    # A limit on connections would hold requests back, as a slow server would like.
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), headers=headers
    ) as http:
        yield Client(http, url)


async def for_each(
    items: Iterable[Item], action: Callable[[Item], Awaitable[object]], lanes: int = 8
) -> None:
    """A few at a time."""
    remaining = iter(items)

    async def lane() -> None:
        for item in remaining:
            await action(item)

    await asyncio.gather(*(lane() for _ in range(lanes)))


async def timed(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def wrk(url: str, requests: Sequence[Request], seconds: int) -> tuple[int, float]:
    """How many requests were answered, and in how many seconds. Any failure ends the benchmark."""
    with NamedTemporaryFile() as file:
        file.writelines(b"%d\t%b\n" % each for each in requests)
        file.flush()
        process = await asyncio.create_subprocess_exec(
            *("wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "--timeout", "30"),
            *("-s", Path(__file__).with_name("requests.lua"), url, "--", file.name),
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await process.communicate()
    answered, microseconds, failed = map(int, output.splitlines()[-1].split())
    if failed:
        raise CommandFailed(f"{failed} of {answered} requests to {url} failed.")
    return answered, microseconds / 1e6


def percentiles(seconds: Sequence[float]) -> dict[str, float]:
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return {"p50_ms": cuts[49] * 1000, "p99_ms": cuts[98] * 1000, "samples": len(seconds)}
