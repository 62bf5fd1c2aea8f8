"""Bringing the database's schema up to date, and checking that it is."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

import fanline.migrations
from fanline.base.errors import CommandFailed
from fanline.stores.postgres.database import Database

_LOCK = text("SELECT pg_advisory_xact_lock(hashtext('fanline migrations'))")


def _config() -> Config:
    config = Config()
    folder = str(Path(fanline.migrations.__file__).parent)
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def _known_revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _current_revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _upgrade(connection: Connection) -> None:
    if _current_revision(connection) not in (None, *_known_revisions()):
        raise CommandFailed("The database was migrated by a newer Fanline. Upgrade this one.")
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")


async def migrate(database: Database) -> None:
    """Applies every missing revision, all or none. Concurrent calls take turns."""
    async with database.bulk() as connection:
        await connection.execute(_LOCK)
        await connection.run_sync(_upgrade)


async def require_current_schema(database: Database) -> None:
    """A newer schema passes: the old release keeps running while the new one is rolled out."""
    async with database.read() as connection:
        current = await connection.run_sync(_current_revision)
    newest, *older = _known_revisions()
    if current is None or current in older:
        found = f"is at revision {current}" if current else "has no Fanline tables"
        raise CommandFailed(
            f"The database {found}, and this version needs revision {newest}. "
            "Run `fanline migrate` first."
        )
