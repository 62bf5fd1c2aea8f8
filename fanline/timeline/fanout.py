"""Pushing a new post into its author's followers' timelines."""

import asyncio

from fanline.graph.followers import follower_batches
from fanline.metrics import FANOUT_LATENCY
from fanline.outbox.changes import changing
from fanline.outbox.entries import Claim
from fanline.outbox.events import DeliveryReviewDue, PostCreated
from fanline.services import Services
from fanline.timeline.delivery import DELIVERY, needs_review
from fanline.timeline.lists import home_lists


async def fan_out(services: Services, claim: Claim, post: PostCreated) -> None:
    """Only lists that exist are written to, so a dormant reader costs no memory."""
    database, author_id = services.database, post.account_id
    [(delivery, follower_count, _)] = await database.rows(DELIVERY, id=author_id)
    if delivery != "pull":
        await _push_to_followers(services, claim, post)
    FANOUT_LATENCY.observe(claim.age_seconds)
    # No follow asks for a review when it is the threshold that has changed.
    if needs_review(services.settings, delivery, follower_count):
        async with changing(services) as change:
            change.emit(DeliveryReviewDue(author_id))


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
