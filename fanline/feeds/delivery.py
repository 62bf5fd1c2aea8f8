"""Whether an author's posts are pushed to followers or pulled by them, and moving between the two.

A reader pulls exactly the authors that its list names. So promotion goes in three steps: both push
and pull; drop the followers' lists, which are then rebuilt naming the author; stop pushing.
Demotion is one step, because a list that still pulls the author is right as it is.
"""

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from fanline.feeds.followers import follower_batches
from fanline.feeds.lists import home_lists
from fanline.model.events import DeliveryReviewDue
from fanline.settings import Settings
from fanline.stores import event_log
from fanline.stores.event_log import Claim
from fanline.stores.services import Services

DELIVERY = text("SELECT delivery, follower_count, delivery_version FROM users WHERE id = :id")
_MOVE = text("""
    UPDATE users SET delivery = :delivery, delivery_version = delivery_version + 1
    WHERE id = :id AND delivery_version = :version
""")
_CANDIDATES = text("""
    SELECT id, delivery, follower_count FROM users
    WHERE delivery <> 'push' OR follower_count >= greatest(:threshold, 1)
""")


def needs_review(settings: Settings, delivery: str, follower_count: int) -> bool:
    if delivery == "push":
        return follower_count >= settings.celebrity_threshold
    # Well below the threshold, so that one follower coming and going moves nobody.
    return delivery == "pull" and follower_count * 2 < settings.celebrity_threshold


async def review_all(connection: AsyncConnection, settings: Settings) -> None:
    """Has a worker review every account that needs it, after follows were written in bulk."""
    rows = await connection.execute(_CANDIDATES, {"threshold": settings.celebrity_threshold})
    due = [DeliveryReviewDue(row.id) for row in rows if needs_review(settings, *row[1:])]
    await event_log.record(connection, due)


async def review_delivery(services: Services, claim: Claim, account_id: int) -> None:
    """Takes steps until none is due. The version keeps a slow worker from skipping one."""
    database = services.database
    while True:
        [(delivery, follower_count, version)] = await database.rows(DELIVERY, id=account_id)
        if delivery == "both":
            async for follower_ids, _ in follower_batches(database, account_id):
                await home_lists(services).drop(follower_ids)
                await claim.progress()
            next_delivery = "pull"
        elif needs_review(services.settings, delivery, follower_count):
            next_delivery = "both" if delivery == "push" else "push"
        else:
            return
        await database.run(_MOVE, id=account_id, delivery=next_delivery, version=version)
