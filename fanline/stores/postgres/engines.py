"""Connection pools, and telling an outage from a bug."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import asyncpg
from asyncpg.exceptions import TargetServerAttributeNotMatched
from sqlalchemy import event, exc
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from fanline.base.errors import ServiceUnavailable
from fanline.settings import Settings
from fanline.stores.postgres.urls import parse_database_url

# A process that froze or lost its network would keep its row locks for hours. A working one can
# spend a time-out or two waiting for something else in the middle of a transaction.
_IDLE_TIMEOUTS = 3
# SQLSTATE classes: connection exception, insufficient resources, operator intervention.
_OUTAGE_CLASSES = ("08", "53", "57")
_READ_ONLY_TRANSACTION = "25006"
_CONNECT_ERRORS = (
    OSError,
    exc.SQLAlchemyError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    TargetServerAttributeNotMatched,
)


class DatabaseUnavailable(ServiceUnavailable):
    def __init__(self) -> None:
        super().__init__("The database is not answering. Try again shortly.")


def make_engine(
    url: str, settings: Settings, *, size: int, autocommit: bool, patient: bool = False
) -> AsyncEngine:
    """A `patient` engine's statements have no time limit."""
    target = parse_database_url(url)
    options: dict[str, Any] = {
        "async_creator_fn": partial(_connect_to_any, target.dsns),
        "timeout": target.connect_seconds,
        "command_timeout": None if patient else settings.database_timeout_seconds,
    }
    if settings.database_pgbouncer:
        options |= {"statement_cache_size": 0, "prepared_statement_cache_size": 0}
    else:
        # JIT takes longer to compile a timeline query than the query takes to run.
        options["server_settings"] = {"jit": "off", "application_name": "fanline"}
        if not patient:
            limit = f"{_IDLE_TIMEOUTS * settings.database_timeout_seconds * 1000:.0f}"
            options["server_settings"]["idle_in_transaction_session_timeout"] = limit
    engine = create_async_engine(
        "postgresql+asyncpg://",
        connect_args=options,
        isolation_level="AUTOCOMMIT" if autocommit else "READ COMMITTED",
        pool_size=size,
        max_overflow=0,
        pool_timeout=settings.database_timeout_seconds,
        pool_use_lifo=True,
        hide_parameters=True,
    )
    event.listen(engine.sync_engine, "checkout", _refuse_closed)
    return engine


async def _connect_to_any(dsns: Sequence[str], **options: Any) -> object:
    """asyncpg has one time limit for all hosts, so a silent first one would hide the second."""
    for dsn in dsns[:-1]:
        with suppress(OSError, asyncpg.CannotConnectNowError, TargetServerAttributeNotMatched):
            return await asyncpg.connect(dsn, **options)
    return await asyncpg.connect(dsns[-1], **options)


def _refuse_closed(connection: Any, *_: object) -> None:
    # After a restart this replaces dead connections without the round trip of a ping.
    if connection.driver_connection.is_closed():
        raise exc.DisconnectionError


@asynccontextmanager
async def connect(engine: AsyncEngine) -> AsyncIterator[AsyncConnection]:
    try:
        connection = await engine.connect()
    except _CONNECT_ERRORS as error:
        raise DatabaseUnavailable from error
    try:
        try:
            yield connection
        finally:
            await connection.close()
    except (TimeoutError, ConnectionError) as error:
        raise DatabaseUnavailable from error
    except exc.DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None) or ""
        if state == _READ_ONLY_TRANSACTION:
            # The primary was demoted; new connections will find its successor.
            await engine.dispose()
        elif not (error.connection_invalidated or state.startswith(_OUTAGE_CLASSES)):
            raise
        raise DatabaseUnavailable from error
