"""The indexer: woken by arq jobs, it takes whatever entries are due in bulk."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
from arq import func

from fanline.base.errors import SearchUnavailable, ServiceUnavailable
from fanline.model.events import Consumer
from fanline.search import indexing
from fanline.stores import event_log
from fanline.stores.event_log import Claim
from fanline.stores.queue import HANDLE_ENTRIES_JOB, queue_name
from fanline.stores.services import Services
from fanline.workers.runner import Context, keep_working

log = structlog.get_logger()

_SWEEP_SECONDS = 1
# Lets a busy site's posts gather into one request.
_GATHER_SECONDS = 0.1
_UPKEEP_SECONDS = 2


async def run_indexer(services: Services) -> None:
    """Runs until cancelled."""
    woken = asyncio.Event()

    async def wake(ctx: Context, *_: object, **__: object) -> None:
        woken.set()

    queue, jobs = queue_name(Consumer.SEARCH), [func(wake, name=HANDLE_ENTRIES_JOB)]
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(keep_working(services, queue, jobs, poll_seconds=_GATHER_SECONDS))
        tasks.create_task(_keep_up(services))
        tasks.create_task(_keep_indexing(services, woken, tasks))


async def _keep_indexing(
    services: Services, woken: asyncio.Event, tasks: asyncio.TaskGroup
) -> None:
    filling: asyncio.Task[None] | None = None
    while True:
        woken.clear()
        pause_seconds: float = _SWEEP_SECONDS
        with _surviving():
            posts, ranges = await indexing.claim_batch(services)
            # A range may take hours, so it runs beside new posts, one at a time.
            if ranges and (filling is None or filling.done()):
                filling = tasks.create_task(_fill(services, ranges.pop()))
            if ranges:
                busy = SearchUnavailable("Waiting for another range of posts.")
                await event_log.postpone(services.database, ranges, busy)
            await indexing.index_posts(services, posts)
            if len(ranges) + sum(map(len, posts.values())) >= indexing.BATCH:
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_SWEEP_SECONDS):
                    await woken.wait()
            pause_seconds = _GATHER_SECONDS
        await asyncio.sleep(pause_seconds)


async def _fill(services: Services, claim: Claim) -> None:
    with _surviving():
        await indexing.index_range(services, claim)


async def _keep_up(services: Services) -> None:
    was_answering = True
    while True:
        with _surviving():
            try:
                await indexing.keep_up(services)
            except SearchUnavailable as outage:
                if was_answering:
                    log.warning("indexing waits for OpenSearch", cause=repr(outage))
                was_answering = False
            else:
                if not was_answering:
                    log.info("OpenSearch is answering")
                was_answering = True
        await asyncio.sleep(_UPKEEP_SECONDS)


@contextmanager
def _surviving() -> Iterator[None]:
    """Nothing that goes wrong with search may stop the process, which also delivers timelines."""
    try:
        yield
    except (SearchUnavailable, ServiceUnavailable):
        # The entries stay in the outbox, with the cause.
        pass
    except Exception:
        log.exception("the indexer failed, and will try again")
