"""What sockets and event streams share: running one operation and passing on its responses."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any, cast

import msgspec
from graphql import OperationType

from fanline.base.errors import ServiceUnavailable
from fanline.edge.execution.errors import Refused
from fanline.edge.execution.operation import Operation, Response
from fanline.resolvers.context import Context
from fanline.settings.rates import Action

encode = msgspec.json.Encoder().encode


async def run_operation(
    operation: Operation, context: Context, emit: Callable[[bytes], Awaitable[None]]
) -> None:
    """Emits each response as JSON. ServiceUnavailable means that the client should resume."""
    if operation.kind is not OperationType.SUBSCRIPTION:
        await emit(encode(await operation.execute(context)))
        return
    events = cast(AsyncGenerator[Any, None], await operation.subscribe(context))
    async with aclosing(events):
        async for event in events:
            response = operation.try_event(event) or await _execute(operation, event, context)
            await emit(encode(response))


async def _execute(operation: Operation, event: object, context: Context) -> Response:
    fresh = Context(context.process, context.caller, context.address)
    response = await operation.execute_event(event, fresh)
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
