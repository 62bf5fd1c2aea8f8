"""Moving ids past any that a database gave out before it went back in time."""

from sqlalchemy import text

from fanline.stores.postgres.pools import Connection
from fanline.stores.postgres.tables import Base

# How far the lost history got is unknown, but no sequence outruns the microseconds since 1970.
# They stay below 2^53 for two centuries, so JavaScript can hold them. Post ids have a clock anyway.
_SKIP = text("""
    WITH counters AS MATERIALIZED (
        SELECT pg_get_serial_sequence(quote_ident(table_name), column_name) AS name
        FROM information_schema.columns
        WHERE table_schema = current_schema() AND table_name = ANY(:tables) AND is_identity = 'YES'
    )
    SELECT setval(name, greatest(
        nextval(name), CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint)))
    FROM counters
""")


async def skip_lost_ids(connection: Connection) -> None:
    await connection.run(_SKIP, tables=list(Base.metadata.tables))
