"""uvicorn's protocols, taught to let go of clients that stop reading."""

import asyncio
import socket
from contextlib import suppress
from typing import Any

from uvicorn import Config
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode

from fanline.server.http_protocol import BaseHttpProtocol
from fanline.server.transports import GatheringTransport

# The key, in a request's scope, of a function that ends its endless response.
ON_SHUTDOWN = "fanline.on_shutdown"

# After a ping and its time-out, so that a socket's close code is on its way before it is cut.
_PINGS_PER_STALL = 3
# The kernel would grow this to megabytes for a client that does not read.
_SEND_BUFFER_BYTES = 128 * 1024


class _CutsStalledClients(asyncio.Protocol):
    """Closing a transport waits for its buffer to drain, for ever if the client never reads."""

    config: Config
    transport: asyncio.Transport
    _is_paused = False
    _stuck_bytes = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._check_later()

    def pause_writing(self) -> None:
        self._is_paused = True
        super().pause_writing()

    def resume_writing(self) -> None:
        self._is_paused, self._stuck_bytes = False, 0
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def _check_later(self) -> None:
        seconds = _PINGS_PER_STALL * (self.config.ws_ping_interval or 0)
        self._next_check = asyncio.get_running_loop().call_later(seconds, self._check_progress)

    def _check_progress(self) -> None:
        is_waiting = self._is_paused or self.transport.is_closing()
        unsent = self.transport.get_write_buffer_size() if is_waiting else 0
        if 0 < self._stuck_bytes <= unsent:
            self.transport.abort()
        else:
            self._stuck_bytes = unsent
            self._check_later()


class HttpProtocol(_CutsStalledClients, BaseHttpProtocol):
    def handle_websocket_upgrade(self) -> None:
        self._next_check.cancel()
        super().handle_websocket_upgrade()

    def shutdown(self) -> None:
        super().shutdown()
        if self.cycle and (end_response := self.cycle.scope.get(ON_SHUTDOWN)):
            assert callable(end_response)
            end_response()


class SocketProtocol(_CutsStalledClients, WebSocketsSansIOProtocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport = GatheringTransport(self.transport)  # type: ignore[assignment]
        with suppress(OSError):
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # The parser and its connection hold each other, which only a full collection would undo.
        self.conn.parser.close()

    async def send(self, message: Any) -> None:
        await super().send(message)
        if message["type"] == "websocket.send":
            # uvicorn waits only before a frame, and its sender would take this one for read.
            await self.writable.wait()

    def handle_ping(self) -> None:
        if self.writable.is_set():
            super().handle_ping()
        else:
            # Pongs would pile up without limit for a client that pings and does not read.
            self.conn.data_to_send()

    def keepalive_timeout(self) -> None:
        """uvicorn would close with 1011, after which graphql-ws does not reconnect."""
        self.pong_timer = None
        if self.close_sent or self.transport.is_closing():
            return
        self.conn.fail(CloseCode.TRY_AGAIN_LATER, "A ping went unanswered. Reconnect and resume.")
        self.transport.write(b"".join(self.conn.data_to_send()))
        self.close_sent = True
        self.queue.put_nowait({"type": "websocket.disconnect", "code": CloseCode.TRY_AGAIN_LATER})
        self.transport.close()
