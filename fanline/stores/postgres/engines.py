"""SQLAlchemy's connections, for migrations, imports and other long work."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from sqlalchemy import NullPool, exc
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from fanline.settings import Settings
from fanline.stores.postgres.pools import (
    CONNECT_ERRORS,
    OUTAGE_CLASSES,
    READ_ONLY_TRANSACTION,
    Connection,
    DatabaseUnavailable,
    open_driver,
)


@asynccontextmanager
async def patient_connection(settings: Settings) -> AsyncIterator[AsyncConnection]:
    options: dict[str, object] = {
        "async_creator_fn": partial(open_driver, settings.database_url, settings, patient=True)
    }
    if settings.database_pgbouncer:
        options["prepared_statement_cache_size"] = 0
    engine = create_async_engine(
        "postgresql+asyncpg://",
        connect_args=options,
        isolation_level="READ COMMITTED",
        poolclass=NullPool,
        hide_parameters=True,
    )
    try:
        connection = await engine.connect()
    except (*CONNECT_ERRORS, exc.SQLAlchemyError) as error:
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
        if error.connection_invalidated or state.startswith(
            (*OUTAGE_CLASSES, READ_ONLY_TRANSACTION)
        ):
            raise DatabaseUnavailable from error
        raise


async def plain(connection: AsyncConnection) -> Connection:
    """The same connection. Its transaction must have run a statement, or it has yet to begin."""
    return Connection((await connection.get_raw_connection()).driver_connection)
