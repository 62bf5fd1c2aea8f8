"""GraphQL over Server-Sent Events, one operation a connection, for networks without WebSockets."""

import asyncio
from contextlib import ExitStack

from graphql import OperationType
from starlette.types import Receive, Scope, Send

from fanline.base.errors import RateLimited, ServiceUnavailable
from fanline.base.metrics import OPEN_SOCKETS
from fanline.base.tasks import stop_tasks
from fanline.edge.execution.errors import Refused, errors_of
from fanline.edge.execution.operation import Operation
from fanline.edge.execution.responses import encode
from fanline.resolvers.context import ApiProcess, Context
from fanline.server.http import GraphQLEndpoint, send_body, send_failure
from fanline.server.http_requests import accepts_json
from fanline.server.protocols import ON_SHUTDOWN
from fanline.server.runner import Runner

_HEADERS = (
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store, no-transform"),
    (b"x-content-type-options", b"nosniff"),
    # nginx would hold events back until its buffer is full.
    (b"x-accel-buffering", b"no"),
)
_NEXT = b"event: next\ndata: %b\n\n"
_COMPLETE = b"event: complete\ndata:\n\n"


class EventStreamEndpoint:
    def __init__(self, process: ApiProcess, runner: Runner) -> None:
        self._http = GraphQLEndpoint(process, runner)
        self._runner = runner
        self._connections = process.connections
        self._ping_seconds = process.services.settings.live_ping_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """urql accepts a stream with every request, so JSON goes first wherever it will do."""
        try:
            operation, context = await self._http.admit(scope, receive)
        except Exception as error:
            await _refuse(scope, send, error)
            return
        if operation.kind is not OperationType.SUBSCRIPTION and accepts_json(scope):
            await self._http.answer(scope, send, operation, context)
            return
        with ExitStack() as held:
            try:
                held.enter_context(self._connections.take(context.caller, context.address or ""))
            except RateLimited as error:
                await send_failure(scope, send, error)
                return
            held.enter_context(OPEN_SOCKETS.labels("sse").track_inprogress())
            response = _Response(send)
            await response.start()
            if operation.kind is OperationType.SUBSCRIPTION:
                await self._stream(scope, receive, response, operation, context)
            else:
                # Cut short by a shutdown, a mutation would be sent again by its client.
                await response.run(self._runner, operation, context)
        await response.end()

    async def _stream(
        self,
        scope: Scope,
        receive: Receive,
        response: "_Response",
        operation: Operation,
        context: Context,
    ) -> None:
        leaving = asyncio.create_task(_wait_for_disconnect(receive))
        running = asyncio.create_task(response.run(self._runner, operation, context))
        scope[ON_SHUTDOWN] = leaving.cancel
        try:
            while not (leaving.done() or running.done()):
                # Proxies close a connection that stays silent.
                await response.write(b":\n\n")
                await asyncio.wait(
                    [leaving, running],
                    timeout=self._ping_seconds,
                    return_when=asyncio.FIRST_COMPLETED,
                )
        finally:
            await stop_tasks([leaving, running])


class _Response:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._writing = asyncio.Lock()

    async def start(self) -> None:
        await self._send({"type": "http.response.start", "status": 200, "headers": [*_HEADERS]})

    async def run(self, runner: Runner, operation: Operation, context: Context) -> None:
        try:
            await runner.run(operation, context, self._emit)
        except ServiceUnavailable:
            # A stream that ends without `complete` makes the client connect again.
            return
        except Exception as error:
            await self.fail(error)
        else:
            await self.write(_COMPLETE)

    async def fail(self, error: Exception) -> None:
        await self.write(_NEXT % encode({"errors": errors_of(error)}) + _COMPLETE)

    async def end(self) -> None:
        await self._send({"type": "http.response.body"})

    async def write(self, body: bytes) -> None:
        # A comment between two pieces of an event would end up inside its data.
        async with self._writing:
            await send_body(self._send, body, more_body=True)

    async def _emit(self, response: bytes) -> None:
        await self.write(_NEXT % response)


async def _refuse(scope: Scope, send: Send, error: Exception) -> None:
    if accepts_json(scope) or not isinstance(error, Refused):
        await send_failure(scope, send, error)
        return
    # The protocol reports a fault in the document inside the stream.
    response = _Response(send)
    await response.start()
    await response.fail(error)
    await response.end()


async def _wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
