"""The event log: every acknowledged change, once, in one order.

A change writes its events to `pending_events` in its own transaction. Whoever holds the log's lock
then moves the committed ones to `events`, at consecutive positions. So an event never appears
below one that a reader has seen, and a long transaction holds up nothing.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import text

from fanline.stores.postgres.database import Database
from fanline.stores.postgres.pools import Connection

RETENTION_DAYS = 7
"""How long events stay, for replay and for resuming streams."""
_ROWS_AT_ONCE = 5000

DELIVERED = """(
    SELECT least(claimed, (
        SELECT min(first_position) - 1 FROM batches
        WHERE consumer = name AND NOT is_replay AND parked_at IS NULL
    )) FROM consumers WHERE name = 'timeline'
)"""
"""In SQL, the position up to which every event is in the cached feeds."""

_RECORD = text("""
    INSERT INTO pending_events (kind, account_id, body)
    SELECT body ->> 'kind', CAST(body -> 'account_id' AS bigint), body
    FROM jsonb_array_elements(CAST(CAST(:events AS text) AS jsonb)) AS body
""")
# One statement, so that the lock is never held while this process is slow or frozen.
_APPEND = text(f"""
    WITH locked AS MATERIALIZED (
        SELECT head FROM log_state WHERE EXISTS (SELECT FROM pending_events) FOR UPDATE
    ), moved AS (
        DELETE FROM pending_events WHERE EXISTS (SELECT FROM locked)
        AND id = ANY(ARRAY(SELECT id FROM pending_events ORDER BY id LIMIT {_ROWS_AT_ONCE}))
        RETURNING *
    ), logged AS (
        INSERT INTO events (position, kind, account_id, body, created_at)
        SELECT head + row_number() OVER (ORDER BY id), kind, account_id, body, created_at
        FROM moved, locked
        RETURNING position, kind, body
    ), indexed AS (
        INSERT INTO event_topics
        SELECT DISTINCT jsonb_array_elements_text(body -> 'topics'), position FROM logged
    ), advanced AS (
        UPDATE log_state SET head = (SELECT max(position) FROM logged)
        WHERE EXISTS (SELECT FROM logged)
    )
    SELECT kind, count(*) FROM logged GROUP BY kind
""")
_ENTRIES = """
    SELECT position, CAST(body AS text),
           CAST(extract(epoch FROM clock_timestamp() - created_at) AS float), created_at
    FROM events WHERE {which} ORDER BY position
"""
_BETWEEN = text(_ENTRIES.format(which="position BETWEEN :first AND :last AND kind = ANY(:kinds)"))
_AT = text(_ENTRIES.format(which="position = ANY(:positions)"))
_OF_TOPICS = text("""
    SELECT after < pruned, ARRAY(
        SELECT position FROM event_topics
        WHERE topic = ANY(string_to_array(topics, ' ')) AND position > after AND position <= last
        LIMIT :limit
    ) FROM log_state, unnest(
        CAST(:topics AS text[]), CAST(:afters AS bigint[]), CAST(:lasts AS bigint[])
    ) WITH ORDINALITY AS search (topics, after, last, place) ORDER BY place
""")
_ADD_TOPICS = text("""
    WITH noted AS (
        UPDATE events SET body = body || jsonb_build_object('topics', CAST(:topics AS text[]))
        WHERE position = :position AND NOT body ? 'topics' RETURNING position
    )
    INSERT INTO event_topics SELECT unnest(CAST(:topics AS text[])), position FROM noted
""")
_UNDELIVERED = text(f"""
    (SELECT CAST(body AS text) FROM pending_events WHERE account_id = :id ORDER BY id DESC LIMIT 50)
    UNION ALL
    (SELECT CAST(body AS text) FROM events WHERE account_id = :id AND position > {DELIVERED}
     ORDER BY position DESC LIMIT 50)
""")
# Times can be out of order, so the first young event ends the stretch.
_EXPIRE = text(f"""
    UPDATE log_state SET pruned = greatest(pruned, least(
        pruned + {_ROWS_AT_ONCE},
        (SELECT min(claimed) FROM consumers WHERE name = ANY(:consumers)),
        (SELECT min(position) - 1 FROM events
         WHERE position > pruned AND position <= pruned + {_ROWS_AT_ONCE}
           AND created_at > now() - interval '{RETENTION_DAYS} days')
    ))
""")
_PRUNE = text(f"""
    WITH gone AS (
        DELETE FROM events WHERE position = ANY(ARRAY(
            SELECT position FROM events WHERE position <= (SELECT pruned FROM log_state)
            AND NOT EXISTS (
                SELECT FROM batches
                WHERE consumer = ANY(:consumers)
                  AND position BETWEEN first_position AND last_position
            )
            LIMIT {_ROWS_AT_ONCE}
        ))
        RETURNING position, body
    ), unindexed AS (
        DELETE FROM event_topics WHERE (topic, position) IN (
            SELECT jsonb_array_elements_text(body -> 'topics'), position FROM gone
        )
    )
    SELECT count(*) FROM gone
""")


class Entry(NamedTuple):
    position: int
    body: str
    """The event, as JSON."""
    age_seconds: float
    created_at: datetime


class Search(NamedTuple):
    """For the events of some topics, between two positions."""

    topics: list[str]
    after: int
    last: int


async def record(connection: Connection, events: Sequence[msgspec.Struct]) -> None:
    """Writes events in the caller's transaction."""
    if events:
        await connection.run(_RECORD, events=msgspec.json.encode(events).decode())


def recording(rows: str, fields: str = "") -> str:
    """SQL that writes the event `:event` for each of some rows, with more fields from the row."""
    return f"""
        INSERT INTO pending_events (kind, account_id, body)
        SELECT body ->> 'kind', CAST(body -> 'account_id' AS bigint), body FROM (
            SELECT CAST(CAST(:event AS text) AS jsonb) || jsonb_build_object({fields}) AS body
            FROM {rows}
        ) AS event
    """


def encode(event: msgspec.Struct) -> str:
    return msgspec.json.encode(event).decode()


async def append_pending(database: Database) -> set[str]:
    """Gives positions to the events that have committed, and returns their kinds."""
    kinds: set[str] = set()
    while True:
        counts = dict(await database.rows(_APPEND))
        kinds |= counts.keys()
        if sum(counts.values()) < _ROWS_AT_ONCE:
            return kinds


async def read(database: Database, first: int, last: int, kinds: Collection[str]) -> list[Entry]:
    rows = await database.rows(_BETWEEN, first=first, last=last, kinds=list(kinds))
    return [Entry(*row) for row in rows]


async def read_at(database: Database, positions: Collection[int]) -> list[Entry]:
    rows = await database.rows(_AT, positions=list(positions)) if positions else ()
    return [Entry(*row) for row in rows]


async def positions_of_topics(
    database: Database, searches: Sequence[Search], limit: int
) -> list[set[int] | None]:
    """For each search, None if there are more than `limit`, or some may have expired."""
    topics, afters, lasts = zip(*searches, strict=True)
    rows = await database.rows(
        _OF_TOPICS, topics=[*map(" ".join, topics)], afters=afters, lasts=lasts, limit=limit + 1
    )
    return [None if expired or len(found) > limit else set(found) for expired, found in rows]


async def add_topics(database: Database, position: int, topics: Collection[str]) -> None:
    """For an event whose topics were too costly to find in its transaction."""
    await database.run(_ADD_TOPICS, position=position, topics=list(topics))


async def read_undelivered(connection: Connection, account_id: int) -> list[str]:
    """An account's latest events that may not have reached the cache."""
    return list(await connection.values(_UNDELIVERED, id=account_id))


async def prune(database: Database, consumers: Collection[str]) -> None:
    """Keeps an old event for as long as one of these consumers has not finished it."""
    pruned = True
    while pruned:
        await database.run(_EXPIRE, consumers=list(consumers))
        [(pruned,)] = await database.rows(_PRUNE, consumers=list(consumers))
