"""The API process: which endpoint answers what."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from fanline.edge.metrics.health import health_routes
from fanline.edge.metrics.reports import reporting
from fanline.feeds.live.hub import open_hub
from fanline.resolvers.context import ApiProcess
from fanline.resolvers.root import build_engine
from fanline.server.http import GraphQLEndpoint
from fanline.server.http_requests import EVENT_STREAM, accept_of, acceptable_types
from fanline.server.middleware import wrap
from fanline.server.runner import Runner
from fanline.server.sse import EventStreamEndpoint
from fanline.server.web import web_routes
from fanline.server.websocket import SocketEndpoint
from fanline.settings import Settings
from fanline.stores.services import Services, open_services

_GRAPHQL_PATHS = frozenset({"/graphql", "/graphql/"})


class Endpoints:
    """Sends /graphql straight to its endpoint, and everything else through a router."""

    def __init__(self, process: ApiProcess) -> None:
        services = process.services
        runner = Runner(process, build_engine(services.settings))
        self._http = GraphQLEndpoint(process, runner)
        self._socket = SocketEndpoint(process, runner)
        self._event_stream = EventStreamEndpoint(process, runner)
        self._others = Router([*health_routes(services), *web_routes(services.settings)])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._choose(scope)(scope, receive, send)

    def _choose(self, scope: Scope) -> ASGIApp:
        if scope["path"] not in _GRAPHQL_PATHS:
            return self._others
        if scope["type"] == "websocket":
            return self._socket
        if EVENT_STREAM in acceptable_types(accept_of(scope)):
            return self._event_stream
        return self._http


@asynccontextmanager
async def open_app(services: Services) -> AsyncIterator[ASGIApp]:
    """The application, over services that are open already."""
    async with open_hub(services) as hub:
        yield wrap(Endpoints(ApiProcess(services, hub)), services.settings)


def create_app(settings: Settings) -> ASGIApp:
    """The application, opening its own services in its lifespan."""
    running: ASGIApp

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        nonlocal running
        async with (
            open_services(settings) as services,
            reporting(services, "api"),
            open_app(services) as running,
        ):
            yield

    starting = Router(lifespan=lifespan)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await (starting if scope["type"] == "lifespan" else running)(scope, receive, send)

    return app
