"""What a client has not read counts against it, on each transport, until it reads or leaves."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

import httpx
import pytest

from tests.live.sockets import Socket, events_query
from tests.live.test_event_streams import event_stream, next_data

ALIAS = "a" * 100_000
# 10 MB, which is more than the kernel will hold.
LARGE = f"{{ homeTimeline(first: 100) {{ edges {{ node {{ {ALIAS}: id }} }} }} }}"


@asynccontextmanager
async def not_reading(served, token, transport):
    """Entered when the response has begun to arrive."""
    if transport == "websocket":
        client = await Socket.open(served.url.replace("http", "ws"), token, narrow=True)
        client.connection.transport.pause_reading()
        await client.start(LARGE)
        raw = client.connection.transport.get_extra_info("socket").dup()
    else:
        raw, body = socket.socket(), json.dumps({"query": LARGE})
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16_384)
        raw.connect(("127.0.0.1", served.port))
        head = (
            f"POST /graphql HTTP/1.1\r\nHost: api\r\nAuthorization: Bearer {token}\r\n"
            f"Accept: {transport}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        )
        await asyncio.to_thread(raw.sendall, f"{head}\r\n\r\n{body}".encode())
    raw.setblocking(False)
    with raw:
        received = b""
        while b"aaaa" not in received:
            received += await asyncio.get_running_loop().sock_recv(raw, 1000)
        yield
    if transport == "websocket":
        await client.abort()


@pytest.mark.parametrize("transport", ["application/json", "text/event-stream", "websocket"])
async def test_an_unread_response_holds_back_only_its_own_clients_large_ones(make_scene, transport):
    served = await make_scene(served=True, max_unread_bytes=15_000_000)
    reader, ann = await served.reader_and("ann")
    for _ in range(100):
        await served.world.post(ann)
    await served.settle()
    slow, other = await served.token(reader), await served.token(ann)

    async def code(token, query):
        headers = {"Authorization": f"Bearer {token}"}
        response = await http.post(served.url, json={"query": query}, headers=headers)
        return next((e["extensions"]["code"] for e in response.json().get("errors", ())), None)

    async with httpx.AsyncClient(trust_env=False, timeout=30) as http, asyncio.timeout(60):
        async with not_reading(served, slow, transport):
            assert await code(slow, LARGE) == "QUERY_TOO_COMPLEX"
            assert await code(slow, LARGE.replace(ALIAS, "a")) is None
            assert await code(other, LARGE) is None
        while await code(slow, LARGE):
            pass


async def test_too_large_an_event_ends_its_subscription(make_scene):
    served = await make_scene(served=True, max_response_bytes=90_000)
    reader, ann = await served.reader_and("ann")
    token = await served.token(reader)
    client = await Socket.open(served.url.replace("http", "ws"), token)
    await client.listen(f"{ALIAS}: id")
    async with event_stream(served, token, events_query(f"{ALIAS}: id")) as stream:
        await next_data(stream)
        await served.world.post(ann)
        await served.settle()
        assert (await next_data(stream))["errors"][0]["extensions"]["code"] == "QUERY_TOO_COMPLEX"
        assert await next_data(stream) is None
    assert await client.error_code() == "QUERY_TOO_COMPLEX"
    await client.abort()
