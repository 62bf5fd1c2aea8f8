"""Tells sockets and streams when their token stops working."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from fanline.base.errors import Unauthenticated
from fanline.model.events import AccountChanged, Event, SessionRevoked
from fanline.stores.services import Services
from fanline.usecases.sessions import Caller, check_again

OnEnd = Callable[[], None]


class Sessions:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._watchers: dict[int, dict[OnEnd, Caller]] = {}
        """By account."""

    def __bool__(self) -> bool:
        return bool(self._watchers)

    @contextmanager
    def watching(self, caller: Caller, on_end: OnEnd) -> Iterator[None]:
        """`on_end` may be called more than once."""
        account_id, expiry = caller.account_id, None
        if account_id is None:
            yield
            return
        if caller.expires_at:
            seconds_left = (caller.expires_at - datetime.now(UTC)).total_seconds()
            expiry = asyncio.get_running_loop().call_later(seconds_left, on_end)
        watchers = self._watchers.setdefault(account_id, {})
        watchers[on_end] = caller
        try:
            yield
        finally:
            if expiry:
                expiry.cancel()
            del watchers[on_end]
            if not watchers:
                del self._watchers[account_id]

    async def check(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, SessionRevoked):
                for caller in self._callers(event.account_id):
                    if caller.token_hash == event.token_hash:
                        self._end(event.account_id, caller)
            elif isinstance(event, AccountChanged):
                for caller in self._callers(event.account_id):
                    try:
                        await check_again(self._services, caller)
                    except Unauthenticated:
                        self._end(event.account_id, caller)

    def _callers(self, account_id: int) -> set[Caller]:
        return set(self._watchers.get(account_id, {}).values())

    def _end(self, account_id: int, caller: Caller) -> None:
        for on_end, watched in list(self._watchers.get(account_id, {}).items()):
            if watched == caller:
                on_end()
