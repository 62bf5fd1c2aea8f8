"""What has to be made ahead of time, and what has outlived its use."""

from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta
from sqlalchemy import text

from fanline.settings import Settings
from fanline.stores.event_log import RETENTION_DAYS
from fanline.stores.postgres.database import Database
from fanline.stores.postgres.partitions import ensure_partitions

_MONTHS_AHEAD = 3
_BATCH = 5000


async def make_partitions_ahead(database: Database) -> None:
    now = datetime.now(UTC)
    await ensure_partitions(
        database, [now + relativedelta(months=ahead) for ahead in range(_MONTHS_AHEAD + 1)]
    )


def _outlived(settings: Settings) -> dict[str, str]:
    days = settings.notification_days
    return {
        "sessions": "expires_at < now()",
        "idempotency_keys": "created_at < now() - interval '48 hours'",
        # Erasure writes events of its own, and a webhook may be tried for days after those.
        "deleted_external_ids": f"deleted_at < now() - interval '{RETENTION_DAYS + 1} days'",
        "notifications": f"updated_at < now() - interval '{days} days'",
        # One notification gathers a day's causes, and must not lose any while it is kept.
        "notification_causes": f"created_at < now() - interval '{days + 1} days'",
    }


async def prune(database: Database, settings: Settings) -> None:
    for table, outlived in _outlived(settings).items():
        delete = text(f"""
            DELETE FROM {table} WHERE {outlived}
            AND ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE {outlived} LIMIT {_BATCH}))
        """)
        while await database.run(delete) == _BATCH:
            pass
