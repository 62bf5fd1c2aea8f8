"""A process's one pub/sub connection.

It never reconnects by itself, as redis-py's PubSub would: the hub has to know of every gap.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import msgspec
import structlog
from redis import RedisError
from redis.asyncio.connection import AbstractConnection

from fanline.base.tasks import in_background
from fanline.model.events import Announcement
from fanline.stores.queue import TIMEOUT_SECONDS, QueueUnavailable
from fanline.stores.services import Services

log = structlog.get_logger()

_PING_SECONDS = 0.5
_SILENCE_SECONDS = _PING_SECONDS + 2 * TIMEOUT_SECONDS
# Beyond this Redis holds them, up to its own limit; then it hangs up, and the log has them.
_UNHANDLED_LIMIT = 10_000

_decode = msgspec.json.Decoder(Announcement).decode


class Echo(NamedTuple):
    """The answer to a ping. Whatever was published before the ping has come before it."""

    number: int
    position: int
    """The workers had finished up to here when the ping was sent."""


class Pings:
    """Outlives each connection, so that a wait for an echo can span a gap."""

    def __init__(self) -> None:
        self.number = 0
        self.is_wanted = asyncio.Event()

    def request(self) -> int:
        self.number += 1
        self.is_wanted.set()
        return self.number


class Listener:
    def __init__(self, services: Services, connection: AbstractConnection, pings: Pings) -> None:
        self._state = services.state
        self._connection = connection
        self._pings = pings
        self._heard: asyncio.Queue[Announcement | Echo | None] = asyncio.Queue(_UNHANDLED_LIMIT)

    async def receive(self, most: int) -> list[Announcement | Echo]:
        """Waits for one message, and adds those that are already here."""
        messages = [await self._heard.get()]
        messages += [self._heard.get_nowait() for _ in range(min(most - 1, self._heard.qsize()))]
        if messages[-1] is None:
            raise QueueUnavailable
        return [message for message in messages if message is not None]

    async def keep_reading(self) -> None:
        with suppress(RedisError, OSError):
            while reply := await self._connection.read_response(timeout=_SILENCE_SECONDS):
                if message := _parse(reply):
                    await self._heard.put(message)
        await self._heard.put(None)

    async def keep_pinging(self) -> None:
        # Sending on a closed connection would open a new one, which listens to nothing.
        with suppress(RedisError, OSError):
            while self._connection.is_connected:
                self._pings.is_wanted.clear()
                mark = f"{self._pings.number} {self._state.position}"
                await self._connection.send_command("PING", mark, check_health=False)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PING_SECONDS):
                        await self._pings.is_wanted.wait()


@asynccontextmanager
async def listening(services: Services, pings: Pings) -> AsyncIterator[Listener]:
    """Whatever is published after this is entered is heard, or `receive` raises."""
    connection = services.queue.redis.connection_pool.make_connection()
    try:
        try:
            await connection.send_command("SUBSCRIBE", services.queue.channel)
            await connection.read_response()
        except (RedisError, OSError) as error:
            raise QueueUnavailable from error
        listener = Listener(services, connection, pings)
        async with in_background(listener.keep_reading(), listener.keep_pinging()):
            yield listener
    finally:
        await connection.disconnect(nowait=True)


def _parse(reply: Any) -> Announcement | Echo | None:
    if reply[0] == b"pong":
        return Echo(*map(int, reply[1].split()))
    try:
        return _decode(reply[2])
    except msgspec.DecodeError as error:
        # During an upgrade, a newer process may announce in a form that is new.
        log.warning("an announcement was not understood", cause=str(error))
        return None
