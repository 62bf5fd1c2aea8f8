"""What has to be made ahead of time, and what has outlived its use."""

from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta
from sqlalchemy import text

from fanline.stores.postgres.database import Database
from fanline.stores.postgres.partitions import ensure_partitions

_MONTHS_AHEAD = 3
_BATCH = 5000
_OUTLIVED = {
    "sessions": "expires_at < now()",
    "idempotency_keys": "created_at < now() - interval '48 hours'",
}


async def make_partitions_ahead(database: Database) -> None:
    now = datetime.now(UTC)
    await ensure_partitions(
        database, [now + relativedelta(months=ahead) for ahead in range(_MONTHS_AHEAD + 1)]
    )


async def prune(database: Database) -> None:
    for table, outlived in _OUTLIVED.items():
        delete = text(f"""
            DELETE FROM {table} WHERE {outlived}
            AND ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE {outlived} LIMIT {_BATCH}))
        """)
        while await database.run(delete) == _BATCH:
            pass
