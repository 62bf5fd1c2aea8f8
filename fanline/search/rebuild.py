"""Builds a new set of indices beside the live one, then moves the alias to it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog
from sqlalchemy import text

from fanline.base.errors import CommandFailed, ServiceUnavailable
from fanline.base.ids import MAX_ID
from fanline.base.tasks import in_background
from fanline.search import builds, indices, writing
from fanline.stores.opensearch import SearchOutage
from fanline.stores.services import Services

log = structlog.get_logger()

# Long enough for a node to restart, since giving up throws away what may be hours of work.
_OUTAGE_PATIENCE_SECONDS = 120
_RETRY_SECONDS = 1
_TEND_SECONDS = 2
_SUPERSEDED = "Another `fanline reindex` took over, or this one stalled. Search is unchanged."

_COUNT = text("SELECT count(*) FROM posts WHERE repost_of_id IS NULL")


async def count_posts(services: Services) -> int:
    async with services.database.bulk() as connection:
        return int(await connection.scalar(_COUNT))


async def rebuild(services: Services, advance: Callable[[int], None]) -> None:
    """Workers write to the new build from the moment that it starts, so it misses no change."""
    if not services.search.is_on:
        raise CommandFailed("Search is off: FANLINE_OPENSEARCH_URL is not set.")
    database = services.database
    try:
        await indices.reconcile(services)
        build_id = await builds.start_building(database)
        try:
            async with in_background(_keep_tending(services, build_id)):
                await _fill(services, build_id, advance)
            if not await builds.make_live(database, build_id):
                raise CommandFailed(_SUPERSEDED)
        finally:
            await builds.retire_unfinished(database, build_id)
        await _patiently(lambda: indices.reconcile(services))
    except SearchOutage as outage:
        raise CommandFailed(f"OpenSearch did not do as asked: {outage.cause}") from None


async def renew(services: Services) -> None:
    """A worker's rebuild of an earlier version's index. If it stops, another goes on from there."""
    if not services.search.is_on or not (claim := await builds.claim_renewal(services.database)):
        return
    build_id, last_id = claim
    log.info("rebuilding the search index for this version; the old one answers meanwhile")
    # `fanline reindex` may take over.
    with suppress(CommandFailed):
        async with in_background(_keep_tending(services, build_id)):
            await _fill(services, build_id, lambda _: None, last_id)
        if await builds.make_live(services.database, build_id):
            await indices.reconcile(services)
            log.info("search uses the new index")


async def _fill(
    services: Services, build_id: int, advance: Callable[[int], None], last_id: int = MAX_ID
) -> None:
    async def report(count: int, remaining_id: int) -> None:
        nonlocal last_id
        last_id = remaining_id
        advance(count)
        await builds.note_progress(services.database, build_id, remaining_id)
        if not await builds.tend(services.database, build_id):
            raise CommandFailed(_SUPERSEDED)

    async def go_on() -> None:
        await indices.reconcile(services)
        await writing.write_range(services, 0, last_id, report, only_build_id=build_id)
        pattern = f"{services.settings.search_index_prefix}-{build_id}-*"
        await services.search.request("POST", f"/{pattern}/_refresh", patient=True)

    await _patiently(go_on)


async def _patiently(step: Callable[[], Awaitable[None]]) -> None:
    began_at = failed_at = float("-inf")
    while True:
        try:
            return await step()
        except (SearchOutage, ServiceUnavailable):
            now = time.monotonic()
            if now - failed_at > _OUTAGE_PATIENCE_SECONDS / 2:
                began_at = now
            failed_at = now
            if now - began_at > _OUTAGE_PATIENCE_SECONDS:
                raise
        await asyncio.sleep(_RETRY_SECONDS)


async def _keep_tending(services: Services, build_id: int) -> None:
    while True:
        await asyncio.sleep(_TEND_SECONDS)
        with suppress(ServiceUnavailable):
            await builds.tend(services.database, build_id)
