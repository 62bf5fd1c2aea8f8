"""Runs a consumer's handler for outbox entries, and records how it went."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import structlog

from fanline.base.errors import ServiceUnavailable
from fanline.model.events import Consumer
from fanline.stores import event_log
from fanline.stores.event_log import Claim
from fanline.stores.services import Services

log = structlog.get_logger()

_SWEEP_SECONDS = 1
_SWEEP_BATCH = 25
# One long fan-out or erasure occupies a lane, and the others go on.
_SWEEP_LANES = 4


@dataclass(frozen=True)
class Dispatcher:
    services: Services
    consumer: Consumer
    handle: Callable[[Services, Claim], Awaitable[None]]

    async def run_these(self, entry_ids: Sequence[int]) -> None:
        await self._run(
            await event_log.claim_these(self.services.database, self.consumer, entry_ids)
        )

    async def run_oldest(self) -> int:
        """Handles one batch of whatever is due, and returns its size."""
        claims = await event_log.claim_oldest(self.services.database, self.consumer, _SWEEP_BATCH)
        await self._run(claims)
        return len(claims)

    async def keep_sweeping(self) -> None:
        """Finds the entries whose job was lost, whose worker died, or whose retry is due."""
        async with asyncio.TaskGroup() as lanes:
            for _ in range(_SWEEP_LANES):
                lanes.create_task(self._sweep_lane())
                await asyncio.sleep(_SWEEP_SECONDS / _SWEEP_LANES)

    async def _sweep_lane(self) -> None:
        while True:
            with suppress(ServiceUnavailable):
                while await self.run_oldest() == _SWEEP_BATCH:
                    pass
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _run(self, claims: Sequence[Claim]) -> None:
        await asyncio.gather(*map(self._run_one, claims))

    async def _run_one(self, claim: Claim) -> None:
        database = self.services.database
        # If the outcome cannot be recorded, the claim runs out and the entry is handled again.
        with suppress(ServiceUnavailable):
            try:
                if claim.attempts > event_log.MAX_ATTEMPTS:
                    raise RuntimeError("every worker that took this entry died or stalled")
                await self.handle(self.services, claim)
            except ServiceUnavailable as outage:
                await event_log.postpone(database, [claim], outage)
            except Exception as error:
                log.exception("outbox entry failed", entry=claim.id, attempts=claim.attempts)
                await event_log.fail(database, claim, error)
            else:
                await event_log.finish(database, [claim])
