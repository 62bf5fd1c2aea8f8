"""The ways to talk to PostgreSQL. Each raises DatabaseUnavailable in an outage."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any

from sqlalchemy import Executable, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from fanline.settings import Settings
from fanline.stores.postgres.engines import DatabaseUnavailable, connect, make_engine
from fanline.stores.postgres.lock_waits import (
    LOCK_TIMEOUT_MILLISECONDS,
    LockBusy,
    repeatable_attempt,
)
from fanline.stores.postgres.replicas import Replica, caught_up_replica

DEADLOCK = "40P01"
LOCK_NOT_AVAILABLE = "55P03"
_GIVE_WAY = text(f"SET LOCAL lock_timeout = {LOCK_TIMEOUT_MILLISECONDS}")


def advisory_key(name: str) -> str:
    """An advisory lock's arguments, in SQL. Deployments in other schemas have their own locks."""
    return f"hashtext('fanline {name}'), hashtext(current_schema())"


class Database:
    def __init__(self, settings: Settings) -> None:
        url, size = settings.database_url, settings.database_pool_size
        # Two pools, so that a crowd of readers cannot keep a write waiting.
        self.reader = make_engine(url, settings, size=size - size // 2, autocommit=True)
        self.writer = make_engine(url, settings, size=size // 2, autocommit=False)
        self.replicas = [
            Replica(make_engine(replica_url, settings, size=size, autocommit=True))
            for replica_url in settings.database_replica_urls
        ]
        self.known_partitions: set[str] = set()
        self._settings = settings
        self._scans = asyncio.Semaphore(max(1, size // 3))
        self._retries = asyncio.Semaphore(max(1, size // 4))

    def read(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """A connection to the primary on which each statement commits by itself."""
        return connect(self.reader)

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        """One transaction on the primary. Inside `retrying_locks`, it soon gives way to a lock."""
        attempt = repeatable_attempt()
        turn = self._turn(self._retries) if attempt and attempt.is_retry else nullcontext()
        try:
            async with turn, connect(self.writer) as connection, connection.begin():
                if attempt:
                    await connection.execute(_GIVE_WAY)
                yield connection
        except DBAPIError as error:
            # Locks are taken in order, but an import writes its rows before it takes any.
            if getattr(error.orig, "sqlstate", None) not in (DEADLOCK, LOCK_NOT_AVAILABLE):
                raise
            raise LockBusy from error
        if attempt:
            attempt.has_committed = True

    @asynccontextmanager
    async def bulk(self) -> AsyncIterator[AsyncConnection]:
        """One transaction with a connection of its own and no time limit."""
        async with self.patient() as connection, connection.begin():
            yield connection

    @asynccontextmanager
    async def patient(self) -> AsyncIterator[AsyncConnection]:
        """A connection of its own with no time limit, on which the caller commits."""
        url = self._settings.database_url
        engine = make_engine(url, self._settings, size=1, autocommit=False, patient=True)
        try:
            async with connect(engine) as connection:
                yield connection
        finally:
            await engine.dispose()

    async def rows(self, statement: Executable, **parameters: object) -> Sequence[Any]:
        """The rows of one statement, run on the primary."""
        async with connect(self.reader) as connection:
            return (await connection.execute(statement, parameters)).all()

    async def run(self, statement: Executable, **parameters: object) -> int:
        """Runs one statement on the primary, and returns how many rows it changed."""
        async with connect(self.reader) as connection:
            return (await connection.execute(statement, parameters)).rowcount

    async def scan(self, statement: Executable, **parameters: object) -> Sequence[Any]:
        """The rows of a costly query: from an up-to-date replica, or else a few at a time."""
        if replica := await caught_up_replica(self.reader, self.replicas):
            try:
                async with connect(replica.engine) as connection:
                    return (await connection.execute(statement, parameters)).all()
            except (DatabaseUnavailable, DBAPIError):
                # Includes a query that the replica cancelled in order to go on replaying.
                replica.rest()
        async with self._turn(self._scans):
            return await self.rows(statement, **parameters)

    @asynccontextmanager
    async def _turn(self, share: asyncio.Semaphore) -> AsyncIterator[None]:
        """Keeps one kind of work to its share of a pool."""
        try:
            async with asyncio.timeout(self._settings.database_timeout_seconds):
                await share.acquire()
        except TimeoutError:
            raise DatabaseUnavailable from None
        try:
            yield
        finally:
            share.release()

    async def close(self) -> None:
        for engine in (self.reader, self.writer, *(replica.engine for replica in self.replicas)):
            await engine.dispose()
