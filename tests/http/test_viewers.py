"""Documents, plans and look-aheads are shared. Nothing of one viewer's reaches another."""

import asyncio
from pathlib import Path

import pytest
from graphql import parse, print_ast, separate_operations
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fanline.edge.execution.documents import check_document
from fanline.edge.execution.work import Work
from fanline.resolvers.root import build_schema
from fanline.settings import Settings
from fanline.usecases.follows import approve_follower, follow
from fanline.usecases.likes import like
from fanline.usecases.mutes_and_blocks import block, mute
from fanline.usecases.reposts import repost
from tests.execution.documents import documents, variables
from tests.http.calls import codes, signed_in

SCHEMA = build_schema(Settings())._schema
WEB_OPERATIONS = Path(__file__).parents[2] / "frontend_demo" / "src" / "operations"
ROOMY = {"max_cost": 10**12, "max_aliases": 1000}


@pytest.fixture
async def town(make_client):
    """Only alice may read dana, who is protected, and only alice knows her own idempotency key."""
    shared = await make_client(**ROOMY)
    alone = await make_client(**ROOMY, compiled_execution=False, document_cache_bytes=0)
    world, services = shared.world, shared.world.services
    alice, bob, carol, dana = await world.accounts("alice bob carol dana")
    await world.sql("UPDATE users SET is_protected = true WHERE id = :id", id=dana)
    for follower, followee in [(alice, dana), (alice, bob), (bob, alice), (carol, alice)]:
        await follow(services, follower, followee)
    await approve_follower(services, dana, alice)
    await block(services, bob, carol)
    await mute(services, carol, dana)
    whisper = await world.post(dana, "PRIVATE words")
    quote = await world.post(alice, "@bob #look", quote_of_id=whisper, idempotency_key="PRIVATE")
    await world.post(bob, "a reply", reply_to_id=quote)
    await repost(services, carol, quote)
    await like(services, bob, quote)
    await world.drain()
    return shared, alone, [await signed_in(world, viewer) for viewer in (alice, bob, carol)]


async def ask(client, viewer, query, given_variables=None):
    request = {"query": query, "variables": given_variables}
    response = await client.post("/graphql", json=request, headers=viewer)
    assert set(codes(response)) <= {"BAD_USER_INPUT"}
    return response.text


def without_clock(query):
    """A home timeline's cursors carry the time of the request."""
    for cursor in ("liveCursor", "startCursor", "endCursor", "cursor"):
        query = query.replace(f" {cursor} ", " __typename ")
    return query


@settings(max_examples=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(
    query=documents(SCHEMA, "query", ["homeTimeline", "homeTimeline", "viewer"]).map(without_clock),
    given_variables=st.tuples(variables, variables, variables),
)
async def test_viewers_at_once_get_what_each_gets_with_nothing_shared(town, query, given_variables):
    shared, alone, viewers = town
    asking = list(zip(viewers, given_variables, strict=True))
    together = await asyncio.gather(*(ask(shared, who, query, given) for who, given in asking))
    assert together == [await ask(alone, who, query, given) for who, given in asking]
    assert "PRIVATE" not in "".join(together[1:])


async def test_a_plan_warmed_by_one_viewer_shows_the_next_only_their_own(town):
    shared, _, viewers = town
    query = "{ homeTimeline { edges { node { idempotencyKey viewerHasLiked quoteOf { text } } } } }"
    alice, bob, carol = [await ask(shared, viewer, query) for viewer in viewers]
    assert [page.count("PRIVATE") for page in (alice, bob, carol)] == [2, 0, 0]
    assert [page.count('"viewerHasLiked":true') for page in (alice, bob, carol)] == [0, 1, 0]


def test_the_web_clients_operations_are_within_the_default_limits():
    text = "\n".join(path.read_text() for path in WEB_OPERATIONS.glob("*.graphql"))
    operations = separate_operations(parse(text))
    assert "Timeline" in operations
    for name, operation in operations.items():
        document = check_document(SCHEMA, print_ast(operation), Settings(), Work())
        assert document.definition(name).cost.total({"first": 100}) <= Settings().max_cost
