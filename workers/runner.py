"""Runs arq, and keeps it running."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import structlog
from arq.cron import CronJob
from arq.worker import Function, Worker
from redis import RedisError

from fanline.base.errors import ServiceUnavailable
from fanline.base.tasks import stop_tasks
from fanline.stores.queue import connect_queue
from fanline.stores.services import Services

log = structlog.get_logger()

Context = dict[Any, Any]
"""What arq hands to a job."""

_JOBS_AT_ONCE = 32
# Longer work is cut off, and the sweeper goes on from its checkpoint with no time limit.
_JOB_SECONDS = 60
_GRACE_SECONDS = 3
_INSIST_SECONDS = _GRACE_SECONDS + 1
_RECONNECT_SECONDS = 0.5
_SAME_OUTAGE_SECONDS = 10


async def keep_working(
    services: Services,
    queue: str,
    functions: Sequence[Any | Function],
    cron_jobs: Sequence[CronJob] = (),
    poll_seconds: float = 0.015,
) -> None:
    """Until cancelled. A Redis restart ends an arq worker for good, so a new one takes over."""
    failed_at = float("-inf")
    while True:
        redis = connect_queue(services.settings)
        worker = Worker(
            functions,
            queue_name=queue,
            cron_jobs=list(map(_skipped_in_an_outage, cron_jobs)),
            redis_pool=redis,
            handle_signals=False,
            poll_delay=poll_seconds,
            max_jobs=_JOBS_AT_ONCE,
            job_timeout=_JOB_SECONDS,
            # The event log records outcomes and does the retrying.
            keep_result=0,
            max_tries=1,
            retry_jobs=False,
            # arq encodes the exception of a job that expired or whose worker died.
            job_serializer=msgspec.json.Encoder(enc_hook=repr).encode,
            job_deserializer=msgspec.json.decode,
        )
        polling = asyncio.create_task(worker.main())
        try:
            await asyncio.shield(polling)
        except (RedisError, OSError) as error:
            if time.monotonic() - failed_at > _SAME_OUTAGE_SECONDS:
                log.warning("the queue is away", queue=queue, cause=type(error).__name__)
            failed_at = time.monotonic()
        finally:
            # Polling swallows one cancellation in four, so the next comes soon.
            await stop_tasks([polling], retry_seconds=poll_seconds)
            await _let_jobs_end(worker)
            await redis.aclose(close_connection_pool=True)
        await asyncio.sleep(_RECONNECT_SECONDS)


def _skipped_in_an_outage(job: CronJob) -> CronJob:
    """Its next turn comes soon enough, and the outage has been logged."""

    async def run(ctx: Context, *_: object, **__: object) -> None:
        with suppress(ServiceUnavailable):
            await job.coroutine(ctx)

    return replace(job, coroutine=run)


async def _let_jobs_end(worker: Worker) -> None:
    if jobs := list(worker.tasks.values()):
        await asyncio.wait(jobs, timeout=_GRACE_SECONDS)
        for job in jobs:
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)


async def run_until(stop: asyncio.Event, work: Coroutine[None, None, None]) -> None:
    """Cancels the work when told to, and sees to it that every part of it ends."""
    working = asyncio.create_task(work)
    working.add_done_callback(lambda _: stop.set())
    await stop.wait()
    working.cancel()
    # Before Python 3.12, `wait_for` swallows a cancellation that meets its result. The drivers use
    # it for every command, and a task group cancels its tasks only once.
    while not (await asyncio.wait([working], timeout=_INSIST_SECONDS))[0]:
        for task in asyncio.all_tasks():
            if task.cancelling():
                task.cancel()
    if not working.cancelled():
        working.result()
