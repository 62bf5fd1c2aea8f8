"""Made-up results for the real schema, with the faults that no working resolver produces."""

import asyncio
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from random import Random
from typing import NamedTuple
from unittest.mock import patch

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
from fanline.edge.execution.presented import (
    Detail,
    Edges,
    Link,
    Parts,
    Presented,
    Source,
    Value,
    View,
)
from fanline.schema.posts import Post, PostEdge
from fanline.stores.cache.memory import Memory

SCALARS = {
    "String": ["", "100%b", "猫"],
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


class Record(NamedTuple):
    type_name: str
    number: int
    fault_rate: float

    @property
    def id(self):
        return self


class _Itself(dict):
    def __missing__(self, key):
        return key


_record = cache(Record)
# Small enough for records to be dropped all the time.
MEMORY = Memory(max_bytes=100_000, max_age_seconds=300)


class Inventor:
    def __init__(self, schema, seed, fault_rate):
        self.schema = schema
        self.seed = seed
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
            if get_named_type(type_).name == "PostEdge" and self.random.random() < 0.5:
                return self.edges()
            return [self.value(type_.of_type, depth) for _ in range(self.random.randint(0, 2))]
        if isinstance(type_, GraphQLEnumType):
            return self.random.choice(list(definition_of(type_).wrapped_cls))
        if is_leaf_type(type_):
            return self.random.choice(SCALARS[type_.name])
        if is_abstract_type(type_):
            type_ = self.random.choice(self.schema.get_possible_types(type_))
        return self.object(type_, depth)

    def edges(self):
        posts = [self.object(self.schema.get_type("Post"), 0) for _ in range(3)]
        records = [post.record for post in posts[: self.random.randint(0, 3)]]
        return Edges(PostEdge, Post, records, posts[0].view, repr)

    def record(self, type_):
        """The same few in every execution, so that each viewer meets what others left in memory."""
        record = _record(type_.name, self.random.randrange(4), self.fault_rate)
        if (key := repr(record).encode()) not in MEMORY.tables[None]:
            MEMORY.keep(key, None, key, record, 0)
        return record

    def object(self, type_, depth):
        if issubclass(origin := definition_of(type_).origin, Presented):
            viewer = repr(self.seed)
            view = View(viewer, defaultdict(_Itself), viewer, MEMORY)
            return origin(record=self.record(type_), view=view)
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


@contextmanager
def invented_fields(schema):
    """Replaces where the fields of records get their values, but not their kinds."""

    def of(name, field, value, *given):
        record, *viewer = reversed(given) if isinstance(value, Detail) else given
        inventor = Inventor(schema, (name, record, viewer), record.fault_rate)
        named, chance = get_named_type(field.type), inventor.random
        if isinstance(value, Parts):
            return [inventor.record(named) for _ in range(chance.randint(0, 2))]
        if isinstance(value, Link):
            is_required = isinstance(field.type, GraphQLNonNull)
            return inventor.record(named) if is_required or chance.random() < 0.7 else None
        return inventor.value(field.type)

    def admits(field, viewer, record):
        hidden_rate = record.fault_rate if isinstance(field.type, GraphQLNonNull) else 0.2
        return Random(repr((viewer, record))).random() >= hidden_rate

    with ExitStack() as patches:
        for type_ in object_types(schema):
            for name, field in type_.fields.items():
                if isinstance(value := definition_of(field).default, Value):
                    invent = cache(partial(of, name, field, value))
                    patches.enter_context(patch.object(value, "of", invent))
                if isinstance(value, Link):
                    source = Source(None, partial(admits, field))
                    patches.enter_context(patch.object(value, "source", source))
        yield


def object_types(schema):
    types = schema.type_map.values()
    return [each for each in types if isinstance(each, GraphQLObjectType) and definition_of(each)]


async def _resolve(source, info, **arguments):
    seed, fault_rate = info.context
    await asyncio.sleep(0)
    return Inventor(info.schema, (seed, info.path.as_list()), fault_rate).value(info.return_type)


def invent_results(schema):
    """Replaces every resolver. An execution's context is then (seed, fault_rate)."""
    for type_ in object_types(schema):
        for field in type_.fields.values():
            if not definition_of(field).is_basic_field and not field.subscribe:
                field.resolve = _resolve
