"""The ways to talk to PostgreSQL. Each raises DatabaseUnavailable in an outage."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from asyncpg import PostgresError
from sqlalchemy import TextClause
from sqlalchemy.ext.asyncio import AsyncConnection

from fanline.settings import Settings
from fanline.stores.postgres.engines import patient_connection
from fanline.stores.postgres.lock_waits import (
    LOCK_TIMEOUT_MILLISECONDS,
    LockBusy,
    repeatable_attempt,
)
from fanline.stores.postgres.pools import Connection, DatabaseUnavailable, Pool, take_turn
from fanline.stores.postgres.replicas import Replica, caught_up_replica

DEADLOCK = "40P01"
LOCK_NOT_AVAILABLE = "55P03"
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_BEGIN_TO_GIVE_WAY = f"{_BEGIN}; SET LOCAL lock_timeout = {LOCK_TIMEOUT_MILLISECONDS}"


def advisory_key(name: str) -> str:
    """An advisory lock's arguments, in SQL. Deployments in other schemas have their own locks."""
    return f"hashtext('fanline {name}'), hashtext(current_schema())"


def among(parameter: str) -> str:
    """`ANY` of some ids. Their number is hidden from the planner, which then keeps one plan."""
    return f"ANY(CAST((SELECT CAST(:{parameter} AS bigint[])) AS bigint[]))"


def row_at(table: str, **key: str) -> str:
    """A subquery for the row with this key, whose columns are in the order of a unique index.

    Given plain equality, the planner may walk all of a post's likes, because most posts have few.
    """
    columns, values = ", ".join(key), ", ".join(key.values())
    return f"""(
        SELECT * FROM (
            SELECT * FROM {table} WHERE ({columns}) >= ({values}) ORDER BY {columns} LIMIT 1
        ) AS next WHERE ({columns}) = ({values})
    ) AS found"""


class Database:
    def __init__(self, settings: Settings) -> None:
        url, size = settings.database_url, settings.database_pool_size
        # Two pools, so that a crowd of readers cannot keep a write waiting.
        self.reader = Pool(url, settings, size - size // 2)
        self.writer = Pool(url, settings, size // 2)
        self.replicas = [
            Replica(Pool(each, settings, size)) for each in settings.database_replica_urls
        ]
        self.known_partitions: set[str] = set()
        self._settings = settings
        # These keep one kind of work to its share of a pool.
        self._scans = asyncio.Semaphore(max(1, size // 3))
        self._retries = asyncio.Semaphore(max(1, size // 4))

    def read(self) -> AbstractAsyncContextManager[Connection]:
        """A connection to the primary on which each statement commits by itself."""
        return self.reader.connection()

    @asynccontextmanager
    async def write(self, *, alone: bool = False) -> AsyncIterator[Connection]:
        """One transaction on the primary. Inside `retrying_locks`, it soon gives way to a lock.

        A statement that is `alone` commits by itself, and gives way through GIVE_WAY.
        """
        attempt = repeatable_attempt()
        if is_retry := attempt and attempt.is_retry:
            await take_turn(self._retries, self._settings.database_timeout_seconds)
        try:
            async with self.writer.connection() as connection:
                if not alone:
                    await connection.driver.execute(_BEGIN_TO_GIVE_WAY if attempt else _BEGIN)
                yield connection
                if not alone:
                    await connection.driver.execute("COMMIT")
        except PostgresError as error:
            # Locks are taken in order, but an import writes its rows before it takes any.
            if error.sqlstate not in (DEADLOCK, LOCK_NOT_AVAILABLE):
                raise
            raise LockBusy from error
        finally:
            if is_retry:
                self._retries.release()

    @asynccontextmanager
    async def bulk(self) -> AsyncIterator[AsyncConnection]:
        """One transaction with a connection of its own and no time limit."""
        async with self.patient() as connection, connection.begin():
            yield connection

    def patient(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """A connection of its own with no time limit, on which the caller commits."""
        return patient_connection(self._settings)

    async def rows(self, statement: TextClause, **parameters: object) -> list[Any]:
        """The rows of one statement, run on the primary."""
        async with self.reader.connection() as connection:
            return await connection.rows(statement, **parameters)

    async def run(self, statement: TextClause, **parameters: object) -> int:
        """Runs one statement on the primary, and returns how many rows it changed."""
        async with self.reader.connection() as connection:
            return await connection.run(statement, **parameters)

    async def scan(self, statement: TextClause, **parameters: object) -> list[Any]:
        """The rows of a costly query: from an up-to-date replica, or else a few at a time."""
        if replica := await caught_up_replica(self.reader, self.replicas):
            try:
                async with replica.pool.connection() as connection:
                    return await connection.rows(statement, **parameters)
            except (DatabaseUnavailable, PostgresError):
                # Includes a query that the replica cancelled in order to go on replaying.
                replica.rest()
        await take_turn(self._scans, self._settings.database_timeout_seconds)
        try:
            return await self.rows(statement, **parameters)
        finally:
            self._scans.release()

    async def close(self) -> None:
        for pool in (self.reader, self.writer, *(replica.pool for replica in self.replicas)):
            await pool.close()
