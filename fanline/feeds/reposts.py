"""A repost shows its original, so the streams that hold one have to hear when that changes."""

from sqlalchemy import text

from fanline.model.events import OriginalAltered, PostAltered, PostEdited, PostHidden, PostRestored
from fanline.stores.services import Services
from fanline.usecases.alterations import DESCRIBE, alteration
from fanline.usecases.consumers import Batch, Consumer, wait_for_timelines
from fanline.usecases.transactions import transaction

_SOME_REPOSTS = text(f"""
    SELECT {DESCRIBE} FROM posts AS post WHERE id = ANY(ARRAY(
        SELECT post_id FROM reposts WHERE original_id = :original AND author_id > :after
        ORDER BY author_id LIMIT 200
    ))
""")


async def _tell_of_reposts(services: Services, batch: Batch) -> None:
    claim, [event] = batch.claim, batch.events.values()
    assert isinstance(event, PostAltered)
    after = claim.checkpoint
    while rows := await services.database.rows(_SOME_REPOSTS, original=event.post_id, after=after):
        async with transaction(services) as tx:
            tx.events += [
                alteration(OriginalAltered, repost, was_hidden=event.was_hidden) for repost in rows
            ]
        after = max(repost.author_id for repost in rows)
        await wait_for_timelines(services)
        await claim.progress(after)


REPOSTS = Consumer(
    "upkeep.reposts",
    (PostEdited, PostHidden, PostRestored),
    _tell_of_reposts,
    batch_size=1,
    lanes=2,
)
