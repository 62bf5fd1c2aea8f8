"""Pushing a new post into its author's followers' timelines."""

import asyncio

from fanline.base.metrics import FANOUT_LATENCY
from fanline.feeds.delivery import DELIVERY, needs_review
from fanline.feeds.followers import follower_batches
from fanline.feeds.lists import home_lists
from fanline.model.events import DeliveryReviewDue, PostCreated
from fanline.stores.event_log import Claim
from fanline.stores.services import Services
from fanline.usecases.transactions import transaction


async def fan_out(services: Services, claim: Claim, post: PostCreated) -> None:
    """Only lists that exist are written to, so a dormant reader costs no memory."""
    database, author_id = services.database, post.account_id
    [(delivery, follower_count, _)] = await database.rows(DELIVERY, id=author_id)
    if delivery != "pull":
        await _push_to_followers(services, claim, post)
    FANOUT_LATENCY.observe(claim.age_seconds)
    # No follow asks for a review when it is the threshold that has changed.
    if needs_review(services.settings, delivery, follower_count):
        async with transaction(services) as tx:
            tx.emit(DeliveryReviewDue(author_id))


async def _push_to_followers(services: Services, claim: Claim, post: PostCreated) -> None:
    """PostgreSQL finds the next batch while Redis takes the last."""

    async def push(follower_ids: list[int], position: int) -> None:
        await home_lists(services).push(follower_ids, post.post_id)
        await claim.progress(position)

    pushing: asyncio.Task[None] | None = None
    try:
        async for batch in follower_batches(services.database, post.account_id, claim.checkpoint):
            # One at a time, so that a checkpoint is never ahead of a batch that failed.
            if pushing:
                await pushing
            pushing = asyncio.create_task(push(*batch))
    finally:
        if pushing:
            await pushing
