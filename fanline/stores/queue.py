"""The queue's Redis: waking workers, and announcing events to the API processes."""

import asyncio
from contextlib import suppress

import msgspec
import structlog
from arq import ArqRedis
from redis import RedisError

from fanline.base.errors import CommandFailed, ServiceUnavailable
from fanline.settings import Settings
from fanline.stores.redis_pools import make_pool

log = structlog.get_logger()

QUEUE_NAME = "fanline:work"
DELIVER_JOB = "deliver_new_events"
TIMEOUT_SECONDS = 2
# The sweeper takes over long before this, so an older job would find nothing to do.
_JOB_EXPIRY_SECONDS = 60
# A job costs several times what a post does, so the busier a process, the longer its events gather.
_GAP_SECONDS_PER_CHANGE = 0.015
_LONGEST_GAP_SECONDS = 0.15


class QueueUnavailable(ServiceUnavailable):
    def __init__(self) -> None:
        super().__init__("The queue is not answering. Try again shortly.")


def connect_queue(settings: Settings) -> ArqRedis:
    try:
        pool = make_pool(
            settings.queue_url,
            max_connections=64,
            timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            socket_timeout=TIMEOUT_SECONDS,
        )
    except ValueError:
        raise CommandFailed("FANLINE_QUEUE_URL must look like redis://host:6379/0.") from None
    # arq would pickle, which lets whoever can write to Redis run code.
    return ArqRedis(pool, job_serializer=msgspec.json.encode, job_deserializer=msgspec.json.decode)


class Queue:
    def __init__(self, settings: Settings) -> None:
        self.redis = connect_queue(settings)
        # Pub/sub ignores database numbers, so the name has to keep deployments apart.
        number = self.redis.connection_pool.connection_kwargs.get("db", 0)
        self.channel = f"fanline:{number}:log"
        self._changes_waiting = 0
        self._enqueuing: asyncio.Task[None] | None = None

    async def announce(self, message: msgspec.Struct) -> None:
        try:
            await self.redis.publish(self.channel, msgspec.json.encode(message))
        except (RedisError, OSError) as error:
            raise QueueUnavailable from error

    def wake_workers(self) -> None:
        """Enqueues a job without making the caller wait. Calls made meanwhile share the next."""
        self._changes_waiting += 1
        if self._enqueuing is None or self._enqueuing.done():
            self._enqueuing = asyncio.create_task(self._enqueue())

    async def _enqueue(self) -> None:
        while changes := self._changes_waiting:
            self._changes_waiting = 0
            try:
                await self.redis.enqueue_job(
                    DELIVER_JOB, _queue_name=QUEUE_NAME, _expires=_JOB_EXPIRY_SECONDS
                )
            except (RedisError, OSError) as error:
                log.warning("jobs were left to the sweeper", cause=type(error).__name__)
            await asyncio.sleep(min(changes * _GAP_SECONDS_PER_CHANGE, _LONGEST_GAP_SECONDS))

    async def take_job(self, job_id: str) -> None:
        """arq lists a job until it ends, and at each poll every worker asks who has it.

        If this worker dies, the sweeper does the work.
        """
        with suppress(RedisError, OSError):
            await self.redis.zrem(QUEUE_NAME, job_id)

    async def close(self) -> None:
        if self._enqueuing:
            await self._enqueuing
        await self.redis.aclose(close_connection_pool=True)
