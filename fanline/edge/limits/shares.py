"""How much of this process one client may hold at a time: running operations and unread output."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from fanline.base.errors import FanlineError, QueryTooComplex, ServiceUnavailable
from fanline.settings import Settings

# An account's id, or a visitor's address. None is the service key, which speaks for everyone.
Client = int | str | None

# A connection's own buffers take this much, so a response that fits in them is not counted.
SMALL_RESPONSE_BYTES = 64 * 1024
# How many clients' worth of unread output a process holds.
_SLOW_CLIENTS = 8
# What a client can still be sent when others have taken all of that.
_ASSURED_BYTES = 1_000_000


class RunningCosts:
    """Work is charged once it is done, so a client may not start much more before it has paid."""

    def __init__(self, settings: Settings) -> None:
        self._limit = settings.max_cost
        self._costs: dict[Client, int] = {}
        self._queues: WeakValueDictionary[Client, asyncio.Lock] = WeakValueDictionary()
        self._ended: dict[Client, asyncio.Event] = {}

    async def start(self, client: Client, cost: int) -> bool:
        """Waits for room, in order of arrival, and says whether it had to."""
        if not cost or (client not in self._queues and self._try_start(client, cost)):
            return False
        async with self._queues.setdefault(client, asyncio.Lock()):
            while not self._try_start(client, cost):
                await self._ended.setdefault(client, asyncio.Event()).wait()
        return True

    def end(self, client: Client, cost: int) -> None:
        if left := self._costs.pop(client, 0) - cost:
            self._costs[client] = left
        if ended := self._ended.pop(client, None):
            ended.set()

    def _try_start(self, client: Client, cost: int) -> bool:
        running = self._costs.get(client, 0) + cost
        if running <= self._limit:
            self._costs[client] = running
        return running <= self._limit


class UnreadOutput:
    """The bytes of large responses that are on their way to clients."""

    def __init__(self, settings: Settings) -> None:
        self._limit = settings.max_unread_bytes
        self._held: Counter[Client] = Counter()
        self._total = 0

    def room_for(self, client: Client) -> int:
        """The largest response that may be sent to it now."""
        if client is None:
            return max(self._shared_room, _ASSURED_BYTES)
        held = self._held.get(client, 0)
        room = min(self._limit - held, max(self._shared_room, _ASSURED_BYTES - held))
        return max(room, SMALL_RESPONSE_BYTES)

    def refusal(self, client: Client) -> FanlineError:
        """Why a response that is larger than that cannot be sent."""
        own_room = self._limit - self._held.get(client, 0)
        if client is None or self._shared_room < own_room:
            return ServiceUnavailable("The server holds too many large responses. Try again.")
        return QueryTooComplex(
            f"Over {self._limit} bytes would be waiting for you to read them. "
            "Read the earlier responses first, or ask for less."
        )

    @property
    def _shared_room(self) -> int:
        return _SLOW_CLIENTS * self._limit - self._total

    @contextmanager
    def hold(self, client: Client, size: int) -> Iterator[None]:
        self._held[client] += size
        self._total += size
        try:
            yield
        finally:
            self._total -= size
            self._held[client] -= size
            if not self._held[client]:
                del self._held[client]
