"""What the stores say: whether each answers, and how much work waits in the outbox."""

import asyncio
from collections.abc import Awaitable
from typing import NamedTuple

from redis import RedisError
from sqlalchemy import text

from fanline.base.errors import ServiceUnavailable
from fanline.model.events import Consumer
from fanline.stores.services import Services

# Under the second that Kubernetes gives a probe: a frozen queue must not make a process unready.
_OPTIONAL_SECONDS = 0.7
# A frozen PostgreSQL would otherwise hold a scrape past Prometheus's ten seconds.
_DATABASE_SECONDS = 3
_UNUSED_KEY = b"fanline:probe"
MAX_COUNTED = 1_000_000
"""Ten times the alert's threshold. Counting further would fail just when the count matters."""

_BACKLOG = text(f"""
    SELECT count(*) FILTER (WHERE parked_at IS NULL), count(parked_at),
           CAST(coalesce(extract(epoch FROM
               clock_timestamp() - min(created_at) FILTER (WHERE parked_at IS NULL)), 0) AS float)
    FROM (SELECT created_at, parked_at FROM outbox
          WHERE consumer = :consumer AND finished_at IS NULL
          ORDER BY due_at LIMIT {MAX_COUNTED}) AS unfinished
""")
_PARKED = text("""
    SELECT id, consumer, date_trunc('second', created_at) AS created_at,
           CAST(event AS text) AS event, last_error FROM outbox
    WHERE finished_at IS NULL AND parked_at IS NOT NULL ORDER BY id LIMIT :limit
""")


class Backlog(NamedTuple):
    waiting: int
    parked: int
    oldest_seconds: float


async def check_stores(services: Services) -> dict[str, bool]:
    """Whether each store that is configured answers."""
    checks = {
        "database": _succeeds(services.state.ensure_fresh(), _DATABASE_SECONDS),
        "cache": _succeeds(services.cache.delete([_UNUSED_KEY]), _OPTIONAL_SECONDS),
        "queue": _succeeds(services.queue.redis.ping(), _OPTIONAL_SECONDS),
    }
    if services.search.is_on:
        checks["search"] = _succeeds(services.search.is_answering(), _OPTIONAL_SECONDS)
    return dict(zip(checks, await asyncio.gather(*checks.values()), strict=True))


async def read_backlogs(services: Services) -> dict[Consumer, Backlog]:
    return {
        consumer: Backlog(*(await services.database.rows(_BACKLOG, consumer=consumer.value))[0])
        for consumer in Consumer
    }


async def read_parked(services: Services, limit: int) -> list[dict[str, object]]:
    """Oldest first."""
    return [row._asdict() for row in await services.database.rows(_PARKED, limit=limit)]


async def _succeeds(check: Awaitable[object], seconds: float) -> bool:
    try:
        return await asyncio.wait_for(check, seconds) is not False
    except (ServiceUnavailable, RedisError, OSError):
        return False
