"""The messages and close codes of graphql-transport-ws, over an ASGI WebSocket."""

import json
from contextlib import suppress
from enum import IntEnum
from typing import Annotated, Any

import msgspec
from starlette.types import Receive, Send

from fanline.base.errors import BadUserInput
from fanline.edge.execution.requests import decode_json

SUBPROTOCOL = "graphql-transport-ws"
# A close frame has 125 bytes, two of them for the code.
_MAX_REASON_BYTES = 123


class CloseCode(IntEnum):
    TRY_AGAIN = 1013
    BAD_MESSAGE = 4400
    NOT_INITIALISED = 4401
    FORBIDDEN = 4403
    WRONG_SUBPROTOCOL = 4406
    INIT_TIMEOUT = 4408
    DUPLICATE_ID = 4409
    RATE_LIMITED = 4420
    SECOND_INIT = 4429
    INTERNAL = 4500


class Close(Exception):
    def __init__(self, code: CloseCode, reason: str) -> None:
        self.code = code
        self.reason = reason


class Disconnected(Exception):
    pass


# An id is repeated in every frame of its operation.
OperationId = Annotated[str, msgspec.Meta(min_length=1, max_length=128)]


class ConnectionInit(msgspec.Struct, tag="connection_init"):
    payload: dict[str, Any] | None = None


class Subscribe(msgspec.Struct, tag="subscribe"):
    id: OperationId
    payload: dict[str, Any]


class Complete(msgspec.Struct, tag="complete"):
    id: OperationId


class Ping(msgspec.Struct, tag="ping"):
    pass


class Pong(msgspec.Struct, tag="pong"):
    pass


ClientMessage = ConnectionInit | Subscribe | Complete | Ping | Pong


class Frames:
    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send

    async def receive(self) -> ClientMessage:
        frame = await self._receive()
        if frame["type"] == "websocket.disconnect":
            raise Disconnected
        if frame.get("text") is None:
            raise Close(CloseCode.BAD_MESSAGE, "Expected a text frame, but got a binary one.")
        try:
            message: ClientMessage = msgspec.convert(
                decode_json(frame["text"], "message"), ClientMessage
            )
        except (BadUserInput, msgspec.ValidationError, UnicodeEncodeError) as error:
            raise Close(CloseCode.BAD_MESSAGE, str(error)) from None
        return message

    async def send(self, text: str) -> None:
        """Waits while the client is not reading."""
        try:
            await self._send({"type": "websocket.send", "text": text})
        # uvicorn raises RuntimeError once a close frame has been sent.
        except (OSError, RuntimeError):
            raise Disconnected from None

    async def send_message(self, kind: str, **fields: object) -> None:
        await self.send(json.dumps({"type": kind, **fields}, separators=(",", ":")))

    async def close(self, code: CloseCode, reason: str) -> None:
        short = reason.encode(errors="replace")[:_MAX_REASON_BYTES].decode(errors="ignore")
        with suppress(OSError, RuntimeError):
            await self._send({"type": "websocket.close", "code": int(code), "reason": short})
