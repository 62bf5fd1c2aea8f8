"""Calls the resolver of an operation's only root field.

An executor and Strawberry's wrappers around a resolver take a sixth of a warm page's time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import strawberry
from graphql import (
    FieldNode,
    GraphQLField,
    GraphQLResolveInfo,
    GraphQLSchema,
    MiddlewareManager,
    get_argument_values,
    get_named_type,
    is_leaf_type,
)
from graphql.execution.values import VariableValues
from strawberry.schema.schema_converter import GraphQLCoreConverter
from strawberry.types.field import StrawberryField

DEFINITION = GraphQLCoreConverter.DEFINITION_BACKREF


class RootField(NamedTuple):
    key: str
    field: GraphQLField
    node: FieldNode
    place: tuple[Any, ...]
    """The start of its GraphQLResolveInfo, which is the same in every execution."""
    complete: Callable[[Any], Any]

    def resolve(self, variables: VariableValues, context: object) -> Any:
        field = self.field
        assert field.resolve is not None
        arguments = get_argument_values(field, self.node, variables)
        info: Any = GraphQLResolveInfo._make((*self.place, variables, context, None, None, None))
        return field.resolve(None, info, **arguments)


def already_resolved(result: object) -> MiddlewareManager:
    """Gives an executor the root field's result, or its exception, so that nothing runs twice."""

    def resolve(resolver: Any, source: object, info: Any, /, **arguments: object) -> object:
        return resolver(source, info, **arguments) if info.path.prev else result

    return MiddlewareManager(resolve)


def unwrap_queries(schema: GraphQLSchema) -> None:
    """Has those queries whose arguments need no converting call their methods directly."""
    assert schema.query_type is not None
    for field in schema.query_type.fields.values():
        declared: StrawberryField = field.extensions[DEFINITION]
        are_plain = all(is_leaf_type(get_named_type(each.type)) for each in field.args.values())
        if are_plain and not any(each.is_maybe for each in declared.arguments):
            for argument in field.args.values():
                argument.out_name = argument.extensions[DEFINITION].python_name
            field.resolve = _unwrapped(declared)


def _unwrapped(declared: StrawberryField) -> Callable[..., Any]:
    assert declared.base_resolver is not None
    assert declared.base_resolver.info_parameter is not None
    method: Callable[..., Any] = declared.base_resolver.wrapped_func  # type: ignore[assignment]

    def resolve(root: object, info: GraphQLResolveInfo[Any], /, **arguments: object) -> Any:
        return method(root, info=strawberry.Info(info, declared), **arguments)

    return resolve
