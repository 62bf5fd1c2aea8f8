"""Search's consumers of the event log. They go by the posts' current state."""

from fanline.model.events import (
    AccountChanged,
    IndexingDue,
    PostAltered,
    PostEvent,
    PostsImported,
    TrendReviewDue,
    UserDeleted,
    UserUpdated,
)
from fanline.search import builds, indices, rebuild, trends, writing
from fanline.stores import event_log
from fanline.stores.opensearch import SearchOutage
from fanline.stores.services import Services
from fanline.usecases.consumers import Batch, Consumer, Dispatcher, Failures


class DocumentRejected(Exception):
    pass


async def _index_posts(services: Services, batch: Batch) -> Failures:
    post_ids = {
        position: event.post_id
        for position, event in batch.events.items()
        if isinstance(event, IndexingDue)
        or (isinstance(event, PostEvent) and not event.repost_of_id)
    }
    database, wanted = services.database, set(post_ids.values())
    # Before the posts are read, so that the last worker to forget a tag also sees the last edit.
    altered = [each for each in batch.events.values() if isinstance(each, PostAltered)]
    await trends.forget(database, {each.post_id for each in altered if not each.repost_of_id})
    posts = await writing.read_these(database, wanted)
    deleted_ids = wanted - {post.id for post in posts}
    await trends.record(database, posts)
    # With no build there is nothing to write to, and the first build will copy every post.
    refusals = await writing.write(services, posts, deleted_ids)
    errors: dict[int, Exception] = {
        **{post_id: DocumentRejected(cause) for post_id, cause in refusals.rejected.items()},
        **{post_id: SearchOutage(cause) for post_id, cause in refusals.deferred.items()},
    }
    return {position: errors[each] for position, each in post_ids.items() if each in errors}


async def _index_range(services: Services, batch: Batch) -> None:
    """Resumes from the batch's checkpoint: the highest id that is still to do."""
    claim, [event] = batch.claim, batch.events.values()
    assert isinstance(event, PostsImported)

    async def report(_: int, remaining_id: int) -> None:
        await claim.progress(remaining_id)

    last_id = claim.checkpoint or event.last_id
    if not claim.checkpoint:
        await trends.record_range(services.database, event.first_id, last_id, claim.progress)
    if (await builds.current(services.database)).in_use:
        await writing.write_range(services, event.first_id, last_id, report)


async def _review_trends(services: Services, batch: Batch) -> None:
    for event in batch.events.values():
        if not isinstance(event, AccountChanged) or event.visibility_changed:
            await trends.review(services.database, event.account_id)
            await batch.claim.progress()


async def _may_index(services: Services) -> bool:
    """Not while only other workers have search on. If they are gone, their builds get retired."""
    return services.search.is_on or not (await builds.current(services.database)).in_use


SEARCH = Consumer(
    "search",
    (PostEvent, IndexingDue),
    _index_posts,
    batch_size=500,
    pause_seconds=0.2,
    may_run=_may_index,
)
# A range may take hours, so it runs beside new posts.
SEARCH_RANGES = Consumer(
    "search.ranges", (PostsImported,), _index_range, batch_size=1, may_run=_may_index
)
# By itself, so that a hidden account leaves the trends whatever OpenSearch is doing.
TREND_REVIEW = Consumer("search.trends", (UserUpdated, UserDeleted, TrendReviewDue), _review_trends)


async def keep_up(services: Services) -> None:
    """The housekeeping that each worker does every few seconds."""
    database = services.database
    await trends.prune(database)
    await builds.retire_abandoned_reindex(database)
    if services.search.is_on:
        await builds.tend(database, (await builds.ensure_live(database)).live_id)
        await indices.reconcile(services)
    else:
        # Events are about to be finished without indexing, so this build can never be complete.
        await builds.retire_abandoned(database)


async def drain(services: Services) -> None:
    """Does all that a worker would do now, and makes it searchable before it returns."""
    await keep_up(services)
    dispatchers = [Dispatcher(services, each) for each in (SEARCH, SEARCH_RANGES, TREND_REVIEW)]
    await event_log.append_pending(services.database)
    while any([await each.run_all() for each in dispatchers]):
        await event_log.append_pending(services.database)
    await rebuild.renew(services)
    if services.search.is_on:
        await services.search.request("POST", f"/{services.search.alias}/_refresh", patient=True)
