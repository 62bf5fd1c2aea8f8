"""Runs the application under uvicorn, set up for many long-lived connections."""

import gc
import resource
import signal
import socket
from collections.abc import Awaitable
from contextlib import suppress

import psutil
import structlog
import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fanline.base.errors import CommandFailed
from fanline.server.protocols import HttpProtocol, SocketProtocol
from fanline.settings import Settings

log = structlog.get_logger()

# When another process stops, its clients all arrive here within a second or two.
_ACCEPT_BACKLOG = 4096
# Longer than a load balancer's usual 60 s, so that it never reuses a connection we are closing.
_KEEP_ALIVE_SECONDS = 75
_SHUTDOWN_SECONDS = 8
# macOS reports no hard limit, and refuses more than 10,240 on older systems.
_OPEN_FILE_LIMITS = (1 << 20, 65_536, 10_240)
# A full collection walks every socket's objects, for seconds if there are 10,000, and a closed
# socket leaves no cycle behind. So there is one only when memory has grown for no known reason.
_COLLECTION_THRESHOLDS = (10_000, 5, 2**31 - 1)
_BYTES_PER_CONNECTION = 150_000
_UNEXPLAINED_BYTES = 256 * 2**20
_TICKS_BETWEEN_LOOKS = 10


def run_server(app: ASGIApp, settings: Settings, host: str, port: int) -> None:
    """Serves until SIGTERM or Ctrl-C. Raises whatever kept the application from starting."""
    raise_open_file_limit()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    startup = _Startup(app, host, port)
    # uvicorn raises the signal again after a clean stop, which would read as a crash.
    signal.signal(signal.SIGTERM, lambda *_: None)
    with _bind(host, port) as listener:
        try:
            with suppress(KeyboardInterrupt):
                _Server(server_config(startup, settings)).run([listener])
        except SystemExit:
            if startup.failure:
                raise startup.failure from None
            raise


def server_config(app: ASGIApp, settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="on",
        loop="uvloop",
        http=HttpProtocol,
        ws=SocketProtocol,
        # Compression would double the memory of a socket, and cost CPU for each delivery.
        ws_per_message_deflate=False,
        ws_max_size=settings.max_body_bytes,
        ws_ping_interval=settings.live_ping_seconds,
        ws_ping_timeout=settings.live_ping_seconds,
        backlog=_ACCEPT_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_config=None,
        log_level="warning",
    )


class _Server(uvicorn.Server):
    _explained_bytes = 0
    _most_connections = 0

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_BETWEEN_LOOKS == 0:
            self._most_connections = max(self._most_connections, len(self.server_state.connections))
            used = (
                psutil.Process().memory_info().rss - self._most_connections * _BYTES_PER_CONNECTION
            )
            if used > self._explained_bytes:
                gc.collect()
                self._explained_bytes = used + _UNEXPLAINED_BYTES
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Collecting what is about to go anyway would take longer than closing the sockets.
        gc.disable()
        await super().shutdown(sockets)
        gc.freeze()


class _Startup:
    """Keeps a failure to start for the command to report: uvicorn would log its traceback."""

    def __init__(self, app: ASGIApp, host: str, port: int) -> None:
        self._app = app
        self._address = {"host": host, "port": port}
        self._has_started = False
        self.failure: Exception | None = None

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] == "lifespan":
            return self._run_lifespan(scope, receive, send)
        return self._app(scope, receive, send)

    async def _run_lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def watch(message: Message) -> None:
            if message["type"] == "lifespan.startup.complete":
                self._has_started = True
                gc.freeze()
                log.info("serving", **self._address)
            if message["type"] != "lifespan.startup.failed":
                await send(message)

        try:
            await self._app(scope, receive, watch)
        except Exception as error:
            if self._has_started:
                raise
            self.failure = error
            await send({"type": "lifespan.startup.failed"})


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        cause = str(getattr(error, "strerror", error)).lower().rstrip(".")
        raise CommandFailed(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        ) from None
    return listener


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _OPEN_FILE_LIMITS:
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, limit), hard))
            return
