"""Each process leaves its metrics in the queue's Redis, so that any one can answer for all.

A scrape through a load balancer then gives the same series whichever process it reaches, and
workers need no port. Series stay apart by process: a sum would fall whenever one of them ended.
"""

import asyncio
import os
import socket
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Literal

import msgspec
from prometheus_client import REGISTRY
from redis import RedisError

from fanline.base.tasks import in_background
from fanline.stores.services import Services

Role = Literal["api", "worker"]
Labels = tuple[tuple[str, str], ...]
Series = tuple[str, Labels]

RECENT_SECONDS = 300
"""What `fanline status` looks back over; the alert rules use the same window."""
KEY = "fanline:1:processes"
# A process that is only busy should not drop out of the graphs.
_GRACE_SECONDS = 10


class Family(msgspec.Struct, array_like=True):
    name: str
    type: str
    description: str
    samples: dict[Series, float]


class Report(msgspec.Struct):
    process: str
    role: str
    valid_until_microseconds: int
    families: list[Family]
    recent: dict[Series, float] = {}
    """How far each counter and bucket has moved in the last RECENT_SECONDS."""

    def total(self, gauge: str) -> float:
        return sum(sum(each.samples.values()) for each in self.families if each.name == gauge)


_decode = msgspec.msgpack.Decoder(Report).decode


def own_report(services: Services, role: Role) -> Report:
    families = [
        Family(
            metric.name,
            metric.type,
            metric.documentation,
            {
                (sample.name, tuple(sample.labels.items())): sample.value
                for sample in metric.samples
                if not sample.name.endswith("_created")
            },
        )
        for metric in REGISTRY.collect()
        if not metric.name.startswith("python_")
    ]
    life_seconds = services.settings.metrics_report_seconds + _GRACE_SECONDS
    valid_until = services.state.time_microseconds() + int(life_seconds * 1e6)
    return Report(_process_name(), role, valid_until, families)


async def read_reports(services: Services) -> list[Report]:
    """Those of the running processes, or none while the queue is away."""
    redis, now = services.queue.redis, services.state.time_microseconds()
    try:
        reports = list(map(_decode, await redis.execute_command("HVALS", KEY)))
        if dead := [each.process for each in reports if each.valid_until_microseconds < now]:
            await redis.execute_command("HDEL", KEY, *dead)
    except (RedisError, OSError):
        return []
    return [report for report in reports if report.valid_until_microseconds >= now]


@asynccontextmanager
async def reporting(services: Services, role: Role) -> AsyncIterator[None]:
    try:
        async with in_background(_keep_reporting(services, role)):
            yield
    finally:
        with suppress(RedisError, OSError):
            await services.queue.redis.execute_command("HDEL", KEY, _process_name())


async def _keep_reporting(services: Services, role: Role) -> None:
    # Clears away what killed processes left, even if nothing else ever reads it.
    await read_reports(services)
    history: deque[tuple[float, dict[Series, float]]] = deque([(time.monotonic(), {})])
    while True:
        report, now = own_report(services, role), time.monotonic()
        totals = {
            series: value
            for family in report.families
            if family.type != "gauge"
            for series, value in family.samples.items()
            if value
        }
        history.append((now, totals))
        while history[0][0] < now - RECENT_SECONDS:
            history.popleft()
        earlier = history[0][1]
        report.recent = {series: value - earlier.get(series, 0) for series, value in totals.items()}
        with suppress(RedisError, OSError):
            encoded = msgspec.msgpack.encode(report)
            await services.queue.redis.execute_command("HSET", KEY, report.process, encoded)
        await asyncio.sleep(services.settings.metrics_report_seconds)


def _process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"
