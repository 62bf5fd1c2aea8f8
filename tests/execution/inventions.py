"""Made-up results for the real schema, with the faults that no working resolver produces."""

import asyncio
from random import Random

from graphql import (
    GraphQLEnumType,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    get_named_type,
    is_abstract_type,
    is_leaf_type,
)

from fanline.base.errors import Forbidden

SCALARS = {
    "String": ["", "text", "猫"],
    "ID": ["p1", "u2", 3],
    "Int": [0, -1, 2**31 - 1],
    "Boolean": [True, False],
    "DateTime": ["2026-01-31T09:30:00.000Z"],
    "FeedKey": ["public"],
    "JSON": [{"a": [1, None]}, [], "text", 0, False],
}
FAULTS = [None, None, 2**31, 1.5, True, "text", [None], (), Forbidden("No."), KeyError("secret")]
# Deeper than any generated selection, and where the graph's cycles are cut.
DEPTH = 6


def definition_of(part):
    return part.extensions.get("strawberry-definition")


class Inventor:
    def __init__(self, schema, seed, fault_rate):
        self.schema = schema
        self.random = Random(repr(seed))
        self.fault_rate = fault_rate
        self.made = {}

    def value(self, type_, depth=DEPTH):
        if self.random.random() < self.fault_rate:
            return self.random.choice(FAULTS)
        if isinstance(type_, GraphQLNonNull):
            type_ = type_.of_type
        elif self.random.random() < 0.15:
            return None
        if isinstance(type_, GraphQLList):
            return [self.value(type_.of_type, depth) for _ in range(self.random.randint(0, 2))]
        if isinstance(type_, GraphQLEnumType):
            return self.random.choice(list(definition_of(type_).wrapped_cls))
        if is_leaf_type(type_):
            return self.random.choice(SCALARS[type_.name])
        if is_abstract_type(type_):
            type_ = self.random.choice(self.schema.get_possible_types(type_))
        return self.object(type_, depth)

    def object(self, type_, depth):
        # Two objects a type and level, so that the graph stays small.
        key = (type_.name, depth, self.random.randrange(2))
        if key not in self.made:
            made = self.made[key] = object.__new__(definition_of(type_).origin)
            for field in type_.fields.values():
                is_reachable = depth > 0 or is_leaf_type(get_named_type(field.type))
                is_left_unset = self.random.random() < self.fault_rate / 4
                if definition_of(field).is_basic_field and is_reachable and not is_left_unset:
                    value = self.value(field.type, depth - 1)
                    setattr(made, definition_of(field).python_name, value)
        return self.made[key]


async def _resolve(source, info, **arguments):
    seed, fault_rate = info.context
    await asyncio.sleep(0)
    return Inventor(info.schema, (seed, info.path.as_list()), fault_rate).value(info.return_type)


def invent_results(schema):
    """Replaces every resolver. An execution's context is then (seed, fault_rate)."""
    for type_ in schema.type_map.values():
        if isinstance(type_, GraphQLObjectType) and definition_of(type_):
            for field in type_.fields.values():
                if not definition_of(field).is_basic_field and not field.subscribe:
                    field.resolve = _resolve
