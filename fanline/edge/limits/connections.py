"""How many sockets and event streams each account has open in this process."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from fanline.base.errors import RateLimited
from fanline.edge.limits.addresses import subscriber_of
from fanline.settings import Settings
from fanline.usecases.sessions import Caller


class ConnectionQuota:
    def __init__(self, settings: Settings) -> None:
        self._limit = settings.max_account_sockets
        # By then a socket whose client has vanished has missed its ping.
        self._retry_seconds = int(2 * settings.live_ping_seconds) + 1
        self._taken: Counter[int | str] = Counter()

    def __len__(self) -> int:
        return self._taken.total()

    @contextmanager
    def take(self, caller: Caller, address: str) -> Iterator[None]:
        """Those who are not signed in count by address. The service key has no limit."""
        holder = caller.account_id or subscriber_of(address)
        if caller.has_service_key:
            holder = "service"
        if self._taken[holder] >= self._limit and not caller.has_service_key:
            raise RateLimited(
                f"Only {self._limit} sockets and event streams may be open at once. Close one.",
                self._retry_seconds,
            )
        self._taken[holder] += 1
        try:
            yield
        finally:
            self._taken[holder] -= 1
            if not self._taken[holder]:
                del self._taken[holder]
