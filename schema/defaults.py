"""Keeps Python's `= None` out of the published schema."""

from graphql import GraphQLInputObjectType, GraphQLObjectType, GraphQLSchema, Undefined


def drop_null_defaults(schema: GraphQLSchema) -> None:
    """Turns Strawberry's `first: Int = null` into `first: Int`. Resolvers still get None."""
    for named_type in schema.type_map.values():
        if isinstance(named_type, GraphQLObjectType):
            inputs = [arg for field in named_type.fields.values() for arg in field.args.values()]
        elif isinstance(named_type, GraphQLInputObjectType):
            inputs = list(named_type.fields.values())
        else:
            continue
        for value in inputs:
            if value.default_value is None:
                value.default_value = Undefined
