"""The one commit boundary of a use case, and what follows the commit."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

import structlog
from sqlalchemy import text

from fanline.base.errors import ServiceUnavailable
from fanline.model.events import Event, announcement_of, known_event
from fanline.stores import event_log
from fanline.stores.postgres.lock_waits import note_commit
from fanline.stores.postgres.pools import Connection
from fanline.stores.services import Services
from fanline.usecases.cache_step import update_cache

log = structlog.get_logger()


class Transaction(Connection):
    def __init__(self, connection: Connection, account_id: int | None) -> None:
        super().__init__(connection.driver)
        self.account_id = account_id
        """Whose events the change writes, if a retry of it has to finish what they began."""
        self.events: list[Event] = []
        self.recorded: list[Event] = []
        """Those that a statement has written itself, with `event_log.recording`."""

    async def update(self, table: str, row_id: int, columns: Mapping[str, object]) -> bool:
        """Sets some columns of one row, and says whether any had another value."""
        if not columns:
            return False
        names, values = ", ".join(columns), ", ".join(f":{name}" for name in columns)
        update = text(f"""
            UPDATE {table} SET ({names}) = ROW({values})
            WHERE id = :id AND ROW({names}) IS DISTINCT FROM ROW({values})
        """)
        return bool(await self.run(update, id=row_id, **columns))

    def emit(self, event: Event) -> None:
        self.events.append(event)


@asynccontextmanager
async def transaction(
    services: Services, account_id: int | None = None, *, alone: bool = False
) -> AsyncIterator[Transaction]:
    """Commits the block's statements with its events, then updates the cache and wakes a worker.

    A change that emits nothing may be the retry of one that died after its commit, so it updates
    the cache for whatever events of `account_id` are unfinished. A statement that is `alone`
    saves three trips to PostgreSQL, but has to record its own events.
    """
    await services.state.ensure_fresh()
    async with services.database.write(alone=alone) as connection:
        tx = Transaction(connection, account_id)
        yield tx
        await event_log.record(connection, tx.events)
        events = tx.recorded + tx.events
        if not events and tx.account_id is not None:
            undelivered = await event_log.read_undelivered(connection, tx.account_id)
            events = list(filter(None, map(known_event, undelivered)))
    note_commit()

    with _left_to_workers():
        await update_cache(services, events)
    if urgent := [(0, event) for event in events if event.is_urgent]:
        with _left_to_workers():
            await services.queue.announce(announcement_of(urgent))
    if events:
        services.queue.wake_workers()


@contextmanager
def _left_to_workers() -> Iterator[None]:
    """The write is safe by now, and a worker repeats this step, so no fault may fail it."""
    try:
        yield
    except ServiceUnavailable:
        pass
    except Exception:
        log.exception("a step after the commit was left to the workers")
