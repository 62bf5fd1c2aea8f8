"""Whatever is sent, the answer is a GraphQL response, and never a crash."""

import json
import re
from urllib.parse import quote_from_bytes

import pytest
from graphql import get_named_type, is_input_object_type, is_list_type, is_non_null_type
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fanline.feeds.kinds import KINDS
from fanline.resolvers.root import build_schema
from fanline.settings import Settings
from tests.execution.documents import documents
from tests.http.calls import codes, signed_in
from tests.support.world import SERVICE_KEY

SCHEMA = build_schema(Settings())._schema
# These would take away the token that the other examples use.
ENDS_THE_SESSION = {"signOut", "deleteAccount", "setSuspended"}
ROOT_FIELDS = [
    (kind, name, field)
    for kind in ("query", "mutation")
    for name, field in getattr(SCHEMA, f"{kind}_type").fields.items()
    if field.args and name not in ENDS_THE_SESSION
]

texts = st.one_of(
    st.text(max_size=12),
    st.sampled_from(["\0", "\ud800", "%", "\\", "a" * 9000, "u" + "9" * 19, "p" + "9" * 19]),
    st.sampled_from(["alice", "u1", "u2", "p" + "0" * 19, "https://example.com/a", "long enough"]),
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
SCALARS = {
    "String": texts,
    "ID": texts,
    "Int": st.integers(-(2**31), 2**31 - 1),
    "Boolean": st.booleans(),
    "JSON": anything,
    "FeedKey": anything | st.builds("{}:{}".format, st.sampled_from(list(KINDS)), texts),
}
fuzzing = settings(
    max_examples=150, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)


def values_of(type_, required=False):
    if is_non_null_type(type_):
        return values_of(type_.of_type, required=True)
    if is_list_type(type_):
        values = st.lists(values_of(type_.of_type), max_size=2)
    elif is_input_object_type(type_):
        values = st.fixed_dictionaries({n: values_of(f.type) for n, f in type_.fields.items()})
    else:
        name = get_named_type(type_).name
        values = SCALARS[name] if name in SCALARS else st.sampled_from(list(type_.values))
    return values if required else st.none() | values


def requests_for(kind, name, field):
    declared = ", ".join(f"${argument}: {value.type}" for argument, value in field.args.items())
    passed = ", ".join(f"{argument}: ${argument}" for argument in field.args)
    query = st.just(f"{kind} ({declared}) {{ {name}({passed}) {{ __typename }} }}")
    variables = st.fixed_dictionaries({n: values_of(a.type) for n, a in field.args.items()})
    return st.fixed_dictionaries({"query": query, "variables": variables})


@st.composite
def damaged_documents(draw):
    pieces = re.findall(r"\w+|\S", draw(documents(SCHEMA, "query")))[:150]
    for _ in range(draw(st.integers(0, 2))):
        replacement = st.sampled_from([*pieces, "", "@defer", "@stream", "__schema", '"', "1e999"])
        pieces[draw(st.integers(0, len(pieces) - 1))] = draw(replacement)
    return " ".join(pieces).replace(". . .", "...")


def assert_no_crash(response):
    assert response.status_code < 500
    assert "INTERNAL" not in codes(response)
    assert "data" in response.json() or codes(response)


payloads = st.one_of(
    anything,
    st.fixed_dictionaries({"query": damaged_documents()}),
    st.fixed_dictionaries(
        {"query": st.just("{ __typename }") | anything},
        optional={
            "variables": anything,
            "operationName": anything,
            "extensions": st.fixed_dictionaries({"persistedQuery": anything}) | anything,
        },
    ),
)


@pytest.fixture
async def callers(client):
    alice, _ = await client.world.accounts("alice bob")
    return [await signed_in(client.world, alice), {"Authorization": f"Bearer {SERVICE_KEY}"}]


@fuzzing
@given(body=payloads.map(json.dumps).map(str.encode) | st.binary(), noise=st.binary(max_size=9))
async def test_malformed_requests(client, body, noise):
    headers = {"Content-Type": "application/json", "Accept": noise, "X-Request-Id": noise}
    assert_no_crash(await client.post("/graphql", content=body, headers=headers))
    url = f"/graphql?query={quote_from_bytes(noise)}&variables={quote_from_bytes(body[:999])}"
    assert_no_crash(await client.get(url))


@fuzzing
@given(payload=st.one_of([requests_for(*field) for field in ROOT_FIELDS]))
async def test_odd_values_for_every_argument(client, callers, payload):
    for caller in callers:
        headers = caller | {"Content-Type": "application/json"}
        assert_no_crash(await client.post("/graphql", content=json.dumps(payload), headers=headers))
