"""How a worker's metrics get out: through the queue's Redis and, if asked, a port of its own."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, nullcontext

import uvicorn
from starlette.applications import Starlette

from fanline.base.errors import CommandFailed
from fanline.edge.metrics.health import health_routes
from fanline.edge.metrics.reports import reporting
from fanline.stores.services import Services


class _SideServer(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        # The worker decides when to stop.
        return nullcontext()


@asynccontextmanager
async def worker_metrics(services: Services) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(reporting(services, "worker"))
        if port := services.settings.worker_metrics_port:
            await stack.enter_async_context(_serving(services, port))
        yield


@asynccontextmanager
async def _serving(services: Services, port: int) -> AsyncIterator[None]:
    host = services.settings.worker_metrics_host
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CommandFailed(
            f"Cannot listen on FANLINE_WORKER_METRICS_PORT {port}: {error.strerror}. "
            "Each worker on a machine needs its own, or none."
        ) from None
    config = uvicorn.Config(
        Starlette(routes=health_routes(services, "worker")),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    server = _SideServer(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
