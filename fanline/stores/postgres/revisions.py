"""Bringing the database's schema up to date, and checking that it is."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.resources import files
from itertools import count
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, event, text
from sqlalchemy.exc import DBAPIError

from fanline.base.errors import CommandFailed
from fanline.stores.postgres.database import DEADLOCK, Database, advisory_key

Report = Callable[[str], object]

VERSION_TABLE = "fanline_version"
"""Alembic's default name is left to whatever other application shares the database."""

_LOCK_NOT_AVAILABLE = "55P03"
_TRY_LOCK = text(f"SELECT pg_try_advisory_xact_lock({advisory_key('migrations')})")
_STAY_OPEN = text("SET LOCAL idle_in_transaction_session_timeout = 0")
# Requests queue behind a revision that waits for a table, so it soon gives way. It waits just
# longer than the second after which PostgreSQL cancels an autovacuum that is in the way.
_GIVE_WAY = "SET LOCAL lock_timeout = '1200ms'"
_LONGEST_PAUSE_SECONDS = 15
# Release 1 used the default name. The table is its own if its other tables stand beside it.
_IS_RELEASE_1 = text("""
    SELECT count(*) = 3 FROM pg_tables WHERE schemaname = current_schema()
    AND tablename IN ('alembic_version', 'post_index', 'system_state')
""")
_RELEASE_1_REVISION = text("""
    SELECT max(version_num) FROM alembic_version WHERE version_num IN ('0001', '0002', '0003')
""")
_MARK_RELEASE_1_TABLE = text("COMMENT ON TABLE alembic_version IS 'Fanline release 1'")


def _config() -> Config:
    config = Config()
    folder = str(files("fanline.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def _known_revisions() -> list[str]:
    """Oldest first."""
    scripts = ScriptDirectory.from_config(_config()).walk_revisions()
    return [script.revision for script in scripts][::-1]


def _options(connection: Connection) -> dict[str, Any]:
    # Named in full, since another deployment's table may lie further along the search path.
    schema = connection.scalar(text("SELECT current_schema()"))
    if schema is None:
        raise CommandFailed("No schema on the database's search_path exists. Create it first.")
    return {"version_table": VERSION_TABLE, "version_table_schema": schema}


def _config_on(connection: Connection) -> Config:
    config = _config()
    config.attributes["options"] = _options(connection) | {"connection": connection}
    return config


def _own_revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection, opts=_options(connection)).get_current_revision()


def _release_1_revision(connection: Connection) -> str | None:
    return connection.scalar(_RELEASE_1_REVISION) if connection.scalar(_IS_RELEASE_1) else None


def _current_revision(connection: Connection) -> str | None:
    return _own_revision(connection) or _release_1_revision(connection)


def _adopt_release_1(connection: Connection) -> None:
    """Its processes need its table in order to start, until the revision that stops them."""
    if not _own_revision(connection) and (revision := _release_1_revision(connection)):
        connection.execute(_MARK_RELEASE_1_TABLE)
        command.stamp(_config_on(connection), revision)


def _apply(connection: Connection, revision: str, report: Report) -> float:
    """Returns how long the revision wants waited after its commit."""
    config = _config_on(connection)
    config.attributes["report"] = report
    connection.commit()
    event.listen(connection, "begin", lambda begun: begun.exec_driver_sql(_GIVE_WAY))
    command.upgrade(config, revision)
    return float(config.attributes.get("wait_seconds", 0))


async def _apply_when_free(database: Database, revision: str, report: Report) -> None:
    for tries in count(1):
        try:
            async with database.patient() as connection:
                wait_seconds = await connection.run_sync(_apply, revision, report)
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) not in (_LOCK_NOT_AVAILABLE, DEADLOCK):
                raise
            report(f"Revision {revision} waits for a long transaction, such as an import, to end")
            await asyncio.sleep(min(tries, _LONGEST_PAUSE_SECONDS))
        else:
            await asyncio.sleep(wait_seconds)
            return


@asynccontextmanager
async def _turn(database: Database, report: Report) -> AsyncIterator[None]:
    """Holds the lock in an idle transaction of its own, which works behind PgBouncer too.

    An index built concurrently waits for every older snapshot, so none may be held here: the lock
    is polled and not waited for, and a second statement closes the portal of the first.
    """
    for tries in count():
        async with database.bulk() as connection:
            if await connection.scalar(_TRY_LOCK):
                await connection.execute(_STAY_OPEN)
                yield
                return
        if not tries:
            report("Waiting for another `fanline migrate` to finish")
        await asyncio.sleep(0.5)


async def migrate(
    database: Database, report: Report = lambda _: None, *, up_to: str | None = None
) -> None:
    """Applies the missing revisions one by one. Concurrent calls take turns."""
    known = _known_revisions()
    async with _turn(database, report):
        async with database.bulk() as connection:
            await connection.run_sync(_adopt_release_1)
            current = await connection.run_sync(_own_revision)
        if current not in (None, *known):
            raise CommandFailed("The database was migrated by a newer Fanline. Upgrade this one.")
        start = known.index(current) + 1 if current else 0
        for revision in known[start : known.index(up_to or known[-1]) + 1]:
            await _apply_when_free(database, revision, report)


async def require_current_schema(database: Database) -> None:
    """A newer schema passes here. Whether this release may run on it is in `deployment_state`."""
    async with database.patient() as connection:
        current = await connection.run_sync(_current_revision)
    *older, newest = _known_revisions()
    if current is None or current in older:
        found = f"is at revision {current}" if current else "has no Fanline tables"
        raise CommandFailed(
            f"The database {found}, and this version needs revision {newest}. "
            "Run `fanline migrate` first."
        )
