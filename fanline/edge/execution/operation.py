"""An operation that has passed every check, with its variables, ready to run."""

from collections.abc import AsyncIterator
from inspect import isawaitable
from typing import Any, cast

import strawberry
from graphql import (
    ExecutionResult,
    MiddlewareManager,
    create_source_event_stream,
    default_field_resolver,
    default_type_resolver,
)
from graphql.execution.values import VariableValues
from strawberry.execution.is_awaitable import optimized_is_awaitable

from fanline.edge.execution import work
from fanline.edge.execution.compiled import CompiledExecutor, CountingExecutor, Plan
from fanline.edge.execution.documents import PLANS_PER_OPERATION, Definition
from fanline.edge.execution.errors import Refused, format_field_error
from fanline.edge.execution.responses import Response, encode_within
from fanline.edge.execution.roots import already_resolved
from fanline.edge.execution.work import Work


class Operation:
    """Drives the schema's executor directly: `Schema.execute` would parse and validate again."""

    __slots__ = (
        "_definition",
        "_plan",
        "_room",
        "_schema",
        "_variables",
        "cost",
        "error_code",
        "kind",
        "name",
        "work",
    )

    def __init__(
        self,
        schema: strawberry.Schema,
        definition: Definition,
        variables: VariableValues,
        cost: int,
        spent: Work,
        max_response_bytes: int,
    ) -> None:
        self._room = max_response_bytes
        self._schema = schema
        self._definition = definition
        self._variables = variables
        self.cost = cost
        self.work = spent
        self.error_code: str | None = None
        self.kind = definition.node.operation
        self.name = definition.node.name.value if definition.node.name else None
        is_compiled = schema.execution_context_class is CompiledExecutor
        self._plan = self._shared_plan() if is_compiled else None

    async def execute(self, context: object) -> Response:
        """Runs a query or a mutation."""
        if self._plan is None or (root := self._plan.root) is None:
            return await self.execute_event(None, context)
        try:
            result = root.resolve(self._variables, context)
            if optimized_is_awaitable(result):
                self.work.done += work.LOOKUP
                result = await result
        except Exception as error:
            return await self._execute(None, context, already_resolved(error))
        return self.try_event(result) or await self._execute(
            None, context, already_resolved(result)
        )

    async def subscribe(self, context: object) -> AsyncIterator[Any]:
        """The subscription's events as its resolver yields them, not executed yet."""
        events = create_source_event_stream(self._executor(None, context))
        if isawaitable(events):
            events = await events
        if isinstance(events, ExecutionResult):
            raise Refused([format_field_error(error) for error in events.errors or ()])
        return aiter(events)

    def try_event(self, event: object) -> Response | None:
        """The response to an event, if attributes alone give it. If not, use `execute_event`."""
        if self._plan is None or (root := self._plan.root) is None:
            return None
        try:
            return {"data": {root.key: self._plan.complete(root.complete, event, self._room)[0]}}
        except Exception:
            return None

    async def execute_event(self, event: object, context: object) -> Response:
        return await self._execute(event, context)

    async def _execute(
        self, root: object, context: object, middleware: MiddlewareManager | None = None
    ) -> Response:
        executor = self._executor(root, context)
        executor.middleware_manager = middleware
        try:
            outcome = executor.execute_operation()
            result = cast(ExecutionResult, await outcome if isawaitable(outcome) else outcome)
        finally:
            self.work.done += executor.lookups * work.LOOKUP
            self.work.done += executor.introspected * work.INTROSPECTED_FIELD
        if result.errors:
            return {"data": result.data, "errors": list(map(format_field_error, result.errors))}
        # Its helpers point back at it, which would keep all that the page loaded until the next
        # garbage collection. After an error, fields may still be running and need them.
        del executor.async_helpers
        return {"data": result.data}

    def encode(self, response: Response, limit: int) -> bytes | None:
        """None if it would take over `limit` bytes."""
        if "errors" in response:
            self.error_code = response["errors"][0]["extensions"]["code"]
        return encode_within(response, limit, self._definition.longest_alias, self.work)

    def _executor(self, root: object, context: object) -> CountingExecutor:
        definition = self._definition
        executor = (CountingExecutor if self._plan is None else CompiledExecutor)(
            self._schema._schema,
            definition.fragment_nodes,
            definition.fragments,
            root,
            context,
            definition.node,
            self._variables,
            default_field_resolver,
            default_type_resolver,
            default_field_resolver,
            is_awaitable=optimized_is_awaitable,
        )
        if isinstance(executor, CompiledExecutor):
            executor.plan, executor.room = self._plan, self._room
        return executor

    def _shared_plan(self) -> Plan:
        definition = self._definition
        key = tuple(map(self._variables.coerced.get, definition.conditions))
        plan = definition.plans.get(key)
        if plan is None:
            self.work.done += definition.selections * work.SELECTION
            if len(definition.plans) >= PLANS_PER_OPERATION:
                del definition.plans[next(iter(definition.plans))]
            # The other variables are this viewer's, and must not outlive the request.
            conditions = VariableValues({}, dict(zip(definition.conditions, key, strict=True)))
            plan = Plan(self._schema._schema, definition.fragments, definition.node, conditions)
            definition.plans[key] = plan
        return plan
