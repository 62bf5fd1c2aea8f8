"""Which mutations may be tried again, by us or by the client.

One that meets a lock starts again, so that it waits without a database connection. One that has
committed never answers with an error that asks for a retry.
"""

from collections.abc import Awaitable
from functools import partial
from typing import Any

import structlog
from graphql import (
    GraphQLField,
    GraphQLFieldResolver,
    GraphQLObjectType,
    GraphQLResolveInfo,
    GraphQLSchema,
    OperationType,
)

from fanline.base.errors import FanlineError, ResultUnavailable, ServiceUnavailable
from fanline.base.metrics import ERRORS
from fanline.stores.postgres.lock_waits import has_committed, retrying_locks

log = structlog.get_logger()


def retry_mutations(schema: GraphQLSchema, seconds: float) -> None:
    async def retrying(resolve: GraphQLFieldResolver, /, *source: Any, **arguments: Any) -> Any:
        return await retrying_locks(partial(_mutate, resolve, *source, **arguments), seconds)

    assert schema.mutation_type is not None
    for field in schema.mutation_type.fields.values():
        field.resolve = partial(retrying, field.resolve)

    roots = (schema.query_type, schema.mutation_type, schema.subscription_type)
    for type_ in schema.type_map.values():
        if isinstance(type_, GraphQLObjectType) and type_ not in roots:
            for field in filter(_loads, type_.fields.values()):
                field.resolve = partial(_resolve_nested, field.resolve)


async def _mutate(resolve: GraphQLFieldResolver, /, *source: Any, **arguments: Any) -> Any:
    try:
        return await resolve(*source, **arguments)
    except Exception as error:
        if has_committed():
            _raise_if_fault(error)
        raise


def _loads(field: GraphQLField) -> bool:
    definition = field.extensions.get("strawberry-definition")
    return definition is not None and bool(definition.is_async)


def _resolve_nested(
    resolve: Any, source: object, info: GraphQLResolveInfo[Any], /, **arguments: Any
) -> Any:
    """Inside a payload, such a field runs after its mutation's resolver has returned."""
    value = resolve(source, info, **arguments)
    return _after_commit(value) if info.operation.operation is OperationType.MUTATION else value


async def _after_commit(value: Awaitable[Any]) -> Any:
    try:
        return await value
    except Exception as error:
        _raise_if_fault(error)
        raise


def _raise_if_fault(error: Exception) -> None:
    """Raises ResultUnavailable in place of an outage or a crash. A refusal stands."""
    if not isinstance(error, FanlineError) or error.code == "INTERNAL":
        log.error("a payload failed after its commit", exc_info=error)
        ERRORS.labels("INTERNAL").inc()  # The alert for bugs goes by this code.
    elif not isinstance(error, ServiceUnavailable):
        return
    raise ResultUnavailable from error
