"""A client that holds one page and keeps it current from the stream, as the web client does."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import aiohttp

from tests.support.people import nodes

_EVENTS = """
subscription ($since: String) {
  homeTimelineEvents(since: $since) {
    __typename
    liveCursor
    ... on PostAdded { edge { node { id } } }
    ... on PostRemoved { postId }
    ... on TimelineReset { reason }
  }
}"""
_RECONNECT_SECONDS = 0.2


class Listener:
    def __init__(self, gateway, person, since=None):
        self.person = person
        self.held = set()
        self.oldest = ""
        """Posts below this id were beyond the page, so they are not held."""
        self.events = Counter()
        self._gateway = gateway
        self._cursor = since

    async def keep_listening(self):
        while True:
            if self._cursor is None:
                page = await self.person.page(first=20)
                self.held, self._cursor = set(nodes(page)), page["liveCursor"]
                self.oldest = min(self.held) if page["pageInfo"]["hasNextPage"] else ""
            with suppress(aiohttp.ClientError, ConnectionError):
                await self._listen(random.choice(self._gateway.apis))
            await asyncio.sleep(_RECONNECT_SECONDS)

    def differences(self, timeline):
        return {post_id for post_id in self.held ^ set(timeline) if post_id >= self.oldest}

    async def _listen(self, api):
        connect = self._gateway.session.ws_connect
        async with connect(api.websocket_url, protocols=["graphql-transport-ws"]) as socket:
            credentials = {"authorization": f"Bearer {self.person.token}"}
            await socket.send_json({"type": "connection_init", "payload": credentials})
            async for frame in socket:
                if frame.type is not aiohttp.WSMsgType.TEXT:
                    return
                match frame.json():
                    case {"type": "connection_ack"}:
                        payload = {"query": _EVENTS, "variables": {"since": self._cursor}}
                        await socket.send_json({"type": "subscribe", "id": "1", "payload": payload})
                    case {"type": "ping"}:
                        await socket.send_json({"type": "pong"})
                    case {"payload": [error, *_] | {"errors": [error, *_]}}:
                        self._gateway.errors[error["extensions"]["code"]] += 1
                        return
                    case {"type": "next", "payload": {"data": {"homeTimelineEvents": event}}}:
                        self._apply(event)
                    case {"type": "complete"}:
                        return

    def _apply(self, event):
        self.events[event["__typename"]] += 1
        self._cursor = event["liveCursor"]
        match event["__typename"]:
            case "PostAdded":
                self.held.add(event["edge"]["node"]["id"])
            case "PostRemoved":
                self.held.discard(event["postId"])
            case "TimelineReset":
                self._cursor = None
