"""The cache as the core sees it: batched reads, and a quick failure while it is away."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import structlog
from redis import ResponseError

from fanline.base.errors import CommandFailed, ServiceUnavailable
from fanline.base.sharing import SharedCall
from fanline.settings import Settings
from fanline.stores.cache.backend import (
    Backend,
    Node,
    PartOfCluster,
    Run,
    Script,
    Values,
    joined,
)
from fanline.stores.cache.cluster import ClusterRedis
from fanline.stores.cache.keys import JOURNAL
from fanline.stores.cache.memory import Memory, appending
from fanline.stores.cache.strangers import Strangers
from fanline.stores.system_state import SystemState

log = structlog.get_logger()

LEASE_MILLISECONDS = 10_000
"""Longer than a fill takes. While a dead process's lease lasts, its key is read from PostgreSQL."""
_CHECK_SECONDS = 0.25
_LEASE = Script("lease.lua")
_TRIAL_KEYS = (b"fanline:trial",)
_MAX_UNDELETED = 100_000
_KEYS_PER_DELETE = 1000

Result = TypeVar("Result")


class CacheUnavailable(ServiceUnavailable):
    def __init__(self) -> None:
        super().__init__("The cache is not answering.")


class _Write(NamedTuple):
    runs: Sequence[Run] = ()
    deleted: Sequence[bytes] = ()
    named: Sequence[bytes] = ()
    """In the journal."""


class Cache:
    def __init__(self, settings: Settings, state: SystemState) -> None:
        self._strangers = strangers = Strangers(settings, state.meet_cache_node)
        try:
            # Alone, a node holds every key, and a new epoch outdates them without deleting any.
            self._named = Node(settings.cache_url, lambda identity, _: strangers.meet(identity))
        except ValueError:
            raise CommandFailed("FANLINE_CACHE_URL must look like redis://host:6379/0.") from None
        self._backend: Backend = self._named
        self.max_age_seconds = settings.cache_max_age_seconds
        self._url = settings.cache_url
        self._state = state
        self._timeout_seconds = settings.cache_timeout_seconds
        self._reading = SharedCall(self._read_for_all)
        self._writing = SharedCall(self._write_for_all)
        self._undeleted: set[bytes] = set()
        self._last_read = 0
        self.reads = 0
        """How many have been sent. As a moment in time, it is what `has_caught_up` takes."""
        self.memory = Memory(settings.memory_cache_bytes, settings.cache_max_age_seconds)
        self.is_available = True

    async def get(self, keys: Sequence[bytes]) -> Values | None:
        """The values, or None if the cache is away. Afterwards, compare stamps with `epoch`."""
        await self._state.ensure_fresh()
        return await self._reading.ask(keys) if self.is_available else None

    @property
    def epoch(self) -> int:
        return self._state.cache_epoch

    def has_caught_up(self, moment: int) -> bool:
        """Whether `memory` holds nothing that was deleted before that moment."""
        return self._last_read > moment and self.is_available

    async def delete(
        self,
        keys: Sequence[bytes],
        outdate: Sequence[bytes] | None = None,
        first: Sequence[Run] = (),
    ) -> None:
        """Deletes keys from Redis, and has every process drop them, or else those in `outdate`.

        The scripts in `first` go in the same trip.
        """
        named = keys if outdate is None else outdate
        if keys or named:
            await self._writing.ask(_Write(first, keys, named))

    async def run(self, run: Run) -> None:
        if run.keys:
            await self._writing.ask(_Write([run]))

    async def lease(self, keys: Sequence[bytes], lease: bytes) -> bool:
        """Writes the lease over whatever the keys hold. False if the cache is away."""
        try:
            await self.run(Run(_LEASE, keys, (lease, LEASE_MILLISECONDS)))
        except CacheUnavailable:
            return False
        return True

    async def keep_checking(self) -> None:
        """Notices an unusable cache at start, a promotion, and the end of an outage."""
        with suppress(CacheUnavailable):
            await self._attempt(self._try_out)
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            with suppress(CacheUnavailable):
                if self.is_available:
                    await self._attempt(lambda: self._backend.check_nodes())
                else:
                    await self._recover()

    async def _try_out(self) -> None:
        """Uses each kind of command, since a server may answer and yet forbid one."""
        await self._backend.check_nodes()
        await self._backend.get(_TRIAL_KEYS, ("XRANGE", JOURNAL, "+", "+"))
        lease = Run(_LEASE, _TRIAL_KEYS, (b"", LEASE_MILLISECONDS))
        await self._write(_Write([lease], _TRIAL_KEYS, _TRIAL_KEYS))

    async def _write(self, write: _Write) -> None:
        runs, deleted, named = write
        try:
            await self._backend.write(runs, deleted, appending(named))
        except ResponseError:
            # A Redis that is out of memory still deletes, and losing the journal says it all.
            if deleted or named:
                await self._backend.write((), [*deleted, *named, JOURNAL])
            raise

    async def _recover(self) -> None:
        await self._attempt(self._try_out)
        while keys := list(islice(self._undeleted, _KEYS_PER_DELETE)):
            # Taken out first, so that a key which is outdated again meanwhile is deleted again.
            self._undeleted.difference_update(keys)
            try:
                await self._attempt(partial(self._write, _Write((), keys, keys)))
            except CacheUnavailable:
                self._undeleted.update(keys)
                raise
        log.info("the cache is back")
        self.is_available = True

    async def close(self) -> None:
        await self._reading.finish()
        await self._writing.finish()
        await self._backend.close()

    async def _read_for_all(self, wanted: list[Sequence[bytes]]) -> Sequence[Values | None]:
        try:
            values = iter(await self._call(partial(self._read, [*chain.from_iterable(wanted)])))
        except CacheUnavailable:
            return [None] * len(wanted)
        return [[*islice(values, len(keys))] for keys in wanted]

    async def _write_for_all(self, writes: list[_Write]) -> Sequence[None]:
        runs = joined(run for each in writes for run in each.runs)
        deleted = [*{key for each in writes for key in each.deleted}]
        named = [*{key for each in writes for key in each.named}]
        try:
            await self._call(partial(self._write, _Write(runs, deleted, named)))
        except CacheUnavailable:
            # A worker repeats this too, but perhaps only after the cache is being read again.
            if len(self._undeleted) < _MAX_UNDELETED:
                self._undeleted.update(deleted, named)
            raise
        return [None] * len(writes)

    async def _read(self, keys: Sequence[bytes]) -> Values:
        self.reads += 1
        values, entries = await self._backend.get(keys, self.memory.reading_journal())
        self.memory.catch_up(entries, self.epoch)
        self._last_read = self.reads
        if not entries:
            await self._write(_Write(named=_TRIAL_KEYS))  # Starts a journal.
        return values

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
                        seed = self._named.address
                        self._backend = ClusterRedis(self._url, self._strangers, seed)
                    return await command()
        except Exception as error:
            # Includes an answer that makes no sense, from something that is only like Redis.
            if self.is_available:
                log.warning(
                    "the cache is away; reading PostgreSQL",
                    setting="FANLINE_CACHE_URL",
                    cause=repr(error),
                )
            self.is_available = False
            raise CacheUnavailable from error
