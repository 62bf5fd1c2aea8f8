"""uvicorn's HTTP, with a limit on a request's URL and headers, and one write for a response."""

from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fanline.server.transports import HeadHoldingTransport

# httptools cannot parse a longer URL, and proxies allow less.
MAX_HEAD_BYTES = 64 * 1024

_BODY = b'{"errors":[{"message":"Headers too large.","extensions":{"code":"QUERY_TOO_COMPLEX"}}]}'
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n"
    b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(_BODY), _BODY)
)


class BaseHttpProtocol(HttpToolsProtocol):
    """Counts what has come since the last complete head or piece of body, so trailers too."""

    _buffered_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._buffered_bytes += len(data)
        super().data_received(data)
        if self._buffered_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.transport.write(_REFUSAL)
            self.transport.close()

    def on_headers_complete(self) -> None:
        self._buffered_bytes = 0
        last: Any = self.cycle
        super().on_headers_complete()
        if (cycle := self.cycle) is not last:
            cycle.transport = HeadHoldingTransport(self.transport)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._buffered_bytes = 0
        super().on_body(body)
