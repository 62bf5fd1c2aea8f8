"""Statements on asyncpg itself, and telling an outage from a bug.

SQLAlchemy only compiles them: its connection would cost more than most of them do.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache, partial
from typing import Any

import asyncpg
import msgspec
from asyncpg.exceptions import TargetServerAttributeNotMatched
from sqlalchemy import TextClause, text
from sqlalchemy.dialects.postgresql.asyncpg import dialect

from fanline.base.errors import ServiceUnavailable
from fanline.settings import Settings
from fanline.stores.postgres.urls import parse_database_url

# A process that froze or lost its network would keep its row locks for hours. A working one can
# spend a time-out or two waiting for something else in the middle of a transaction.
_IDLE_TIMEOUTS = 3
# SQLSTATE classes: connection exception, insufficient resources, operator intervention.
OUTAGE_CLASSES = ("08", "53", "57")
READ_ONLY_TRANSACTION = "25006"
CONNECT_ERRORS = (
    OSError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    TargetServerAttributeNotMatched,
)
# For a statement that was cut short to be cancelled. After that, its connection is closed.
_RELEASE_SECONDS = 1
_DIALECT = dialect()  # type: ignore[no-untyped-call]


class DatabaseUnavailable(ServiceUnavailable):
    def __init__(self) -> None:
        super().__init__("The database is not answering. Try again shortly.")


class Row(asyncpg.Record):
    def __getattr__(self, column: str) -> Any:
        try:
            return self[column]
        except KeyError:
            raise AttributeError(column) from None


@lru_cache(maxsize=1000)
def _compile(sql: str) -> tuple[str, Sequence[str]]:
    compiled = text(sql).compile(dialect=_DIALECT)
    return compiled.string, compiled.positiontup or ()


class Connection:
    def __init__(self, driver: Any) -> None:
        self.driver = driver

    async def rows(self, statement: TextClause, **parameters: object) -> list[Any]:
        rows: list[Any] = await self.driver.fetch(*_bind(statement, parameters), record_class=Row)
        return rows

    async def run(self, statement: TextClause, **parameters: object) -> int:
        """Returns how many rows it changed or selected."""
        count = (await self.driver.execute(*_bind(statement, parameters))).rpartition(" ")[2]
        return int(count) if count.isdecimal() else 0

    async def first(self, statement: TextClause, **parameters: object) -> Any:
        """The first row, or None."""
        rows = await self.rows(statement, **parameters)
        return rows[0] if rows else None

    async def value(self, statement: TextClause, **parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = await self.rows(statement, **parameters)
        return rows[0][0] if rows else None

    async def values(self, statement: TextClause, **parameters: object) -> list[Any]:
        """The first column."""
        return [row[0] for row in await self.rows(statement, **parameters)]


def _bind(statement: TextClause, parameters: Mapping[str, object]) -> tuple[object, ...]:
    sql, names = _compile(statement.text)
    return sql, *map(parameters.__getitem__, names)


async def open_driver(
    url: str, settings: Settings, *, patient: bool = False, **options: Any
) -> Any:
    """A `patient` connection's statements have no time limit."""
    target = parse_database_url(url)
    options["timeout"] = target.connect_seconds
    options["command_timeout"] = None if patient else settings.database_timeout_seconds
    if settings.database_pgbouncer:
        options["statement_cache_size"] = 0
    else:
        # JIT takes longer to compile a timeline query than the query takes to run.
        options["server_settings"] = {"jit": "off", "application_name": "fanline"}
        options |= {"statement_cache_size": 250, "max_cached_statement_lifetime": 0}
        if not patient:
            limit = f"{_IDLE_TIMEOUTS * settings.database_timeout_seconds * 1000:.0f}"
            options["server_settings"]["idle_in_transaction_session_timeout"] = limit
            # A plan that was made while a table was empty is kept until the next ANALYZE.
            options["server_settings"]["enable_seqscan"] = "off"
    # asyncpg has one time limit for all hosts, so a silent first one would hide the second.
    for dsn in target.dsns[:-1]:
        with suppress(OSError, asyncpg.CannotConnectNowError, TargetServerAttributeNotMatched):
            return await asyncpg.connect(dsn, **options)
    return await asyncpg.connect(target.dsns[-1], **options)


class Pool:
    """Connections that are opened when first needed, and lent in order of asking.

    asyncpg's own pool spends a task on each return, and a statement on resetting the session.
    """

    def __init__(self, url: str, settings: Settings, size: int) -> None:
        parse_database_url(url)
        self._open = partial(open_driver, url, settings)
        self._timeout_seconds = settings.database_timeout_seconds
        self._turns = asyncio.Semaphore(size)
        self._idle: list[Any] = []
        self.lent = 0

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        await take_turn(self._turns, self._timeout_seconds)
        self.lent += 1
        try:
            driver = await self._take()
            try:
                yield Connection(driver)
            except BaseException as error:
                is_outage = _is_outage(error, driver)
                if getattr(error, "sqlstate", None) == READ_ONLY_TRANSACTION:
                    # The primary was demoted; new connections will find its successor.
                    await self.close()
                if is_outage or not isinstance(error, Exception):
                    await _discard(driver)
                elif driver.is_in_transaction():
                    await _roll_back(driver)
                if is_outage:
                    raise DatabaseUnavailable from error
                raise
            finally:
                self._idle.append(driver)
        finally:
            self.lent -= 1
            self._turns.release()

    async def _take(self) -> Any:
        while self._idle:
            # After a restart this replaces dead connections without the round trip of a ping.
            if not (driver := self._idle.pop()).is_closed():
                return driver
        try:
            driver = await self._open()
            await driver.set_type_codec(
                "jsonb", schema="pg_catalog", encoder=str, decoder=msgspec.json.decode
            )
        except CONNECT_ERRORS as error:
            raise DatabaseUnavailable from error
        return driver

    async def close(self) -> None:
        """Those that are idle. The pool can still be used."""
        while self._idle:
            await _discard(self._idle.pop())


async def take_turn(turns: asyncio.Semaphore, seconds: float) -> None:
    if not turns.locked():
        await turns.acquire()
        return
    try:
        async with asyncio.timeout(seconds):
            await turns.acquire()
    except TimeoutError:
        raise DatabaseUnavailable from None


def _is_outage(error: BaseException, driver: Any) -> bool:
    if isinstance(error, asyncpg.PostgresError):
        state = error.sqlstate or ""
        return state.startswith((*OUTAGE_CLASSES, READ_ONLY_TRANSACTION)) or driver.is_closed()
    if isinstance(error, asyncpg.InterfaceError | RuntimeError):
        return bool(driver.is_closed())
    # asyncpg raises the last for a statement that meets the server's farewell.
    return isinstance(error, TimeoutError | ConnectionError | asyncpg.InternalClientError)


async def _roll_back(driver: Any) -> None:
    try:
        await driver.execute("ROLLBACK")
    except BaseException as error:
        driver.terminate()
        if not isinstance(error, Exception):
            raise


async def _discard(driver: Any) -> None:
    try:
        with suppress(Exception):
            async with asyncio.timeout(_RELEASE_SECONDS):
                await driver.close()
    finally:
        driver.terminate()
