"""The monthly partitions of `posts`."""

from collections.abc import Iterable
from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta
from sqlalchemy import text

from fanline.base.ids import first_id_at
from fanline.stores.postgres.database import Database, advisory_key

_LOCK = text(f"SELECT pg_advisory_xact_lock({advisory_key('partitions')})")
_EXISTS = text("""
    SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = :name)
""")


async def ensure_partitions(database: Database, moments: Iterable[datetime]) -> None:
    """Makes sure that posts dated at these moments have somewhere to go."""
    months = {(utc.year, utc.month) for utc in (moment.astimezone(UTC) for moment in moments)}
    for year, month in sorted(months):
        name = f"posts_{year}_{month:02d}"
        if name not in database.known_partitions:
            await _create(database, name, datetime(year, month, 1, tzinfo=UTC))
            database.known_partitions.add(name)


async def _create(database: Database, name: str, start: datetime) -> None:
    low, high = first_id_at(start), first_id_at(start + relativedelta(months=1))
    async with database.write() as connection:
        await connection.run(_LOCK)
        if await connection.value(_EXISTS, name=name):
            return
        # Unlike CREATE TABLE … PARTITION OF, attaching blocks neither readers nor writers.
        await connection.run(text(f"CREATE TABLE {name} (LIKE posts INCLUDING ALL)"))
        await connection.run(
            text(f"ALTER TABLE posts ATTACH PARTITION {name} FOR VALUES FROM ({low}) TO ({high})")
        )
