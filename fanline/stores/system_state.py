"""What every read needs from PostgreSQL, polled so that no read has to ask."""

import asyncio
import time

import structlog
from sqlalchemy import text

from fanline.base.errors import ServiceUnavailable
from fanline.settings import Settings
from fanline.stores.event_log import DELIVERED
from fanline.stores.postgres.pools import Connection, DatabaseUnavailable, Pool

log = structlog.get_logger()

FORMAT_VERSION = 2
"""This release's. The schema names the oldest that may run on it."""
POLL_SECONDS = 0.5
MAX_AGE_SECONDS = 2
"""No read goes by a generation or epoch that was replaced longer ago than this."""

# Covers the drift between this machine's clock and the database's since the last poll.
_DRIFT_MICROSECONDS = 1000
_NOW = "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint)"
_POLL = text(f"SELECT *, {DELIVERED} AS delivered, {_NOW} AS now FROM deployment_state")
_NEW_GENERATION = text(f"""
    UPDATE deployment_state SET generation = uuid_hash_extended(gen_random_uuid(), 0) | 1,
                                cache_epoch = greatest(cache_epoch + 1, {_NOW})
""")
_MEET_CACHE_NODE = text(f"""
    WITH stranger AS (INSERT INTO cache_nodes VALUES (:identity) ON CONFLICT DO NOTHING RETURNING 1)
    UPDATE deployment_state SET cache_epoch = greatest(cache_epoch + 1, {_NOW})
    WHERE EXISTS (SELECT FROM stranger)
""")


class ProcessTooOld(ServiceUnavailable):
    def __init__(self) -> None:
        super().__init__("This Fanline is too old for the database's schema. Upgrade it.")


async def start_generation(connection: Connection) -> None:
    """Outdates everything cached and every live cursor, within MAX_AGE_SECONDS of the commit."""
    await connection.run(_NEW_GENERATION)


class SystemState:
    def __init__(self, settings: Settings) -> None:
        self._pool = Pool(settings.database_url, settings, 1)
        self._polling = asyncio.Lock()
        self._asked_at = self._answered_at = self._failed_at = float("-inf")
        self._database_time = 0
        self._cache_nodes: set[str] = set()
        self._polled_position = 0
        self.position = 0
        """Every event up to this one is in the cached feeds. It may lag, but is never ahead."""
        self.generation = 0
        self.cache_epoch = 0

    def time_microseconds(self) -> int:
        """A time that the database's clock has already passed."""
        elapsed = time.monotonic() - self._answered_at
        return self._database_time + int(elapsed * 1e6) - _DRIFT_MICROSECONDS

    def advance(self, position: int) -> None:
        """For whoever has heard of a position sooner than the next poll."""
        self.position = max(self.position, position)

    async def ensure_fresh(self) -> None:
        if time.monotonic() - self._asked_at > MAX_AGE_SECONDS:
            await self.refresh()

    async def refresh(self) -> None:
        wanted_at = time.monotonic()
        async with self._polling:
            # Those who queued behind a poll share its outcome.
            if self._asked_at >= wanted_at:
                return
            if self._failed_at >= wanted_at:
                raise DatabaseUnavailable
            asked_at = time.monotonic()
            try:
                async with self._pool.connection() as connection:
                    row = await connection.first(_POLL)
            except DatabaseUnavailable:
                self._failed_at = time.monotonic()
                raise
            if row.oldest_release > FORMAT_VERSION:
                raise ProcessTooOld
            # A restore or a failover can take the log back.
            is_rewound = row.delivered < self._polled_position
            self.position = row.delivered if is_rewound else max(self.position, row.delivered)
            self._polled_position, self._database_time = row.delivered, row.now
            self.generation, self.cache_epoch = row.generation, row.cache_epoch
            self._asked_at, self._answered_at = asked_at, time.monotonic()

    async def meet_cache_node(self, identity: str) -> None:
        """A Redis that no process has met may hold old data, so meeting it starts a new epoch."""
        if identity not in self._cache_nodes:
            async with self._pool.connection() as connection:
                await connection.run(_MEET_CACHE_NODE, identity=identity)
            await self.refresh()
            self._cache_nodes.add(identity)

    async def keep_polling(self) -> None:
        is_away = False
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await self.refresh()
            except ProcessTooOld as error:
                if not is_away:
                    log.error("this process has to be replaced", cause=str(error))
                is_away = True
            except DatabaseUnavailable as outage:
                # Readers report it when the last answer has grown too old.
                if not is_away:
                    log.error("the database is away", cause=repr(outage.__cause__))
                is_away = True
            else:
                if is_away:
                    log.info("the database is back")
                is_away = False

    async def close(self) -> None:
        await self._pool.close()
