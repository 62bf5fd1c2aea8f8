"""The `request` limit charges for work."""

import asyncio

import pytest
from graphql import get_introspection_query

from benchmarks.queries import WEB_PAGE
from fanline.edge.limits import counters
from tests.http.calls import TRIVIAL, signed_in
from tests.support.world import SERVICE_KEY

NESTED = """{ user(handle: "ann") { posts(first: 100) { edges { node { author {
    posts(first: 60) { edges { node { id } } } } } } } } }"""
COSTLY = {
    "new documents": lambda n: {"query": f"{WEB_PAGE} # {n}"},
    "invalid documents": lambda n: {"query": "{ viewer { user { " + "handel " * 20 + "} } }"},
    "unparsable documents": lambda n: {"query": "{" + "a " * 2900},
    "long documents": lambda n: {"query": f"{{ __typename }} # {n}" + " " * 100_000},
    "large variables": lambda n: TRIVIAL | {"variables": {"a": [1] * 20_000}},
    "introspection": lambda n: {"query": get_introspection_query()},
    "many lookups": lambda n: {
        "query": "{" + " ".join(f'a{i}: user(handle: "x") {{ id }}' for i in range(50)) + "}"
    },
}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(counters, "TIMEOUT_SECONDS", 30)


async def answered(client, request_of, headers=None, most=60):
    """How many requests are answered before the first is over the limit."""
    for number in range(most):
        response = await client.post("/graphql", json=request_of(number), headers=headers)
        if response.status_code == 429:
            return number
    return most


async def with_posts(world, count):
    ann = await world.account("ann")
    for number in range(count):
        await world.post(ann, f"#{number}번 글 for @ann about #cats https://example.com/{number}")
    await world.drain()
    return await signed_in(world, ann)


@pytest.mark.parametrize("compiled", [True, False])
async def test_an_ordinary_page_is_one_request(make_client, compiled):
    client = await make_client(rate_limits="request=5/1h", compiled_execution=compiled)
    ann = await with_posts(client.world, 20)
    service = {"Authorization": f"Bearer {SERVICE_KEY}"}
    await client.post("/graphql", json={"query": WEB_PAGE}, headers=service)
    assert await answered(client, lambda _: {"query": WEB_PAGE}, ann) == 5


async def test_each_kind_of_work_is_charged_to_its_own_account_in_every_process(make_client):
    one, two = [await make_client(rate_limits="request.account=60/1h") for _ in range(2)]
    for number, (kind, request_of) in enumerate(COSTLY.items()):
        headers = await signed_in(one.world, await one.world.account(f"user{number}"))
        assert 1 <= await answered(one, request_of, headers) <= 3, kind
        assert await answered(two, lambda _: TRIVIAL, headers) == 0, kind


async def test_a_visitor_gets_no_more_work_than_an_account(make_client):
    client = await make_client(rate_limits="request.account=200/1h,request.address=1000/1h")
    new = COSTLY["new documents"]
    as_visitor = await answered(client, new)
    other = await make_client(rate_limits="request.account=200/1h,request.address=off")
    headers = await signed_in(other.world, await other.world.account("ann"))
    assert 1 < as_visitor <= await answered(other, new, headers) + 1 < 10


async def test_asking_all_at_once_buys_no_more_work(make_client):
    client = await make_client(rate_limits="request.account=100/1h")
    ann = await with_posts(client.world, 60)
    bob = await signed_in(client.world, await client.world.account("bob"))
    for headers, request_of, most in [
        (ann, lambda _: {"query": NESTED}, 1),
        (bob, COSTLY["new documents"], 4),
    ]:
        asking = (client.post("/graphql", json=request_of(n), headers=headers) for n in range(20))
        statuses = [response.status_code for response in await asyncio.gather(*asking)]
        assert set(statuses) == {200, 429}
        assert statuses.count(200) <= most


async def test_operations_that_wait_their_turn_are_all_answered(make_client):
    client = await make_client(rate_limits="request=100/1h")
    ann = await with_posts(client.world, 1)
    asking = (client.post("/graphql", json={"query": NESTED}, headers=ann) for _ in range(10))
    assert all(response.json()["data"]["user"] for response in await asyncio.gather(*asking))
