"""Transports that save system calls. One write costs a tenth of what a warm page does."""

import asyncio
from typing import Any

# Below the 64 KB at which a transport pauses its protocol, which so pauses about as soon.
_MOST_BYTES_HELD = 32 * 1024


class GatheringTransport:
    """Sends what is written in one turn of the loop together."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._held = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._held:
            asyncio.get_running_loop().call_soon(self._flush)
        self._held += data
        if len(self._held) > _MOST_BYTES_HELD:
            self._flush()

    def _flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self._transport.is_closing():
            self._transport.write(held)

    def __getattr__(self, name: str) -> Any:
        self._flush()
        return getattr(self._transport, name)


class HeadHoldingTransport(GatheringTransport):
    """Holds back only a response's head, and sends it with the body."""

    _has_written = False

    def write(self, data: bytes) -> None:
        if self._has_written:
            self._held += data
            self._flush()
        else:
            self._has_written = True
            super().write(data)
