"""The queue's Redis: waking workers, and announcing events to the API processes."""

import asyncio
from collections.abc import Mapping, Sequence

import msgspec
import structlog
from arq import ArqRedis
from redis import RedisError

from fanline.base.errors import CommandFailed, ServiceUnavailable
from fanline.model.events import Announcement, Consumer, Event
from fanline.settings import Settings
from fanline.stores.redis_pools import make_pool
from fanline.stores.system_state import SystemState

log = structlog.get_logger()

HANDLE_ENTRIES_JOB = "handle_entries"
TIMEOUT_SECONDS = 2
_ENTRIES_PER_JOB = 50
# The sweeper takes over long before this, so an older job would find nothing to do.
_JOB_EXPIRY_SECONDS = 60


class QueueUnavailable(ServiceUnavailable):
    def __init__(self) -> None:
        super().__init__("The queue is not answering. Try again shortly.")


def queue_name(consumer: Consumer) -> str:
    """Indexing has a queue of its own, so that a slow search server holds up no timeline."""
    return "fanline:search" if consumer is Consumer.SEARCH else "fanline:jobs"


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
    def __init__(self, settings: Settings, state: SystemState) -> None:
        self.redis = connect_queue(settings)
        # Pub/sub ignores database numbers, so the name has to keep deployments apart.
        number = self.redis.connection_pool.connection_kwargs.get("db", 0)
        self.channel = f"fanline:{number}:events"
        self._state = state
        self._waiting: dict[Consumer, list[int]] = {}
        self._enqueuing: asyncio.Task[None] | None = None

    async def announce(self, event: Event) -> None:
        await self._state.ensure_fresh()
        message = msgspec.json.encode(Announcement(event, self._state.time_microseconds()))
        try:
            await self.redis.publish(self.channel, message)
        except (RedisError, OSError) as error:
            raise QueueUnavailable from error

    def wake_workers(self, entry_ids: Mapping[Consumer, Sequence[int]]) -> None:
        """Enqueues jobs without making the caller wait. The sweeper finds whatever this misses."""
        for consumer, ids in entry_ids.items():
            self._waiting.setdefault(consumer, []).extend(ids)
        if self._enqueuing is None or self._enqueuing.done():
            self._enqueuing = asyncio.create_task(self._enqueue_waiting())

    async def _enqueue_waiting(self) -> None:
        while self._waiting:
            waiting, self._waiting = self._waiting, {}
            try:
                for consumer, ids in waiting.items():
                    for start in range(0, len(ids), _ENTRIES_PER_JOB):
                        await self.redis.enqueue_job(
                            HANDLE_ENTRIES_JOB,
                            consumer.value,
                            ids[start : start + _ENTRIES_PER_JOB],
                            _queue_name=queue_name(consumer),
                            _expires=_JOB_EXPIRY_SECONDS,
                        )
            except (RedisError, OSError) as error:
                log.warning("jobs were left to the sweeper", cause=type(error).__name__)

    async def close(self) -> None:
        if self._enqueuing:
            await self._enqueuing
        await self.redis.aclose(close_connection_pool=True)
