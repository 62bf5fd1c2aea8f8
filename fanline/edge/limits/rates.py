"""Rate limits shared between processes.

A process reserves a block of a client's allowance from the shared counter and hands it out from
memory, so most requests cost no round trip, and no number of processes exceeds the limit.
"""

import asyncio
import math
from dataclasses import dataclass, field
from hashlib import blake2s
from time import monotonic

from cachetools import LRUCache
from redis.asyncio import Redis

from fanline.base.errors import RateLimited
from fanline.edge.limits.addresses import subscriber_of
from fanline.edge.limits.counters import REMEMBERED_KEYS, Counters
from fanline.settings import Settings
from fanline.settings.rates import Action, Per, Rate, parse_rules

__all__ = ["Action", "RateLimiter"]

# What one process has reserved, another cannot use. So blocks are 2% of the limit on requests,
# where the round trip would show, and next to nothing on actions that are slow anyway.
BLOCKS_PER_WINDOW = dict.fromkeys(Action, 1000) | {Action.REQUEST: 50}

_COUNTED = {
    Action.REQUEST: "requests",
    Action.POST: "posts",
    Action.FOLLOW: "follows and other changes",
    Action.LIKE: "likes",
    Action.SEARCH: "searches",
    Action.SIGN_UP: "sign-ups",
    Action.SIGN_IN: "password attempts",
}


@dataclass(slots=True)
class _Allowance:
    """What this process holds of one client's current window."""

    left: int = 0
    is_last_block: bool = False
    ends_at: float = 0
    reserving: asyncio.Lock = field(default_factory=asyncio.Lock)

    def take(self) -> bool:
        if self.left and monotonic() < self.ends_at:
            self.left -= 1
            return True
        return False


class RateLimiter:
    def __init__(self, settings: Settings, queue_redis: Redis) -> None:
        self._rules = parse_rules(settings.rate_limits)
        self._counters = Counters(queue_redis)
        self._allowances: LRUCache[tuple[Action, Per, int | str], _Allowance] = LRUCache(
            REMEMBERED_KEYS
        )

    async def spend(self, action: Action, account: int | str | None, address: str | None) -> None:
        """Counts one action or raises RateLimited. `account` is an id or, to sign in, a handle."""
        # The account goes first, so that one over its limit takes nothing from its neighbours.
        if account is not None:
            client = _digest(account) if isinstance(account, str) else account
            await self._spend(action, Per.ACCOUNT, client)
        if address is not None:
            await self._spend(action, Per.ADDRESS, subscriber_of(address))

    async def _spend(self, action: Action, per: Per, client: int | str) -> None:
        rate = self._rules.get((action, per))
        if rate is None:
            return
        try:
            allowance = self._allowances[action, per, client]
        except KeyError:
            allowance = self._allowances[action, per, client] = _Allowance()
        if allowance.take():
            return
        async with allowance.reserving:
            if allowance.take():
                return
            if not allowance.is_last_block or allowance.ends_at <= monotonic():
                key = f"fanline:rate:{action}:{per}:{rate.window_seconds}:{client}"
                if await self._reserve(allowance, key, rate, BLOCKS_PER_WINDOW[action]):
                    return
        seconds = max(1, math.ceil(allowance.ends_at - monotonic()))
        raise RateLimited(
            f"Too many {_COUNTED[action]} for this {per}: the limit is {rate.limit} in "
            f"{rate.window_seconds} s. Try again in {seconds} s.",
            seconds,
        )

    async def _reserve(self, allowance: _Allowance, key: str, rate: Rate, blocks: int) -> bool:
        """Fetches the next block, if there is one, and takes the first of it."""
        block = max(1, rate.limit // blocks)
        total, allowance.ends_at = await self._counters.add(key, block, rate.window_seconds)
        granted = min(block, rate.limit - (total - block))
        allowance.left = max(0, granted - 1)
        allowance.is_last_block = total >= rate.limit
        return granted > 0


def _digest(handle: str) -> str:
    """What is typed as a handle has any length, and is sometimes a password."""
    return blake2s(handle.encode(errors="replace"), digest_size=12).hexdigest()
