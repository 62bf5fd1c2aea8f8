"""Rate limits shared between processes.

A process reserves a block of a client's allowance from the shared counter and hands it out from
memory, so most requests cost no round trip, and no number of processes exceeds the limit.
"""

import asyncio
import math
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2s
from time import monotonic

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
    Action.REQUEST: "requests, or too costly ones,",
    Action.POST: "posts",
    Action.FOLLOW: "follows and other changes",
    Action.BLOCK: "blocks, mutes and unfollows",
    Action.LIKE: "likes and bookmarks",
    Action.LIST: "changes to lists",
    Action.GROUP: "changes to groups",
    Action.MODERATE: "reports and hidden posts",
    Action.MARK: "read markers",
    Action.SEARCH: "searches",
    Action.SIGN_UP: "sign-ups",
    Action.SIGN_IN: "password attempts",
}


@dataclass(slots=True)
class _Allowance:
    """What this process holds of one client's current window."""

    action: Action
    per: Per
    client: int | str
    rate: Rate
    left: int = 0
    """Below zero, a debt. It ends with the window."""
    is_last_block: bool = False
    ends_at: float = 0
    reserving: asyncio.Lock = field(default_factory=asyncio.Lock)

    def take(self, amount: int) -> bool:
        if self.left >= amount and monotonic() < self.ends_at:
            self.left -= amount
            return True
        return False


class RateLimiter:
    def __init__(self, settings: Settings, queue_redis: Redis) -> None:
        self._rules = parse_rules(settings.rate_limits)
        self._counters = Counters(queue_redis)
        self._allowance = lru_cache(REMEMBERED_KEYS)(self._new_allowance)

    async def spend(self, action: Action, account: int | str | None, address: str | None) -> None:
        """Counts one action or raises RateLimited. `account` is an id or, to sign in, a handle."""
        for allowance in self._allowances_of(action, account, address):
            if not allowance.take(1):
                await self._reserve(allowance, 1)

    def charge(self, requests: int, account: int | None, address: str | None) -> None:
        """Counts work that is done already. What this process's block cannot cover is a debt."""
        for allowance in self._allowances_of(Action.REQUEST, account, address):
            allowance.left -= requests

    async def settle(self, account: int | None, address: str | None) -> None:
        """Returns with no debt on either allowance, or raises RateLimited."""
        allowances = self._allowances_of(Action.REQUEST, account, address)
        while owing := [allowance for allowance in allowances if allowance.left < 0]:
            await self._reserve(owing[0], 0)

    def limits_requests_of(self, account: int | None, address: str | None) -> bool:
        """Whether this account, or else this visitor, has a `request` limit of its own."""
        per = Per.ADDRESS if account is None else Per.ACCOUNT
        return address is not None and (Action.REQUEST, per) in self._rules

    def _allowances_of(
        self, action: Action, account: int | str | None, address: str | None
    ) -> list[_Allowance]:
        # The account goes first, so that one over its limit takes nothing from its neighbours.
        own = account is not None and self._allowance(
            action, Per.ACCOUNT, _digest(account) if isinstance(account, str) else account
        )
        shared = address is not None and self._allowance(
            action, Per.ADDRESS, subscriber_of(address)
        )
        return [each for each in (own, shared) if each]

    def _new_allowance(self, action: Action, per: Per, client: int | str) -> _Allowance | None:
        rate = self._rules.get((action, per))
        return _Allowance(action, per, client, rate) if rate else None

    async def _reserve(self, allowance: _Allowance, amount: int) -> None:
        """Fetches the debt and the next block from the shared counter, and takes `amount`."""
        action, per, rate = allowance.action, allowance.per, allowance.rate
        async with allowance.reserving:
            while not allowance.take(amount):
                if allowance.ends_at <= monotonic():
                    allowance.left, allowance.is_last_block = 0, False
                if allowance.is_last_block:
                    seconds = max(1, math.ceil(allowance.ends_at - monotonic()))
                    raise RateLimited(
                        f"Too many {_COUNTED[action]} for this {per}: the limit is {rate.limit} in "
                        f"{rate.window_seconds} s. Try again in {seconds} s.",
                        seconds,
                    )
                key = f"fanline:rate:{action}:{per}:{rate.window_seconds}:{allowance.client}"
                asked = max(1, rate.limit // BLOCKS_PER_WINDOW[action]) - allowance.left
                total, allowance.ends_at = await self._counters.add(key, asked, rate.window_seconds)
                allowance.left += max(0, min(asked, rate.limit - (total - asked)))
                allowance.is_last_block = total >= rate.limit


def _digest(handle: str) -> str:
    """What is typed as a handle has any length, and is sometimes a password."""
    return blake2s(handle.encode(errors="replace"), digest_size=12).hexdigest()
