"""Consumers of the event log, and running them. Every event is handled at least once."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import msgspec
import structlog

from fanline.base.errors import SearchUnavailable, ServiceUnavailable
from fanline.model.events import Event, decode_event, kind_names
from fanline.stores import batches, event_log
from fanline.stores.batches import Claim, Retry
from fanline.stores.services import Services

log = structlog.get_logger()

SWEEP_SECONDS = 1
_OUTAGES = (ServiceUnavailable, SearchUnavailable)
_OUTAGE_RETRY_SECONDS = 1
_TIMELINE_BACKLOG = 200  # One batch.
_BACKLOG_POLL_SECONDS = 0.02
# Well within a claim. After it the work goes on, so that an overloaded site still erases.
_BACKLOG_WAIT_SECONDS = 5


class Batch(NamedTuple):
    claim: Claim
    events: dict[int, Event]
    """By position, in order: those of the kinds that the consumer wants."""
    entries: dict[int, event_log.Entry]
    """Their rows in the log, and those of any that could not be read."""


class Rejected(Exception):
    """An event's failure that is no bug of ours. It is not tried again before `wait_seconds`."""

    def __init__(self, cause: str, wait_seconds: float = 0) -> None:
        super().__init__(cause)
        self.wait_seconds = wait_seconds


Failures = Mapping[int, Exception]
"""By position, the events of a batch that could not be handled, when the others could."""


@dataclass(frozen=True)
class Consumer:
    name: str
    """Stored with its position. Status and metrics add up those that agree before a dot."""
    kinds: tuple[type[Event], ...]
    handle: Callable[[Services, Batch], Awaitable[Failures | None]]
    """Has to be safe to repeat, and batches may be handled in any order."""
    batch_size: int = 200
    lanes: int = 1
    """How many new batches a worker handles at once."""
    retry_lanes: int = 2
    """Apart from those, so that neither new events nor retries can starve the other."""
    pause_seconds: float = 0
    """After catching up, so that a busy site's events gather into one batch."""
    retry_seconds: Sequence[float] = (1, 2, 4, 8, 16, 32, 64)
    """The wait after each failure of an event. One more failure parks it."""
    may_run: Callable[[Services], Awaitable[bool]] | None = None
    on_finished: Callable[[Services, Batch], Awaitable[None]] | None = None
    """Runs once the position can have passed the batch, unless the worker dies first."""

    @cached_property
    def kind_names(self) -> list[str]:
        return kind_names(*self.kinds)


class Dispatcher:
    """Runs one consumer in one worker, and records how each batch went."""

    def __init__(self, services: Services, consumer: Consumer) -> None:
        self._services = services
        self.consumer = consumer
        self._wanted: asyncio.Queue[None] = asyncio.Queue(1)
        self._retry_wanted: asyncio.Queue[None] = asyncio.Queue(1)
        self._is_behind = False
        self._last_outage: str | None = None

    def wake(self, *, for_retries: bool = False) -> None:
        """Has one idle lane look for work, or else the next that is free."""
        with suppress(asyncio.QueueFull):
            (self._retry_wanted if for_retries else self._wanted).put_nowait(None)

    async def run_new(self) -> bool:
        """Handles the next stretch of the log. False if there was none."""
        consumer = self.consumer
        return await self._run(
            lambda: batches.claim_new(
                self._services.database, consumer.name, consumer.kind_names, consumer.batch_size
            ),
            is_retry=False,
        )

    async def run_due(self, *, is_replay: bool = False) -> bool:
        database, name = self._services.database, self.consumer.name
        return await self._run(
            lambda: batches.claim_due(database, name, is_replay=is_replay), is_retry=True
        )

    async def run_all(self) -> bool:
        """Handles batches until none is due. False if there was none."""
        count = 0
        while await self.run_new() or await self.run_due() or await self.run_due(is_replay=True):
            count += 1
        return count > 0

    async def keep_running(self) -> None:
        async with asyncio.TaskGroup() as lanes:
            for _ in range(self.consumer.lanes):
                lanes.create_task(self._keep_up())
            for _ in range(self.consumer.retry_lanes):
                lanes.create_task(self._keep_retrying())
            lanes.create_task(self._keep_replaying())

    async def _keep_up(self) -> None:
        while True:
            await self._wanted.get()
            with suppress(ServiceUnavailable):
                await self.run_new()
            if not self._is_behind:
                await asyncio.sleep(self.consumer.pause_seconds)

    async def _keep_retrying(self) -> None:
        while True:
            await self._retry_wanted.get()
            with suppress(ServiceUnavailable):
                await self.run_due()

    async def _keep_replaying(self) -> None:
        """A lane of its own, so that a week's replay is never ahead of a new event."""
        while True:
            with suppress(ServiceUnavailable):
                while await self.run_due(is_replay=True):
                    pass
            await asyncio.sleep(SWEEP_SECONDS)

    async def _run(
        self, claim_next: Callable[[], Awaitable[Claim | None]], *, is_retry: bool
    ) -> bool:
        services, consumer = self._services, self.consumer
        await services.state.ensure_fresh()
        if consumer.may_run and not await consumer.may_run(services):
            return False
        claim = await claim_next()
        if not is_retry:
            self._is_behind = claim is not None and claim.more_may_wait
        if claim is None:
            return False
        if claim.more_may_wait:
            self.wake(for_retries=is_retry)
        # If the outcome cannot be recorded, the claim runs out and the batch is handled again.
        try:
            batch, retries = await self._handle(claim)
        except _OUTAGES as outage:
            if (cause := repr(outage)) != self._last_outage:
                log.warning("events wait for a store", consumer=consumer.name, cause=cause)
            self._last_outage = cause
            await claim.postpone(outage, _OUTAGE_RETRY_SECONDS)
            return True
        await (claim.finish_except(retries) if retries else claim.finish())
        if consumer.on_finished and not retries:
            await consumer.on_finished(services, batch)
        return True

    async def _handle(self, claim: Claim) -> tuple[Batch, list[Retry]]:
        batch, failures = await self._read(claim)
        try:
            if claim.attempts > len(self.consumer.retry_seconds) + 1:
                raise RuntimeError("every worker that took this batch died or stalled")
            if batch.events:
                failures |= await self.consumer.handle(self._services, batch) or {}
        except _OUTAGES:
            raise
        except Exception as error:
            if len(batch.events) > 1:
                # Any of them may be the cause, so each gets a fresh start by itself.
                return batch, [Retry(each, 0, error, 0) for each in batch.entries]
            failures |= dict.fromkeys(batch.events, error)
        return batch, [self._retry(claim, *failure) for failure in failures.items()]

    async def _read(self, claim: Claim) -> tuple[Batch, dict[int, Exception]]:
        batch, failures = Batch(claim, {}, {}), dict[int, Exception]()
        if claim.id is not None:
            database, kinds = self._services.database, self.consumer.kind_names
            for entry in await event_log.read(database, claim.first, claim.last, kinds):
                batch.entries[entry.position] = entry
                try:
                    batch.events[entry.position] = decode_event(entry.body)
                except msgspec.DecodeError as error:
                    failures[entry.position] = error
        return batch, failures

    def _retry(self, claim: Claim, position: int, error: Exception) -> Retry:
        if isinstance(error, _OUTAGES):
            return Retry(position, claim.attempts - 1, error, _OUTAGE_RETRY_SECONDS)
        name, attempts, waits = self.consumer.name, claim.attempts, self.consumer.retry_seconds
        wait = waits[attempts - 1] if attempts <= len(waits) else None
        event = {"consumer": name, "position": position, "tries": attempts}
        if isinstance(error, Rejected):
            log.warning("event was rejected", **event, cause=str(error))
            wait = wait and max(wait, error.wait_seconds)
        else:
            log.error("event failed", **event, exc_info=error)
        return Retry(position, attempts, error, wait)


async def wait_for_timelines(services: Services) -> None:
    """Work that emits events in bulk calls this between batches, so that fresh posts get past."""
    deadline = time.monotonic() + _BACKLOG_WAIT_SECONDS
    while await batches.is_behind(services.database, "timeline", _TIMELINE_BACKLOG):
        if time.monotonic() > deadline:
            return
        await asyncio.sleep(_BACKLOG_POLL_SECONDS)


async def replay(services: Services, consumers: Sequence[Consumer], since: datetime) -> int:
    """Has every event since then handled again. Each counts once for each of its consumers."""
    counts = [
        await batches.replay(services.database, each.name, each.kind_names, each.batch_size, since)
        for each in consumers
    ]
    return sum(counts)
