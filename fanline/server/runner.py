"""Checks and runs operations for every transport, within what their client may use.

Work is charged to the `request` limit once it is done. A client that this leaves in debt starts
nothing more until the debt is paid, so it overshoots by about one operation.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any, cast

from graphql import OperationType

from fanline.base.errors import QueryTooComplex, ServiceUnavailable
from fanline.edge.execution.engine import Engine
from fanline.edge.execution.errors import Refused, errors_of
from fanline.edge.execution.operation import Operation
from fanline.edge.execution.requests import OperationRequest
from fanline.edge.execution.responses import Response, encode
from fanline.edge.execution.work import LOADED_RECORD, Work
from fanline.edge.limits.addresses import subscriber_of
from fanline.edge.limits.shares import SMALL_RESPONSE_BYTES, Client, RunningCosts, UnreadOutput
from fanline.resolvers.context import ApiProcess, Context
from fanline.settings.rates import Action

# Sends one response, and returns when all but its last bytes have left the process.
Emit = Callable[[bytes], Awaitable[None]]


class Runner:
    def __init__(self, process: ApiProcess, engine: Engine) -> None:
        self._engine = engine
        self._settings = process.services.settings
        self._limiter = process.limiter
        self._running = RunningCosts(self._settings)
        self._unread = UnreadOutput(self._settings)

    async def prepare(self, request: OperationRequest, context: Context) -> Operation:
        await self._limiter.settle(*context.payers)
        work = Work()
        try:
            return self._engine.prepare(request, work)
        finally:
            context.charge(work)

    async def run(self, operation: Operation, context: Context, emit: Emit) -> None:
        """Emits each response as JSON. ServiceUnavailable means that a stream should resume."""
        client = _client_of(context)
        if operation.kind is not OperationType.SUBSCRIPTION:
            await self._emit(await self._answer(operation, context, client), client, emit)
            return
        events = cast(AsyncGenerator[Any, None], await operation.subscribe(context))
        async with aclosing(events):
            async for event in events:
                await self._emit(
                    await self._present(event, operation, context, client), client, emit
                )

    async def _answer(self, operation: Operation, context: Context, client: Client) -> bytes:
        payers = context.payers
        cost = operation.cost if self._limiter.limits_requests_of(*payers) else 0
        has_waited = await self._running.start(client, cost)
        try:
            if has_waited:
                await self._limiter.settle(*payers)
            return self._encode(await operation.execute(context), operation, client)
        finally:
            _count_records(operation.work, context)
            context.charge(operation.work)
            self._running.end(client, cost)

    async def _present(
        self, event: object, operation: Operation, context: Context, client: Client
    ) -> bytes:
        operation.work = Work()
        try:
            response = operation.try_event(event) or await _execute(operation, event, context)
            encoded = self._encode(response, operation, client)
        finally:
            is_charged = context.charge(operation.work)
        if is_charged:
            await self._limiter.settle(*context.payers)
        return encoded

    def _encode(self, response: Response, operation: Operation, client: Client) -> bytes:
        limit = min(self._settings.max_response_bytes, self._unread.room_for(client))
        if encoded := operation.encode(response, limit):
            return encoded
        if operation.kind is OperationType.MUTATION:
            # With `data`, a client can tell that it must not be sent again.
            error = QueryTooComplex(f"The mutation ran, but its response is over {limit} bytes.")
            operation.error_code = error.code
            return encode({"data": None, "errors": errors_of(error)})
        if limit < self._settings.max_response_bytes:
            raise self._unread.refusal(client)
        raise QueryTooComplex(f"The response would be over {limit} bytes. Ask for less.")

    async def _emit(self, encoded: bytes, client: Client, emit: Emit) -> None:
        if len(encoded) <= SMALL_RESPONSE_BYTES:
            await emit(encoded)
            return
        with self._unread.hold(client, len(encoded)):
            await emit(encoded)


def _count_records(work: Work, context: Context) -> None:
    loaded = context.viewpoint.loaded
    work.done += (len(loaded.posts) + len(loaded.accounts)) * LOADED_RECORD


def _client_of(context: Context) -> Client:
    account, address = context.payers
    return account or (address and subscriber_of(address))


async def _execute(operation: Operation, event: object, context: Context) -> Response:
    fresh = Context(context.process, context.caller, context.address)
    response = await operation.execute_event(event, fresh)
    _count_records(operation.work, fresh)
    # No other socket shares such loads, so free of charge they would be queries without a limit.
    if fresh.has_loaded_nested:
        await fresh.spend(Action.REQUEST)
    # Going on would move the client's cursor past an event that it did not get.
    for error in response.get("errors", ()):
        if error["extensions"]["code"] == ServiceUnavailable.code:
            raise ServiceUnavailable(error["message"])
    if response["data"] is None:
        raise Refused(response["errors"])
    return response
