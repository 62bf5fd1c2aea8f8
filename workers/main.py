"""The worker process."""

import asyncio

import structlog

from fanline.model.events import Consumer
from fanline.stores.queue import queue_name
from fanline.stores.services import Services
from fanline.workers.events import dispatchers
from fanline.workers.jobs import CRON_JOBS, JOBS
from fanline.workers.metrics import worker_metrics
from fanline.workers.runner import keep_working
from fanline.workers.search import run_indexer

log = structlog.get_logger()


async def work(services: Services) -> None:
    """Runs until cancelled."""
    async with worker_metrics(services), asyncio.TaskGroup() as loops:
        loops.create_task(keep_working(services, queue_name(Consumer.TIMELINE), JOBS, CRON_JOBS))
        for dispatcher in dispatchers(services).values():
            loops.create_task(dispatcher.keep_sweeping())
        loops.create_task(run_indexer(services))
        log.info("the worker is running")
