"""What a worker does for each outbox event. All of it is safe to repeat, in any order."""

from contextlib import suppress

from fanline.base.errors import ServiceUnavailable
from fanline.feeds.delivery import review_delivery
from fanline.feeds.fanout import fan_out
from fanline.model.events import (
    AccountErasureDue,
    Consumer,
    DeliveryReviewDue,
    PostCreated,
    ReactionErasureDue,
)
from fanline.model.posts import POSTS
from fanline.stores.cache.client import CacheUnavailable
from fanline.stores.event_log import Claim
from fanline.stores.services import Services
from fanline.usecases.cache_step import update_cache
from fanline.usecases.consumers import Dispatcher
from fanline.usecases.erasure import erase_account
from fanline.usecases.post_deletion import erase_reactions


async def deliver(services: Services, claim: Claim) -> None:
    """Brings the cache up to date with an event, and then tells the open streams."""
    event = claim.event
    try:
        await update_cache(services, [event])
        if isinstance(event, PostCreated):
            # Cached once here, so that a celebrity's readers do not all miss it together.
            await POSTS.get_one(services, event.post_id)
            await fan_out(services, claim, event)
    except CacheUnavailable:
        # Streams read PostgreSQL meanwhile, so they need not wait for the cache to come back.
        if not claim.has_failed_before:
            with suppress(ServiceUnavailable):
                await services.queue.announce(event)
        raise
    await services.queue.announce(event)


async def keep_up(services: Services, claim: Claim) -> None:
    match event := claim.event:
        case DeliveryReviewDue():
            await review_delivery(services, claim, event.account_id)
        case AccountErasureDue():
            await erase_account(services, claim, event.account_id)
        case ReactionErasureDue():
            await erase_reactions(services, claim, event.post_id)
        case _:
            raise TypeError(f"{type(event).__name__} is no upkeep event")


def dispatchers(services: Services) -> dict[Consumer, Dispatcher]:
    return {
        Consumer.TIMELINE: Dispatcher(services, Consumer.TIMELINE, deliver),
        Consumer.UPKEEP: Dispatcher(services, Consumer.UPKEEP, keep_up),
    }
