"""Pushing a new post into its author's followers' timelines."""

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
        lists = home_lists(services)
        async for follower_ids, position in follower_batches(database, author_id, claim.checkpoint):
            await lists.push(follower_ids, post.post_id)
            await claim.progress(position)
    FANOUT_LATENCY.observe(claim.age_seconds)
    # No follow asks for a review when it is the threshold that has changed.
    if needs_review(services.settings, delivery, follower_count):
        async with changing(services) as change:
            change.emit(DeliveryReviewDue(author_id))
