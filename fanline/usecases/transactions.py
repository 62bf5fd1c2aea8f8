"""The one commit boundary of a use case, and what follows the commit."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import CursorResult, Executable, text
from sqlalchemy.ext.asyncio import AsyncConnection

from fanline.base.errors import ServiceUnavailable
from fanline.model.events import Event
from fanline.stores import event_log
from fanline.stores.services import Services
from fanline.usecases.cache_step import update_cache

_UNFINISHED = text("""
    SELECT CAST(event AS text) FROM outbox
    WHERE consumer = 'timeline' AND account_id = :account_id AND finished_at IS NULL
      AND parked_at IS NULL
    ORDER BY id DESC LIMIT 50
""")


@dataclass
class Transaction:
    connection: AsyncConnection
    events: list[Event] = field(default_factory=list)

    async def run(
        self, statement: Executable, **parameters: object
    ) -> CursorResult[*tuple[Any, ...]]:
        return await self.connection.execute(statement, parameters)

    def emit(self, event: Event) -> None:
        self.events.append(event)


@asynccontextmanager
async def transaction(
    services: Services, account_id: int | None = None
) -> AsyncIterator[Transaction]:
    """Commits the block's statements with its events, then updates the cache and wakes a worker.

    A change that emits nothing may be the retry of one that died after its commit, so it updates
    the cache for whatever events of `account_id` are unfinished.
    """
    async with services.database.write() as connection:
        tx = Transaction(connection)
        yield tx
        events = tx.events
        entry_ids = await event_log.record(connection, events) if events else {}
        if not events and account_id is not None:
            unfinished = await tx.run(_UNFINISHED, account_id=account_id)
            events = [event_log.decode_event(event) for event in unfinished.scalars()]

    # The write is safe by now, and the outbox repeats both of these steps until they succeed.
    with suppress(ServiceUnavailable):
        await update_cache(services, events)
    with suppress(ServiceUnavailable):
        for event in events:
            if event.is_urgent:
                await services.queue.announce(event)
    services.queue.wake_workers(entry_ids)
