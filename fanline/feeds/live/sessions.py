"""Tells sockets and streams when their token stops working."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from fanline.base.errors import Unauthenticated
from fanline.model.events import AccountChanged, Event, SessionRevoked
from fanline.stores.services import Services
from fanline.usecases.sessions import Caller, recognise

OnEnd = Callable[[], None]


class Sessions:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._watchers: dict[int, dict[OnEnd, str]] = {}
        """By account, each with the hash of its token."""

    def __bool__(self) -> bool:
        return bool(self._watchers)

    @contextmanager
    def watching(self, caller: Caller, on_end: OnEnd) -> Iterator[None]:
        """`on_end` may be called more than once."""
        account_id, token_hash, expires_at = caller.account_id, caller.token_hash, caller.expires_at
        if not (account_id and token_hash and expires_at):
            yield
            return
        seconds_left = (expires_at - datetime.now(UTC)).total_seconds()
        expiry = asyncio.get_running_loop().call_later(seconds_left, on_end)
        watchers = self._watchers.setdefault(account_id, {})
        watchers[on_end] = token_hash
        try:
            yield
        finally:
            expiry.cancel()
            del watchers[on_end]
            if not watchers:
                del self._watchers[account_id]

    async def check(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, SessionRevoked):
                self._end(event.account_id, event.token_hash)
            elif isinstance(event, AccountChanged):
                for token_hash in set(self._watchers.get(event.account_id, {}).values()):
                    try:
                        await recognise(self._services, token_hash)
                    except Unauthenticated:
                        self._end(event.account_id, token_hash)

    def _end(self, account_id: int, token_hash: str) -> None:
        for on_end, watched in list(self._watchers.get(account_id, {}).items()):
            if watched == token_hash:
                on_end()
