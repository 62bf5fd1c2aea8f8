"""What every request gets: an id, a line in the log, and CORS."""

import asyncio
import re
import sys
from datetime import UTC, datetime
from random import randbytes
from time import perf_counter

import msgspec
import structlog
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, reset_contextvars

from fanline.settings import Settings

log = structlog.get_logger()

# The key, in a request's scope, of a dict whose items are added to its line in the log.
LOGGED = "fanline.logged"

_WELL_FORMED_ID = re.compile(rb"[\w.=:-]{1,128}")
# Probes come every few seconds, and matter only when they fail.
_QUIET_PATHS = frozenset({"/healthz", "/readyz", "/metrics"})
# Chromium keeps a preflight's answer no longer than this.
_PREFLIGHT_SECONDS = 7200

_encode_lines = msgspec.json.Encoder().encode_lines


def wrap(app: ASGIApp, settings: Settings) -> ASGIApp:
    if settings.allowed_origins:
        # No credentials: a token travels in a header, never in a cookie.
        app = CORSMiddleware(
            app,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "X-Request-Id"],
            max_age=_PREFLIGHT_SECONDS,
        )
    return RequestLog(app, settings)


class RequestLog:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._logs_access = settings.access_log and settings.log_level in ("debug", "info")
        self._lines: list[dict[str, object]] = []
        self._logs_json = settings.log_format == "json"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request_id = _request_id(scope)
        bound = bind_contextvars(request_id=request_id.decode())
        try:
            if scope["type"] == "http":
                await self._serve(scope, receive, send, request_id)
            else:
                await self._app(scope, receive, send)
        finally:
            reset_contextvars(**bound)

    async def _serve(self, scope: Scope, receive: Receive, send: Send, request_id: bytes) -> None:
        started = perf_counter()
        # Only the path: a GET's parameters hold its variables.
        line = scope[LOGGED] = {
            "method": scope["method"],
            "path": scope["path"][:200],
            "status": 500,
        }

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                line["status"] = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            if self._logs_access and (line["status"] != 200 or line["path"] not in _QUIET_PATHS):
                line["ms"] = round((perf_counter() - started) * 1000, 2)
                self._log(line, request_id)

    def _log(self, line: dict[str, object], request_id: bytes) -> None:
        if not self._logs_json:
            log.info("request", **line)
            return
        # The line that structlog would write. Its processors would take 7% of a warm page's time.
        line.update(
            event="request",
            request_id=request_id.decode(),
            level="info",
            timestamp=datetime.now(UTC),
        )
        if not self._lines:
            asyncio.get_running_loop().call_soon(self._write_lines)
        self._lines.append(line)

    def _write_lines(self) -> None:
        """Those of one turn of the loop share a write."""
        lines, self._lines = self._lines, []
        sys.stderr.write(_encode_lines(lines).decode())


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _WELL_FORMED_ID.fullmatch(value):
            return bytes(value)
    return randbytes(12).hex().encode()
