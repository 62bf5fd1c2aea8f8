"""Handles search's outbox entries, by the posts' current state."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import msgspec
import structlog

from fanline.base.errors import SearchUnavailable, ServiceUnavailable
from fanline.model.events import Consumer, PostCreated, PostDeleted, PostsImported
from fanline.search import builds, indices, trends, writing
from fanline.stores import event_log
from fanline.stores.event_log import Claim
from fanline.stores.opensearch import SearchOutage
from fanline.stores.services import Services

log = structlog.get_logger()

BATCH = 500


class DocumentRejected(Exception):
    pass


async def claim_batch(services: Services) -> tuple[dict[int, list[Claim]], list[Claim]]:
    """The entries that are due: those about one post, by its id, and those about a range."""
    posts: dict[int, list[Claim]] = {}
    ranges = []
    if not services.search.is_on and (await builds.current(services.database)).in_use:
        # Other workers have search on. If they are gone, `keep_up` will retire their builds.
        return {}, []
    for claim in await event_log.claim_oldest(services.database, Consumer.SEARCH, BATCH):
        try:
            event = claim.event
        except msgspec.DecodeError as error:
            await event_log.fail(services.database, claim, error)
            continue
        if isinstance(event, PostCreated | PostDeleted):
            posts.setdefault(event.post_id, []).append(claim)
        elif isinstance(event, PostsImported) and event.first_id == event.last_id:
            posts.setdefault(event.first_id, []).append(claim)
        else:
            ranges.append(claim)
    return posts, ranges


async def index_posts(services: Services, claims_by_post: dict[int, list[Claim]]) -> None:
    """Raises in an outage, once the entries have been put back."""
    if not claims_by_post:
        return
    database = services.database
    async with _settling(services, [c for claims in claims_by_post.values() for c in claims]):
        posts = await writing.read_these(database, claims_by_post)
        deleted_ids = claims_by_post.keys() - {post.id for post in posts}
        await trends.record(database, posts)
        await trends.forget(database, deleted_ids)
        # With no build there is nothing to write to, and the first build will copy every post.
        refusals = await writing.write(services, posts, deleted_ids)
        done, deferred = [], []
        for post_id, claims in claims_by_post.items():
            if post_id in refusals.deferred:
                deferred += claims
            elif cause := refusals.rejected.get(post_id):
                log.error("OpenSearch rejected a post", post=post_id, cause=cause)
                for claim in claims:
                    await event_log.fail(database, claim, DocumentRejected(cause))
            else:
                done += claims
        await event_log.finish(database, done)
        if deferred:
            await event_log.postpone(
                database, deferred, SearchOutage(min(refusals.deferred.values()))
            )


async def index_range(services: Services, claim: Claim) -> None:
    """Resumes from the entry's checkpoint: the highest id that is still to do."""

    async def report(_: int, remaining_id: int) -> None:
        await claim.progress(remaining_id)

    async with _settling(services, [claim]):
        event = claim.event
        assert isinstance(event, PostsImported)
        last_id = claim.checkpoint or event.last_id
        if not claim.checkpoint:
            await trends.record_range(services.database, event.first_id, last_id, claim.progress)
        if (await builds.current(services.database)).in_use:
            await writing.write_range(services, event.first_id, last_id, report)
        await event_log.finish(services.database, [claim])


@asynccontextmanager
async def _settling(services: Services, claims: Sequence[Claim]) -> AsyncIterator[None]:
    try:
        yield
    except (SearchUnavailable, ServiceUnavailable) as outage:
        await event_log.postpone(services.database, claims, outage)
        raise
    except Exception as error:
        log.exception("indexing failed", entries=[claim.id for claim in claims])
        for claim in claims:
            await event_log.fail(services.database, claim, error)


async def keep_up(services: Services) -> None:
    """The housekeeping that each worker does every few seconds."""
    database = services.database
    await trends.prune(database)
    await builds.retire_abandoned(database, "building")
    if services.search.is_on:
        await builds.tend(database, (await builds.ensure_live(database)).live_id)
        await indices.reconcile(services)
    else:
        # Entries are about to be finished without indexing, so this build can never be complete.
        await builds.retire_abandoned(database, "live")


async def drain(services: Services) -> None:
    """Does all that a worker would do now, and makes it searchable before it returns."""
    await keep_up(services)
    while any(batch := await claim_batch(services)):
        await index_posts(services, batch[0])
        for claim in batch[1]:
            await index_range(services, claim)
    if services.search.is_on:
        await services.search.request("POST", f"/{services.search.alias}/_refresh", patient=True)
