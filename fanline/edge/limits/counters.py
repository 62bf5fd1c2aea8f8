"""Counters that start again when their window ends, shared through Redis while it answers."""

import asyncio
from time import monotonic
from typing import NamedTuple

import structlog
from cachetools import LRUCache
from redis.asyncio import Redis
from redis.exceptions import RedisError

from fanline.base.sharing import SharedCall

log = structlog.get_logger()

# A frozen Redis delays a request by this much, and then only one request in each pause.
TIMEOUT_SECONDS = 0.5
PAUSE_SECONDS = 2
# Bounds memory at about 25 MB a table, however many addresses call.
REMEMBERED_KEYS = 50_000

# ARGV has an amount and a window for each key.
_ADD = """
local counts = {}
for index, key in ipairs(KEYS) do
  local total = redis.call('INCRBY', key, ARGV[2 * index - 1])
  redis.call('EXPIRE', key, ARGV[2 * index], 'NX')
  counts[index] = {total, redis.call('PTTL', key)}
end
return counts
"""


class Count(NamedTuple):
    total: int
    ends_at: float  # On this process's monotonic clock.


class Counters:
    def __init__(self, redis: Redis) -> None:
        self._script = redis.register_script(_ADD)
        self._adding = SharedCall(self._add_shared)
        self._own: LRUCache[str, Count] = LRUCache(REMEMBERED_KEYS)
        self._retry_at = 0.0

    async def add(self, key: str, amount: int, window_seconds: int) -> Count:
        """Adds to the count of all processes or, without Redis, to that of this one."""
        if monotonic() >= self._retry_at:
            if self._retry_at:
                # One request finds out whether Redis is back, and the others do not wait for it.
                self._retry_at = monotonic() + PAUSE_SECONDS
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    count = await self._adding.ask((key, amount, window_seconds))
            except (RedisError, OSError) as error:
                if not self._retry_at:
                    log.warning("rate limits are per process for now", cause=type(error).__name__)
                self._retry_at = monotonic() + PAUSE_SECONDS
            else:
                self._retry_at = 0.0
                return count
        return self._add_own(key, amount, window_seconds)

    async def _add_shared(self, additions: list[tuple[str, int, int]]) -> list[Count]:
        numbers = [number for each in additions for number in each[1:]]
        counts = await self._script([key for key, _, _ in additions], numbers)
        return [Count(total, monotonic() + left_ms / 1000) for total, left_ms in counts]

    def _add_own(self, key: str, amount: int, window_seconds: int) -> Count:
        count = self._own.get(key)
        if count is None or count.ends_at <= monotonic():
            count = Count(0, monotonic() + window_seconds)
        count = self._own[key] = Count(count.total + amount, count.ends_at)
        return count
