"""Opens a GraphQL WebSocket: the handshake, `connection_init`, and who is on the other end."""

import asyncio
from typing import Any

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from fanline.base.errors import (
    BadUserInput,
    Forbidden,
    NotFound,
    RateLimited,
    ServiceUnavailable,
    Unauthenticated,
)
from fanline.base.metrics import OPEN_SOCKETS
from fanline.edge.execution.errors import errors_of
from fanline.edge.limits.addresses import ClientAddresses
from fanline.edge.limits.origins import origin_allowed
from fanline.resolvers.context import ApiProcess, Context
from fanline.server.http import identify
from fanline.server.runner import Runner
from fanline.server.socket_frames import (
    SUBPROTOCOL,
    Close,
    CloseCode,
    ConnectionInit,
    Disconnected,
    Frames,
    Ping,
    Pong,
)
from fanline.server.socket_operations import SocketOperations

# Thousands reconnect at once after a restart. They wait here, not in the pools that pages use.
_ADMISSIONS_AT_ONCE = 4


class SocketEndpoint:
    def __init__(self, process: ApiProcess, runner: Runner) -> None:
        self._process = process
        self._settings = process.services.settings
        self._runner = runner
        self._addresses = ClientAddresses(self._settings)
        self._admitting = asyncio.Semaphore(_ADMISSIONS_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        if not origin_allowed(self._settings, scope):
            await send({"type": "websocket.close"})
            return
        frames = Frames(receive, send)
        if SUBPROTOCOL not in scope["subprotocols"]:
            await send({"type": "websocket.accept"})
            await frames.close(CloseCode.WRONG_SUBPROTOCOL, f"The subprotocol is {SUBPROTOCOL}.")
            return
        await send({"type": "websocket.accept", "subprotocol": SUBPROTOCOL})
        with OPEN_SOCKETS.labels("websocket").track_inprogress():
            try:
                await self._serve(scope, frames)
            except Close as close:
                await frames.close(close.code, close.reason)
            except (Unauthenticated, Forbidden, NotFound, BadUserInput) as error:
                await frames.close(CloseCode.FORBIDDEN, str(error))
            except RateLimited as error:
                await frames.close(CloseCode.RATE_LIMITED, str(error))
            except ServiceUnavailable as error:
                await frames.close(CloseCode.TRY_AGAIN, str(error))
            except Disconnected:
                pass
            except Exception as error:
                await frames.close(CloseCode.INTERNAL, errors_of(error)[0]["message"])

    async def _serve(self, scope: Scope, frames: Frames) -> None:
        address = self._addresses.of(scope)
        payload = await self._wait_for_init(frames)
        authorization = _credential("authorization", payload, scope)
        as_user = _credential("fanline-as-user", payload, scope)
        del payload  # It may be large, and the socket long-lived.

        async def admit() -> Context:
            """Each operation has the token checked again, and counts as a request."""
            async with self._admitting:
                caller = await identify(self._process, authorization, as_user, address)
            return Context(self._process, caller, address)

        caller = (await admit()).caller
        operations = SocketOperations(self._settings, self._runner, frames, admit)
        with (
            self._process.connections.take(caller, address),
            self._process.hub.sessions.watching(caller, operations.end_session),
        ):
            await operations.serve()

    async def _wait_for_init(self, frames: Frames) -> dict[str, Any]:
        seconds = self._settings.socket_init_seconds
        try:
            async with asyncio.timeout(seconds):
                while isinstance(message := await frames.receive(), Ping | Pong):
                    if isinstance(message, Ping):
                        await frames.send_message("pong")
        except TimeoutError:
            raise Close(CloseCode.INIT_TIMEOUT, f"No connection_init in {seconds:g} s.") from None
        if not isinstance(message, ConnectionInit):
            raise Close(CloseCode.NOT_INITIALISED, "Send connection_init first.")
        return message.payload or {}


def _credential(header: str, payload: dict[str, Any], scope: Scope) -> str | None:
    """From `connection_init`, in any case of the name, or else from the handshake's headers."""
    for name, value in payload.items():
        if name.lower() == header and value is not None:
            if not isinstance(value, str) or not value.isascii():
                raise Unauthenticated(f"In the payload, {header} must be a string of ASCII.")
            return value
    return Headers(scope=scope).get(header)
