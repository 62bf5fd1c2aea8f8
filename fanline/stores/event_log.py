"""The life of an outbox entry: recorded, claimed, then finished, retried or parked."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import msgspec
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from fanline.model.events import Consumer, Event
from fanline.stores.postgres.database import Database

CLAIM_SECONDS = 15
"""A killed worker's entries wait this long; fan-out has to finish within 30 s all the same."""
MAX_ATTEMPTS = 8
"""With the wait doubling from 1 s, an entry that always fails is parked after two minutes."""
_OUTAGE_RETRY_SECONDS = 1
_CHECKPOINT_SECONDS = 1

decode_event = msgspec.json.Decoder(Event).decode

_RECORD = text("""
    INSERT INTO outbox (consumer, account_id, event)
    SELECT consumer, account_id, CAST(event AS jsonb)
    FROM unnest(CAST(:consumers AS text[]), CAST(:accounts AS bigint[]), CAST(:events AS text[]))
        AS entry (consumer, account_id, event)
    RETURNING consumer, id
""")
_CLAIM = f"""
    WITH due AS MATERIALIZED (
        SELECT id FROM outbox
        WHERE consumer = :consumer AND finished_at IS NULL AND parked_at IS NULL
          AND due_at <= statement_timestamp() {{which}}
        FOR UPDATE SKIP LOCKED
    )
    UPDATE outbox
    SET due_at = clock_timestamp() + interval '{CLAIM_SECONDS} s', attempts = attempts + 1
    WHERE id = ANY(ARRAY(SELECT id FROM due))
    RETURNING id, CAST(event AS text), attempts, checkpoint, last_error IS NOT NULL,
              CAST(extract(epoch FROM clock_timestamp() - created_at) AS float)
"""
_CLAIM_THESE = text(_CLAIM.format(which="AND id = ANY(:ids)"))
_CLAIM_OLDEST = text(_CLAIM.format(which="ORDER BY due_at LIMIT :limit"))
_CHECKPOINT = text(f"""
    UPDATE outbox
    SET checkpoint = :position, due_at = clock_timestamp() + interval '{CLAIM_SECONDS} s'
    WHERE id = :id
""")
_FINISH = text("""
    UPDATE outbox SET finished_at = clock_timestamp(), parked_at = NULL WHERE id = ANY(:ids)
""")
_POSTPONE = text(f"""
    UPDATE outbox SET attempts = greatest(attempts - 1, 0), last_error = :error,
                      due_at = clock_timestamp() + interval '{_OUTAGE_RETRY_SECONDS} s'
    WHERE id = ANY(:ids)
""")
_FAIL = text(f"""
    UPDATE outbox
    SET last_error = :error,
        due_at = clock_timestamp() + make_interval(secs => 2 ^ (least(attempts, 10) - 1)),
        parked_at = CASE WHEN attempts >= {MAX_ATTEMPTS} THEN clock_timestamp() END
    WHERE id = :id AND finished_at IS NULL
""")
_REPLAY = text("""
    UPDATE outbox SET finished_at = NULL, parked_at = NULL, last_error = NULL, attempts = 0,
                      checkpoint = 0, due_at = clock_timestamp()
    WHERE created_at >= :since AND (parked_at IS NOT NULL OR NOT :only_parked)
""")


@dataclass
class Claim:
    """An entry that this worker has to itself for CLAIM_SECONDS."""

    database: Database
    id: int
    event_json: str
    attempts: int
    checkpoint: int
    has_failed_before: bool
    age_when_claimed_seconds: float
    _claimed_at: float = field(default_factory=time.monotonic)
    _saved_at: float = field(default_factory=time.monotonic)

    @property
    def event(self) -> Event:
        event: Event = decode_event(self.event_json)
        return event

    @property
    def age_seconds(self) -> float:
        return self.age_when_claimed_seconds + time.monotonic() - self._claimed_at

    async def progress(self, position: int = 0) -> None:
        """Long work calls this between batches, to keep its claim and say where to resume."""
        if time.monotonic() - self._saved_at >= _CHECKPOINT_SECONDS:
            await self.database.run(_CHECKPOINT, id=self.id, position=position)
            self._saved_at = time.monotonic()


async def record(connection: AsyncConnection, events: Sequence[Event]) -> dict[Consumer, list[int]]:
    """Writes events in the caller's transaction, and returns each consumer's entry ids."""
    entries = [(consumer, event) for event in events for consumer in event.consumers()]
    rows = await connection.execute(
        _RECORD,
        {
            "consumers": [consumer.value for consumer, _ in entries],
            "accounts": [event.account_id for _, event in entries],
            "events": [msgspec.json.encode(event).decode() for _, event in entries],
        },
    )
    entry_ids: dict[Consumer, list[int]] = {}
    for consumer, entry_id in rows:
        entry_ids.setdefault(Consumer(consumer), []).append(entry_id)
    return entry_ids


async def claim_these(database: Database, consumer: Consumer, ids: Sequence[int]) -> list[Claim]:
    """Leaves out entries that are finished, waiting for a retry, or in another worker's hands."""
    rows = await database.rows(_CLAIM_THESE, consumer=consumer.value, ids=ids)
    return [Claim(database, *row) for row in sorted(rows)]


async def claim_oldest(database: Database, consumer: Consumer, limit: int) -> list[Claim]:
    rows = await database.rows(_CLAIM_OLDEST, consumer=consumer.value, limit=limit)
    return [Claim(database, *row) for row in sorted(rows)]


async def finish(database: Database, claims: Sequence[Claim]) -> None:
    await database.run(_FINISH, ids=[claim.id for claim in claims])


async def postpone(database: Database, claims: Sequence[Claim], outage: Exception) -> None:
    """An outage is no fault of the entries, so it brings them no nearer to being parked."""
    await database.run(_POSTPONE, ids=[claim.id for claim in claims], error=_describe(outage))


async def fail(database: Database, claim: Claim, error: Exception) -> None:
    await database.run(_FAIL, id=claim.id, error=_describe(error))


async def replay(database: Database, since: datetime, *, only_parked: bool = False) -> int:
    """Makes every entry written since then due again, and returns how many there are."""
    async with database.bulk() as connection:
        replayed = await connection.execute(_REPLAY, {"since": since, "only_parked": only_parked})
        return replayed.rowcount


def _describe(error: Exception) -> str:
    return repr(error)[:500]
