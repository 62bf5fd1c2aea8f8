"""The consumer that calls the application: one event a request, at least once, in any order."""

import asyncio

import msgspec

from fanline.base.tasks import in_background
from fanline.model.public_events import classes_of
from fanline.settings import Settings
from fanline.stores.batches import Claim
from fanline.stores.services import Services
from fanline.usecases.consumers import Batch, Consumer, Failures, Rejected
from fanline.usecases.hearing import PublicEvent, describe

NAME = "webhooks"

_HOUR = 3600
RETRY_SECONDS = (1, 5, 30, 120, 600, 1800, *(hours * _HOUR for hours in (1, 2, 4, 8, 12, 20, 25)))
"""Three days in all."""


def webhook_consumer(settings: Settings) -> Consumer:
    # A request that hangs holds its lane, so there is a lane for each request that may be open.
    # Retries get a quarter, so that events which always hang leave room for the rest.
    return Consumer(
        NAME,
        classes_of(settings.webhook_kinds),
        _send,
        batch_size=100,
        lanes=settings.webhook_concurrency,
        retry_lanes=settings.webhook_concurrency // 4,
        retry_seconds=RETRY_SECONDS,
    )


async def _send(services: Services, batch: Batch) -> Failures:
    events = await describe(services.database, list(batch.entries.values()))
    async with in_background(_keep_claim(batch.claim)):
        refusals = await asyncio.gather(
            *(services.receiver.send(event.id, _body(event)) for event in events.values())
        )
    return {
        place.position: Rejected(*refusal)
        for place, refusal in zip(events, refusals, strict=True)
        if refusal
    }


def _body(event: PublicEvent) -> bytes:
    return msgspec.json.encode({"type": event.kind, "timestamp": event.occurred_at, "data": event})


async def _keep_claim(claim: Claim) -> None:
    while True:
        await asyncio.sleep(1)
        await claim.progress()
