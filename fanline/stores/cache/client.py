"""The cache as the core sees it: batched reads, and a quick failure while it is away."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import structlog
from redis import RedisError
from redis.exceptions import RedisClusterException

from fanline.base.errors import CommandFailed, ServiceUnavailable
from fanline.settings import Settings
from fanline.stores.cache.backend import Argument, Backend, Node, PartOfCluster, Script
from fanline.stores.cache.cluster import ClusterRedis
from fanline.stores.system_state import SystemState

log = structlog.get_logger()

LEASE_MILLISECONDS = 10_000
"""Longer than a fill takes. While a dead process's lease lasts, its key is read from PostgreSQL."""
_CHECK_SECONDS = 0.25
_LEASE = Script("lease.lua")

Result = TypeVar("Result")
Values = list[bytes | None]


class CacheUnavailable(ServiceUnavailable):
    def __init__(self) -> None:
        super().__init__("The cache is not answering.")


class Cache:
    def __init__(self, settings: Settings, state: SystemState) -> None:
        try:
            self._named = Node(settings.cache_url, state.meet_cache_node)
        except ValueError:
            raise CommandFailed("FANLINE_CACHE_URL must look like redis://host:6379/0.") from None
        self._backend: Backend = self._named
        self.max_age_seconds = settings.cache_max_age_seconds
        self._url = settings.cache_url
        self._state = state
        self._timeout_seconds = settings.cache_timeout_seconds
        self._waiting: list[tuple[Sequence[bytes], asyncio.Future[Values | None]]] = []
        self._fetching: asyncio.Task[None] | None = None
        self.is_available = True

    async def get(self, keys: Sequence[bytes]) -> Values | None:
        """The values, or None if the cache is away. Compare their stamps with `epoch` afterwards.

        One read is in flight at a time, and the calls made meanwhile share the next. So the busier
        a process is, the less each costs.
        """
        await self._state.ensure_fresh()
        if not self.is_available:
            return None
        loop = asyncio.get_running_loop()
        if self._fetching is None or self._fetching.done():
            self._fetching = loop.create_task(self._keep_fetching())
        answer: asyncio.Future[Values | None] = loop.create_future()
        self._waiting.append((keys, answer))
        return await answer

    @property
    def epoch(self) -> int:
        return self._state.cache_epoch

    async def delete(self, keys: Sequence[bytes]) -> None:
        if keys:
            await self._call(lambda: self._backend.delete(keys))

    async def run(
        self,
        script: Script,
        keys: Sequence[bytes],
        shared: Sequence[Argument],
        per_key: Sequence[Argument] = (),
    ) -> None:
        if keys:
            await self._call(lambda: self._backend.run(script, keys, shared, per_key))

    async def lease(self, keys: Sequence[bytes], lease: bytes) -> bool:
        """Writes the lease over whatever the keys hold. False if the cache is away."""
        try:
            await self.run(_LEASE, keys, (lease, LEASE_MILLISECONDS))
        except CacheUnavailable:
            return False
        return True

    async def keep_checking(self) -> None:
        """Notices a promotion under an open connection, and the end of an outage."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            with suppress(CacheUnavailable):
                await self._attempt(lambda: self._backend.check_nodes())
                if not self.is_available:
                    log.info("the cache is back")
                    self.is_available = True

    async def close(self) -> None:
        if self._fetching:
            await self._fetching
        await self._backend.close()

    async def _keep_fetching(self) -> None:
        while self._waiting:
            await self._fetch_waiting()
            # Those just answered ask again in this turn of the loop.
            await asyncio.sleep(0)

    async def _fetch_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        keys = [key for wanted, _ in waiting for key in wanted]
        values = None
        try:
            with suppress(CacheUnavailable):
                values = await self._call(lambda: self._backend.get(keys))
        except Exception:
            # Raising would leave the next batch waiting. These callers read PostgreSQL.
            log.exception("reading the cache failed")
        finally:
            start = 0
            for wanted, answer in waiting:
                if not answer.done():
                    answer.set_result(values and values[start : start + len(wanted)])
                start += len(wanted)

    async def _call(self, command: Callable[[], Awaitable[Result]]) -> Result:
        if not self.is_available:
            raise CacheUnavailable
        return await self._attempt(command)

    async def _attempt(self, command: Callable[[], Awaitable[Result]]) -> Result:
        try:
            async with asyncio.timeout(self._timeout_seconds):
                try:
                    return await command()
                except PartOfCluster:
                    if self._backend is self._named:
                        meet = self._state.meet_cache_node
                        self._backend = ClusterRedis(self._url, meet, self._named.address)
                    return await command()
        except (RedisError, RedisClusterException, OSError, ServiceUnavailable) as error:
            if self.is_available:
                log.warning("the cache is away; reading PostgreSQL", cause=repr(error))
            self.is_available = False
            raise CacheUnavailable from error
