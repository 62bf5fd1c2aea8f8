"""A bare graphql-transport-ws client, which can also misbehave."""

import asyncio
import json
import socket

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

EVENTS = """
subscription ($since: String) {
  homeTimelineEvents(since: $since) {
    __typename
    liveCursor
    ... on PostAdded { edge { cursor node { id FIELDS } } }
    ... on PostRemoved { postId reason }
    ... on TimelineReset { why: reason }
  }
}"""


def events_query(fields="text"):
    return EVENTS.replace("FIELDS", fields)


class Socket:
    def __init__(self, connection):
        self.connection = connection

    @classmethod
    async def open(cls, url, token=None, *, init=True, narrow=False, **options):
        """A `narrow` one buffers little, so the server soon notices when it is not read."""
        if narrow:
            raw = socket.socket()
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16_384)
            raw.connect(("127.0.0.1", int(url.split(":")[2].split("/")[0])))
            options |= {"sock": raw, "max_queue": 1}
        options = {"subprotocols": ["graphql-transport-ws"], "ping_interval": None} | options
        opened = cls(await connect(url, proxy=None, **options))
        if init:
            await opened.init(token)
            assert await opened.receive() == {"type": "connection_ack"}
        return opened

    async def init(self, token):
        await self.send("connection_init", payload=token and {"authorization": f"Bearer {token}"})

    async def send(self, kind, **fields):
        await self.connection.send(json.dumps({"type": kind, **fields}))

    async def receive(self):
        async with asyncio.timeout(30):
            return json.loads(await self.connection.recv())

    async def start(self, query, id="1", **variables):
        await self.send("subscribe", id=id, payload={"query": query, "variables": variables})

    async def run(self, query, **variables):
        """The response to a query or a mutation."""
        await self.start(query, "once", **variables)
        answer = await self.receive()
        assert await self.receive() == {"type": "complete", "id": "once"}
        return answer["payload"]

    async def listen(self, fields="text", since=None, id="1"):
        """Subscribes, and returns the events up to and including CaughtUp."""
        await self.start(events_query(fields), id, since=since)
        events = [await self.event()]
        while events[-1]["__typename"] != "CaughtUp":
            events.append(await self.event())
        return events

    async def event(self):
        message = await self.receive()
        assert message["type"] == "next", message
        assert "errors" not in message["payload"], message
        return message["payload"]["data"]["homeTimelineEvents"]

    async def post(self):
        return (await self.event())["edge"]["node"]

    async def error_code(self):
        message = await self.receive()
        assert message["type"] == "error", message
        return message["payload"][0]["extensions"]["code"]

    async def read_to_end(self):
        """The remaining messages, and the close code."""
        messages = []
        try:
            while True:
                messages.append(await self.receive())
        except ConnectionClosed as closed:
            return messages, closed.rcvd.code if closed.rcvd else 1006

    async def close_code(self):
        messages, code = await self.read_to_end()
        assert messages == []
        return code

    async def abort(self):
        self.connection.transport.abort()
        await self.connection.wait_closed()
