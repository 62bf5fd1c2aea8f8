"""How far each consumer has come in the event log.

A consumer claims the next stretch of positions as a batch, which has a row until it is finished.
Several workers hold different batches. One that fails is split, so that only the events at fault
wait for a retry, and are parked in the end.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import text

from fanline.stores.postgres.database import Database

CLAIM_SECONDS = 15
"""A killed worker's batches wait this long; fan-out has to finish within 30 s all the same."""
MAX_COUNTED = 1_000_000
"""Ten times the backlog alert's threshold. Counting further would fail just when it matters."""
_CHECKPOINT_SECONDS = 1
# Bounds the search of a consumer that wants few of the events.
_MAX_STRETCH = 20_000
_CLAIM_ENDS = f"clock_timestamp() + interval '{CLAIM_SECONDS} s'"

_REGISTER = text("""
    INSERT INTO consumers SELECT unnest(CAST(:names AS text[])), head FROM log_state
    ON CONFLICT DO NOTHING
""")
_CLAIM_NEW = text(f"""
    WITH unclaimed AS MATERIALIZED (
        SELECT claimed + 1 AS first, least(head, claimed + {_MAX_STRETCH}) AS last, head
        FROM consumers, log_state WHERE name = :consumer AND claimed < head FOR UPDATE OF consumers
    ), stretch AS (
        SELECT first, coalesce(wanted[CAST(:size AS integer)], last) AS last, head, wanted
        FROM unclaimed, LATERAL (SELECT ARRAY(
            SELECT position FROM events
            WHERE position BETWEEN first AND last AND kind = ANY(:kinds)
            ORDER BY position LIMIT :size
        )) AS found (wanted)
    ), advanced AS (
        UPDATE consumers SET claimed = last FROM stretch WHERE name = :consumer
    ), batch AS (
        INSERT INTO batches (consumer, first_position, last_position, due_at, attempts)
        SELECT :consumer, first, last, {_CLAIM_ENDS}, 1 FROM stretch WHERE wanted <> '{{}}'
        RETURNING id
    )
    SELECT (SELECT id FROM batch), first, last, last < head FROM stretch
""")
_CLAIM_DUE = text(f"""
    UPDATE batches SET due_at = {_CLAIM_ENDS}, attempts = attempts + 1
    WHERE id = (
        SELECT id FROM batches
        WHERE consumer = :consumer AND is_replay = :is_replay AND parked_at IS NULL
          AND due_at <= statement_timestamp()
        ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED
    )
    RETURNING id, first_position, last_position, true, is_replay, attempts, checkpoint,
              last_error IS NOT NULL
""")
_CHECKPOINT = text(f"UPDATE batches SET checkpoint = :at, due_at = {_CLAIM_ENDS} WHERE id = :id")
_FINISH = text("DELETE FROM batches WHERE id = :id")
_POSTPONE = text("""
    UPDATE batches SET attempts = greatest(attempts - 1, 0), last_error = :error,
                       due_at = clock_timestamp() + make_interval(secs => :seconds)
    WHERE id = :id
""")
_SET_ASIDE = text("""
    WITH whole AS (DELETE FROM batches WHERE id = :id RETURNING consumer, is_replay)
    INSERT INTO batches (consumer, is_replay, first_position, last_position, attempts, checkpoint,
                         last_error, due_at, parked_at)
    SELECT consumer, is_replay, position, position, attempts, :checkpoint, error,
           clock_timestamp() + make_interval(secs => coalesce(seconds, 0)),
           CASE WHEN seconds IS NULL THEN clock_timestamp() END
    FROM whole, unnest(CAST(:positions AS bigint[]), CAST(:attempts AS bigint[]),
                       CAST(:errors AS text[]), CAST(:seconds AS float[]))
        AS retry (position, attempts, error, seconds)
""")
# As a replay, because the consumer's position has passed it and must not go back.
_UNPARK = text("""
    UPDATE batches SET parked_at = NULL, last_error = NULL, attempts = 0, checkpoint = 0,
                       is_replay = true, due_at = clock_timestamp()
    FROM events WHERE parked_at IS NOT NULL AND position = first_position
                  AND consumer = ANY(:consumers) AND created_at >= :since
""")
_REPLAY = text("""
    WITH wanted AS (
        SELECT position, (row_number() OVER (ORDER BY position) - 1) / :size AS number
        FROM events, consumers
        WHERE name = :consumer AND position <= claimed AND created_at >= :since
          AND kind = ANY(:kinds)
    ), again AS (
        INSERT INTO batches (consumer, is_replay, first_position, last_position)
        SELECT :consumer, true, min(position), max(position) FROM wanted
        GROUP BY number ORDER BY number
    )
    SELECT count(*) FROM wanted
""")
_BACKLOG = text(f"""
    SELECT count(*) FILTER (WHERE NOT is_parked), count(*) FILTER (WHERE is_parked),
           CAST(coalesce(extract(epoch FROM
               clock_timestamp() - min(created_at) FILTER (WHERE NOT is_parked)), 0) AS float)
    FROM (
        SELECT CASE WHEN is_replay THEN least(due_at, now()) ELSE created_at END AS created_at,
               kind, parked_at IS NOT NULL AS is_parked
        FROM batches JOIN events ON position BETWEEN first_position AND last_position
        WHERE consumer = :consumer
        UNION ALL
        SELECT created_at, kind, false FROM events
        WHERE position > (SELECT claimed FROM consumers WHERE name = :consumer)
        UNION ALL
        SELECT created_at, kind, false FROM pending_events
        LIMIT {MAX_COUNTED}
    ) AS unfinished
    WHERE kind = ANY(:kinds)
""")
_UNCLAIMED = text("""
    SELECT head - claimed + (SELECT count(*) FROM (SELECT FROM pending_events LIMIT :most) AS few)
        AS backlog
    FROM consumers, log_state WHERE name = :consumer
""")
_PARKED = text("""
    SELECT position AS id, split_part(consumer, '.', 1) AS consumer,
           date_trunc('second', created_at) AS created_at, CAST(body AS text) AS event, last_error
    FROM batches JOIN events ON position = first_position
    WHERE parked_at IS NOT NULL ORDER BY position LIMIT :limit
""")


class Retry(NamedTuple):
    """What becomes of one event of a batch that is otherwise finished."""

    position: int
    attempts: int
    error: Exception
    wait_seconds: float | None
    """None parks it."""


class Backlog(NamedTuple):
    waiting: int
    parked: int
    oldest_seconds: float


@dataclass
class Claim:
    """A stretch of the log that this worker has to itself for CLAIM_SECONDS."""

    database: Database
    id: int | None
    """None if it holds no event that the consumer wants, and so is finished already."""
    first: int
    last: int
    more_may_wait: bool
    is_replay: bool = False
    attempts: int = 1
    checkpoint: int = 0
    has_failed_before: bool = False
    _saved_at: float = field(default_factory=time.monotonic)

    async def progress(self, checkpoint: int = 0) -> None:
        """Long work calls this now and then, to keep its claim and say where to resume."""
        if time.monotonic() - self._saved_at >= _CHECKPOINT_SECONDS:
            self._saved_at, self.checkpoint = time.monotonic(), checkpoint
            await self.database.run(_CHECKPOINT, id=self.id, at=checkpoint)

    async def finish(self) -> None:
        if self.id is not None:
            await self.database.run(_FINISH, id=self.id)

    async def postpone(self, outage: Exception, seconds: float) -> None:
        """An outage is no fault of the events, so it brings them no nearer to being parked."""
        await self.database.run(_POSTPONE, id=self.id, error=_describe(outage), seconds=seconds)

    async def finish_except(self, retries: Sequence[Retry]) -> None:
        await self.database.run(
            _SET_ASIDE,
            id=self.id,
            checkpoint=self.checkpoint if self.first == self.last else 0,
            positions=[each.position for each in retries],
            attempts=[each.attempts for each in retries],
            errors=[_describe(each.error) for each in retries],
            seconds=[each.wait_seconds for each in retries],
        )


async def register(database: Database, consumers: Collection[str]) -> None:
    """A consumer that is new starts at the end of the log."""
    await database.run(_REGISTER, names=list(consumers))


async def claim_new(database: Database, consumer: str, kinds: list[str], size: int) -> Claim | None:
    rows = await database.rows(_CLAIM_NEW, consumer=consumer, kinds=kinds, size=size)
    return Claim(database, *rows[0]) if rows else None


async def claim_due(database: Database, consumer: str, *, is_replay: bool) -> Claim | None:
    """A batch whose retry is due, or whose worker died."""
    rows = await database.rows(_CLAIM_DUE, consumer=consumer, is_replay=is_replay)
    return Claim(database, *rows[0]) if rows else None


async def unpark(database: Database, consumers: list[str], since: datetime) -> int:
    return await database.run(_UNPARK, consumers=consumers, since=since)


async def replay(
    database: Database, consumer: str, kinds: list[str], size: int, since: datetime
) -> int:
    """Has the consumer handle its events since then again, and returns how many there are."""
    parameters = {"consumer": consumer, "kinds": kinds, "size": size, "since": since}
    async with database.bulk() as connection:
        return int(await connection.scalar(_REPLAY, parameters))


async def read_backlog(database: Database, consumer: str, kinds: list[str]) -> Backlog:
    return Backlog(*(await database.rows(_BACKLOG, consumer=consumer, kinds=kinds))[0])


async def is_behind(database: Database, consumer: str, events: int) -> bool:
    """Whether a new event would have that many ahead of it, of any kind."""
    rows = await database.rows(_UNCLAIMED, consumer=consumer, most=events)
    return any(row.backlog >= events for row in rows)


async def read_parked(database: Database, limit: int) -> list[dict[str, object]]:
    """Oldest first."""
    return [dict(row) for row in await database.rows(_PARKED, limit=limit)]


def _describe(error: Exception) -> str:
    return repr(error)[:500]
