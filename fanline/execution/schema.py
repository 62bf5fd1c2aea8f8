"""Assembles the schema."""

import strawberry
from strawberry.schema.config import StrawberryConfig

from fanline.execution.compiled import CompiledExecutor
from fanline.resolvers.root import EXTRA_TYPES, Mutation, Query, Subscription
from fanline.schema.defaults import drop_null_defaults
from fanline.schema.scalars import SCALARS
from fanline.settings import Settings


def build_schema(settings: Settings) -> strawberry.Schema:
    schema = strawberry.Schema(
        Query,
        Mutation,
        Subscription,
        types=EXTRA_TYPES,
        config=StrawberryConfig(scalar_map=SCALARS),
        execution_context_class=CompiledExecutor if settings.compiled_execution else None,
    )
    drop_null_defaults(schema._schema)
    return schema
