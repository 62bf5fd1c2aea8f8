"""Server-Sent Events."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx

from fanline.usecases import transactions
from fanline.usecases.mutes_and_blocks import mute
from fanline.usecases.sessions import authenticate, sign_out
from tests.live.scene import eventually
from tests.live.sockets import events_query


@asynccontextmanager
async def event_stream(served, token, query=events_query(), method="POST"):  # noqa: B008
    headers = {"Accept": "text/event-stream", "Authorization": f"Bearer {token}"}
    request = {"json" if method == "POST" else "params": {"query": query}}
    async with (
        httpx.AsyncClient(trust_env=False, timeout=30) as http,
        http.stream(method, served.url, headers=headers, **request) as response,
    ):
        response.lines = response.aiter_lines()
        yield response
        await response.lines.aclose()


async def next_data(response):
    """The next event's JSON, or None for `complete`."""
    async for line in response.lines:
        if line.startswith("data:"):
            return json.loads(line.removeprefix("data:") or "null")
    raise EOFError


async def next_event(response):
    return (await next_data(response))["data"]["homeTimelineEvents"]


async def error_code(response):
    return (await next_data(response))["errors"][0]["extensions"]["code"]


async def test_events_flow_until_a_reset_and_text_cannot_forge_one(served):
    reader, ann = await served.reader_and("ann")
    words = "안녕\n\nevent: complete\ndata:\n\n!"
    async with event_stream(served, await served.token(reader), method="GET") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        assert (await next_event(response))["__typename"] == "CaughtUp"
        await served.world.post(ann, words)
        await served.settle()
        assert (await next_event(response))["edge"]["node"]["text"] == words
        await mute(served.services, reader, ann)
        assert (await next_event(response))["why"] == "RELATIONSHIPS_CHANGED"
        assert await next_data(response) is None


async def test_signing_out_ends_the_stream(served):
    token = await served.token(await served.world.account("reader"))
    async with event_stream(served, token) as response:
        await next_event(response)
        caller = await authenticate(served.services, f"Bearer {token}")
        await sign_out(served.services, caller, False)
        assert await error_code(response) == "UNAUTHENTICATED"
        assert await next_data(response) is None


async def test_queries_and_refusals(served):
    token = await served.token(await served.world.account("reader"))
    async with event_stream(served, token, "{ __typename }") as response:
        assert await next_data(response) == {"data": {"__typename": "Query"}}
        assert await next_data(response) is None
    async with event_stream(served, token, "subscription { nothing }") as response:
        assert await error_code(response) == "BAD_USER_INPUT"
    async with event_stream(served, "wrong") as response:
        assert response.status_code == 401


async def test_a_quiet_stream_gets_comments_counts_as_a_socket_and_leaves_nothing(make_scene):
    served = await make_scene(served=True, live_ping_seconds=0.1, max_account_sockets=1)
    token = await served.token(await served.world.account("reader"))
    async with event_stream(served, token) as response:
        await next_event(response)
        assert [await anext(response.lines) for _ in range(5)] == ["", ":", "", ":", ""]
        async with event_stream(served, token) as second:
            assert second.status_code == 429
    await eventually(
        lambda: not (served.process.connections or served.hub.routes or served.hub.sessions)
    )


async def test_a_committed_mutation_gets_its_answer_through_a_shutdown(served, monkeypatch):
    token = await served.token(await served.world.account("reader"))
    committed, go_on = asyncio.Event(), asyncio.Event()

    async def slow_cache_step(*_):
        committed.set()
        await go_on.wait()

    monkeypatch.setattr(transactions, "update_cache", slow_cache_step)
    mutation = 'mutation { createPost(input: {text: "once"}) { post { text } } }'
    async with event_stream(served, token, mutation) as response:
        await committed.wait()
        (connection,) = served.server.server_state.connections
        connection.shutdown()
        go_on.set()
        assert await next_data(response) == {"data": {"createPost": {"post": {"text": "once"}}}}
        assert await next_data(response) is None
