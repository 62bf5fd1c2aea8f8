"""The worker process: its arq jobs, its cron entries, and the loops beside them."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

import structlog
from arq import cron, func

from fanline.base.errors import SearchUnavailable, ServiceUnavailable
from fanline.edge.consumers import consumers
from fanline.feeds.fanout import TIMELINE
from fanline.search import indexing, rebuild
from fanline.stores import batches, event_log, housekeeping
from fanline.stores.queue import DELIVER_JOB, QUEUE_NAME
from fanline.stores.services import Services
from fanline.usecases.consumers import SWEEP_SECONDS, Dispatcher
from fanline.workers.metrics import worker_metrics
from fanline.workers.runner import Context, keep_working

log = structlog.get_logger()

_SEARCH_UPKEEP_SECONDS = 2


class Worker:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._dispatchers = {
            each.name: Dispatcher(services, each) for each in consumers(services.settings)
        }
        self._delivering = asyncio.Semaphore(TIMELINE.lanes)

    async def run(self) -> None:
        """Until cancelled."""
        services = self._services
        await batches.register(services.database, self._dispatchers)
        jobs = [func(self._deliver_new_events, name=DELIVER_JOB)]
        cron_jobs = [
            cron(self._make_partitions, minute=7, run_at_startup=True),
            cron(self._prune, second=30, run_at_startup=True),
        ]
        async with worker_metrics(services), asyncio.TaskGroup() as loops:
            loops.create_task(keep_working(services, QUEUE_NAME, jobs, cron_jobs))
            loops.create_task(self._keep_sweeping())
            loops.create_task(self._keep_up_search(indexing.keep_up))
            # It may take hours, so it has a loop of its own.
            loops.create_task(self._keep_up_search(rebuild.renew))
            for dispatcher in self._dispatchers.values():
                loops.create_task(dispatcher.keep_running())
            log.info("the worker is running")

    async def _deliver_new_events(self, ctx: Context, *_: object, **__: object) -> None:
        """The job that every mutation enqueues. In an outage, the sweeper does its work later."""
        timeline = self._dispatchers[TIMELINE.name]
        with suppress(ServiceUnavailable):
            await self._services.queue.take_job(ctx["job_id"])
            if not (kinds := await event_log.append_pending(self._services.database)):
                return
            self._wake_others(kinds)
            if self._delivering.locked():
                timeline.wake()
                return
            async with self._delivering:
                await timeline.run_new()

    def _wake_others(self, kinds: Collection[str]) -> None:
        for dispatcher in self._dispatchers.values():
            consumer = dispatcher.consumer
            if consumer is not TIMELINE and any(kind in consumer.kind_names for kind in kinds):
                dispatcher.wake()

    async def _keep_sweeping(self) -> None:
        """Finds the events whose job was lost, whose worker died, or whose retry is due."""
        while True:
            with suppress(ServiceUnavailable):
                await event_log.append_pending(self._services.database)
            for dispatcher in self._dispatchers.values():
                dispatcher.wake()
                dispatcher.wake(for_retries=True)
            await asyncio.sleep(SWEEP_SECONDS)

    async def _keep_up_search(self, step: Callable[[Services], Awaitable[None]]) -> None:
        last_cause = None
        while True:
            try:
                await step(self._services)
            except SearchUnavailable as outage:
                # A cluster that comes back may refuse for a reason of its own.
                if repr(outage) != last_cause:
                    log.warning("indexing waits for OpenSearch", cause=repr(outage))
                last_cause = repr(outage)
            except ServiceUnavailable:
                pass
            except Exception:
                # Nothing that goes wrong with search may stop the delivery of timelines.
                log.exception("the indexer failed, and will try again")
            else:
                if last_cause:
                    log.info("OpenSearch is answering")
                last_cause = None
            await asyncio.sleep(_SEARCH_UPKEEP_SECONDS)

    async def _make_partitions(self, ctx: Context, *_: object, **__: object) -> None:
        await housekeeping.make_partitions_ahead(self._services.database)

    async def _prune(self, ctx: Context, *_: object, **__: object) -> None:
        await housekeeping.prune(self._services.database, self._services.settings)
        await event_log.prune(self._services.database, self._dispatchers)


async def work(services: Services) -> None:
    await Worker(services).run()
