"""Streaming replicas, used only once they have everything that the primary had a moment ago."""

import asyncio
import random
import time
from dataclasses import dataclass

import structlog
from asyncpg import PostgresError
from sqlalchemy import text

from fanline.stores.postgres.pools import DatabaseUnavailable, Pool

log = structlog.get_logger()

# Without synchronous_commit, a commit is acknowledged before it is written to the log.
_PRIMARY_POSITION = text("""
    SELECT CAST(CASE current_setting('synchronous_commit')
        WHEN 'off' THEN pg_current_wal_insert_lsn() ELSE pg_current_wal_lsn() END - '0/0' AS bigint)
""")
_REPLAYED_POSITION = text("SELECT CAST(pg_last_wal_replay_lsn() - '0/0' AS bigint)")
# A healthy replica is a few milliseconds behind; waiting longer costs more than the primary does.
_WAITS_SECONDS = (0, 0.002, 0.005, 0.01)
_ANSWER_SECONDS = 0.5
_REST_SECONDS = 1
_UNSUPPORTED_REST_SECONDS = 60


@dataclass
class Replica:
    pool: Pool
    resting_until: float = 0

    def rest(self, seconds: float = _REST_SECONDS) -> None:
        self.resting_until = time.monotonic() + seconds

    async def reaches(self, position: int) -> bool:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS), self.pool.connection() as connection:
                for wait in _WAITS_SECONDS:
                    await asyncio.sleep(wait)
                    if (await connection.value(_REPLAYED_POSITION) or 0) >= position:
                        return True
        except (DatabaseUnavailable, TimeoutError):
            pass
        self.rest()
        return False


async def caught_up_replica(primary: Pool, replicas: list[Replica]) -> Replica | None:
    """A replica that has every write acknowledged before this call, if there is one."""
    candidates = [replica for replica in replicas if replica.resting_until <= time.monotonic()]
    if not candidates:
        return None
    replica = random.choice(candidates)
    try:
        async with primary.connection() as connection:
            position = await connection.value(_PRIMARY_POSITION)
        return replica if await replica.reaches(position) else None
    except PostgresError as error:
        # Some hosted variants of PostgreSQL have no log positions.
        log.warning("a replica is unused: its lag cannot be read", cause=str(error))
        replica.rest(_UNSUPPORTED_REST_SECONDS)
        return None
