"""A process's connections, opened once and handed to whatever needs them."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from fanline.cache.client import Cache
from fanline.errors import CommandFailed
from fanline.limits.rates import RateLimiter
from fanline.outbox.queue import Queue
from fanline.search.client import SearchClient
from fanline.settings import Settings
from fanline.storage.database import Database
from fanline.storage.engines import DatabaseUnavailable
from fanline.storage.pulse import Pulse
from fanline.storage.revisions import require_current_schema
from fanline.tasks import in_background


@dataclass(frozen=True, eq=False)
class Services:
    settings: Settings
    database: Database
    pulse: Pulse
    cache: Cache
    queue: Queue
    limiter: RateLimiter
    search: SearchClient


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    database = Database(settings)
    try:
        try:
            async with database.read():
                pass
        except DatabaseUnavailable as error:
            cause = str(error.__cause__).splitlines() or ["no answer in time"]
            raise CommandFailed(f"Cannot connect to FANLINE_DATABASE_URL: {cause[0]}") from None
        yield database
    finally:
        await database.close()


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    """Needs PostgreSQL, migrated. Either Redis may be away for now."""
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(open_database(settings))
        await require_current_schema(database)
        pulse = Pulse(settings)
        stack.push_async_callback(pulse.close)
        await pulse.refresh()
        cache = Cache(settings, pulse)
        stack.push_async_callback(cache.close)
        queue = Queue(settings, pulse)
        stack.push_async_callback(queue.close)
        search = SearchClient(settings)
        stack.push_async_callback(search.close)
        await stack.enter_async_context(in_background(pulse.keep_polling(), cache.keep_checking()))
        limiter = RateLimiter(settings, queue.redis)
        yield Services(settings, database, pulse, cache, queue, limiter, search)
