"""The compiled executor gives the same data and errors as the stock one."""

import asyncio
import itertools
import json
from unittest.mock import patch

import pytest
from graphql import (
    Executor,
    GraphQLField,
    GraphQLObjectType,
    GraphQLSchema,
    execute,
    get_named_type,
    is_leaf_type,
    parse,
)
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.json import encode
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from fanline.edge.execution.compiled import CompiledExecutor
from fanline.edge.execution.documents import PLANS_PER_OPERATION
from fanline.edge.execution.errors import format_field_error, place_of
from fanline.edge.execution.presented import Link, Parts, Value
from fanline.edge.execution.requests import OperationRequest
from fanline.resolvers.root import build_engine
from fanline.schema.posts import Post
from fanline.settings import Settings
from tests.execution.documents import documents, pages, variables
from tests.execution.inventions import (
    FAULTS,
    SCALARS,
    Inventor,
    definition_of,
    invent_results,
    invented_fields,
    object_types,
)

UNLIMITED = {"max_cost": 10**15, "max_aliases": 10**4, "max_depth": 50, "max_selections": 10**5}
PAGE = "{ homeTimeline { edges { cursor node { __typename id likeCount author { handle } } } } }"
ORNATE_PAGE = """query ($brief: Boolean! = false) { feed: timeline(feed: "public") {
    all: edges { node { ...Post quoteOf @skip(if: $brief) { ...Post } } } } }
  fragment Post on Post { words: text id @include(if: $brief) author { ... on User { handle } } }"""


def inventing_engine(**overrides):
    engine = build_engine(Settings(**UNLIMITED, **overrides))
    invent_results(engine.schema._schema)
    return engine


ENGINE = inventing_engine()
SCHEMA = ENGINE.schema._schema

# Several runs of each document, so that later ones meet the plans that earlier ones left.
runs = st.tuples(
    *(
        st.tuples(variables, st.tuples(st.integers(), st.just(fault_rate)))
        for fault_rate in (0, 0.03, 0.1, 0.1, 0.25)
    )
)


def examples(count):
    # A document comes from a seed, which does not shrink.
    return settings(max_examples=count, phases=[Phase.generate])


@pytest.fixture(autouse=True, scope="module")
def invented():
    with invented_fields(SCHEMA):
        yield


@pytest.fixture(autouse=True)
def unmasked(monkeypatch):
    """Compares the errors themselves, since two that are masked look the same."""
    monkeypatch.setattr(
        "fanline.edge.execution.operation.format_field_error",
        lambda error: error.formatted | place_of(error),
    )


async def stock_response(text, given_variables, context, event=None):
    result = execute(
        SCHEMA,
        parse(text),
        event,
        context,
        given_variables,
        executor_class=StrawberryGraphQLCoreExecutionContext,
    )
    return (await result if asyncio.iscoroutine(result) else result).formatted


def assert_same(compiled, stock):
    # As bytes, since the order of keys matters and True equals 1.
    assert encode(compiled, enc_hook=repr) == encode(stock, enc_hook=repr)


@examples(100)
@given(st.one_of(documents(SCHEMA, "query"), documents(SCHEMA, "mutation")), runs)
async def test_queries_and_mutations(text, runs):
    for given_variables, context in runs:
        operation = ENGINE.prepare(OperationRequest(text, given_variables))
        stock = await stock_response(text, given_variables, context)
        assert_same(await operation.execute(context), stock)


@examples(40)
@given(pages(SCHEMA), variables, st.integers(), st.sampled_from([0, 0, 0.03]))
async def test_pages_of_several_viewers_from_the_same_records(text, given_variables, seed, faults):
    contexts = [((seed, viewer), faults) for viewer in range(8)]
    request = OperationRequest(text, given_variables)
    responses = [await ENGINE.prepare(request).execute(context) for context in contexts]
    for response, context in zip(responses, contexts, strict=True):
        assert_same(response, await stock_response(text, given_variables, context))


@examples(60)
@given(documents(SCHEMA, "subscription"), runs)
async def test_subscription_events(text, runs):
    for given_variables, context in runs:
        event = Inventor(SCHEMA, *context).value(SCHEMA.get_type("TimelineEvent"))
        operation = ENGINE.prepare(OperationRequest(text, given_variables))
        stock = await stock_response(text, given_variables, context, event)
        assert_same(await operation.execute_event(event, context), stock)
        assert_same(operation.try_event(event) or stock, stock)


def test_every_attribute_with_every_kind_of_value(monkeypatch):
    values = [*FAULTS, *itertools.chain(*SCALARS.values()), -(2**31) - 1]
    types = object_types(SCHEMA)
    root = GraphQLObjectType("Root", {type_.name: GraphQLField(type_) for type_ in types})
    schema = GraphQLSchema(root)
    for type_ in types:
        for name, field in type_.fields.items():
            source, declared = Inventor(SCHEMA, 0, 0).object(type_, 0), definition_of(field).default
            if not definition_of(field).is_basic_field or isinstance(declared, Link | Parts):
                continue
            inner = "" if is_leaf_type(get_named_type(field.type)) else "{ __typename }"
            document = parse(f"{{ {type_.name} {{ {name} {inner} }} }}")
            for value in [*values, Inventor(SCHEMA, name, 0).value(field.type, 0)]:
                if isinstance(declared, Value):
                    monkeypatch.setattr(declared, "of", lambda *_, value=value: value)
                else:
                    setattr(source, definition_of(field).python_name, value)
                compiled, stock = (
                    execute(schema, document, {type_.name: source}, executor_class=executor)
                    for executor in (CompiledExecutor, StrawberryGraphQLCoreExecutionContext)
                )
                assert_same(compiled.formatted, stock.formatted)


@pytest.mark.parametrize("page", [PAGE, ORNATE_PAGE])
@pytest.mark.parametrize("compiled", [True, False])
async def test_no_field_of_a_page_is_left_to_stock_unless_turned_off(compiled, page, monkeypatch):
    fields = []
    execute_field = Executor.execute_field

    def counting(executor, parent, source, details, *rest):
        fields.append(details[0].node.name.value)
        return execute_field(executor, parent, source, details, *rest)

    monkeypatch.setattr(Executor, "execute_field", counting)
    engine = inventing_engine(compiled_execution=compiled)
    pages = [await engine.prepare(OperationRequest(page)).execute((seed, 0)) for seed in range(9)]
    assert b"handle" in encode(pages)
    assert (not fields) is compiled


def test_an_event_of_attributes_needs_no_executor():
    text = (
        "subscription { event: homeTimelineEvents { ... on PostAdded { edge { node { id } } } } }"
    )
    event = Inventor(SCHEMA, 1, 0).object(SCHEMA.get_type("PostAdded"), 3)
    assert json.loads(encode(ENGINE.prepare(OperationRequest(text)).try_event(event))) == {
        "data": {"event": {"edge": {"node": {"id": str(event.edge.node.id)}}}}
    }


def test_the_fixed_fields_of_a_kept_record_are_rendered_once():
    text = "subscription { homeTimelineEvents { ... on PostAdded { edge { node { text } } } } }"
    event = Inventor(SCHEMA, 1, 0).object(SCHEMA.get_type("PostAdded"), 3)
    with patch.object(vars(Post)["text"], "of", return_value="hello") as read:
        responses = [ENGINE.prepare(OperationRequest(text)).try_event(event) for _ in range(3)]
    assert encode(responses).count(b"hello") == 3
    assert read.call_count == 1


async def test_strawberry_itself_runs_the_compiled_executor():
    for seed in range(5):
        result = await ENGINE.schema.execute(PAGE, context_value=(seed, 0))
        assert_same({"data": result.data}, await stock_response(PAGE, {}, (seed, 0)))


def test_plans_are_bounded_and_keep_none_of_a_viewers_variables():
    names = "abcdef"
    text = "query ($handle: String!, {}) {{ user(handle: $handle) {{ {} }} }}".format(
        ", ".join(f"${name}: Boolean!" for name in names),
        " ".join(f"{name}: id @skip(if: ${name})" for name in names),
    )
    for bits in range(2 ** len(names)):
        flags = {name: bool(bits >> place & 1) for place, name in enumerate(names)}
        operation = ENGINE.prepare(OperationRequest(text, {"handle": "alice", **flags}))
        assert operation._plan._conditions == ({}, flags)
    assert len(operation._definition.plans) == PLANS_PER_OPERATION


async def test_a_null_condition_is_the_clients_mistake(monkeypatch):
    monkeypatch.setattr("fanline.edge.execution.operation.format_field_error", format_field_error)
    request = OperationRequest(
        "query ($c: Boolean = true) { __typename @skip(if: $c) }", {"c": None}
    )
    [error] = (await ENGINE.prepare(request).execute(None))["errors"]
    assert error["extensions"] == {"code": "BAD_USER_INPUT", "field": "if"}
