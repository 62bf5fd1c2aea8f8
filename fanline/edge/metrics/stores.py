"""What the stores say: whether each answers, and how much work waits in the event log."""

import asyncio
from collections.abc import Awaitable

from redis import RedisError

from fanline.base.errors import ServiceUnavailable
from fanline.edge.consumers import consumers
from fanline.stores.batches import Backlog, read_backlog
from fanline.stores.services import Services

# Under the second that Kubernetes gives a probe: a frozen queue must not make a process unready.
_OPTIONAL_SECONDS = 0.7
# A frozen PostgreSQL would otherwise hold a scrape past Prometheus's ten seconds.
_DATABASE_SECONDS = 3
_UNUSED_KEY = b"fanline:probe"


async def check_stores(services: Services) -> dict[str, bool]:
    """Whether each store that is configured answers."""
    checks = {
        "database": _succeeds(services.state.ensure_fresh(), _DATABASE_SECONDS),
        "cache": _succeeds(services.cache.delete([_UNUSED_KEY], outdate=()), _OPTIONAL_SECONDS),
        "queue": _succeeds(services.queue.redis.ping(), _OPTIONAL_SECONDS),
    }
    if services.search.is_on:
        checks["search"] = _succeeds(services.search.is_answering(), _OPTIONAL_SECONDS)
    return dict(zip(checks, await asyncio.gather(*checks.values()), strict=True))


async def read_backlogs(services: Services) -> dict[str, Backlog]:
    """Consumers whose names agree before a dot count as one."""
    backlogs: dict[str, Backlog] = {}
    for consumer in consumers(services.settings):
        own = await read_backlog(services.database, consumer.name, consumer.kind_names)
        name = consumer.name.partition(".")[0]
        waiting, parked, oldest_seconds = backlogs.get(name, (0, 0, 0.0))
        backlogs[name] = Backlog(
            waiting + own.waiting, parked + own.parked, max(oldest_seconds, own.oldest_seconds)
        )
    return backlogs


async def _succeeds(check: Awaitable[object], seconds: float) -> bool:
    try:
        return await asyncio.wait_for(check, seconds) is not False
    except (ServiceUnavailable, RedisError, OSError):
        return False
