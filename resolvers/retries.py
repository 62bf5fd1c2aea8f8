"""A mutation that meets a lock starts again, so that it waits without a database connection."""

from functools import partial
from typing import Any

from graphql import GraphQLFieldResolver, GraphQLSchema

from fanline.stores.postgres.lock_waits import retrying_locks


def retry_mutations(schema: GraphQLSchema, seconds: float) -> None:
    async def retrying(resolve: GraphQLFieldResolver, /, *source: Any, **arguments: Any) -> Any:
        return await retrying_locks(partial(resolve, *source, **arguments), seconds)

    assert schema.mutation_type is not None
    for field in schema.mutation_type.fields.values():
        field.resolve = partial(retrying, field.resolve)
