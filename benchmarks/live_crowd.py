"""The accounts and the clients of the live benchmark."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable

import msgspec
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.queries import web_operation
from tests.support.deployment import Deployment

WEB_PAGE, WEB_EVENTS = web_operation("HomeTimeline"), web_operation("HomeTimelineEvents")
PLAIN_EVENTS = """subscription { homeTimelineEvents: timelineEvents(feed: "home") {
    liveCursor ... on PostAdded {
    edge { node { id text createdAt author { id handle displayName avatarUrl } } } } } }"""
ACTIVITY = "subscription ($id: ID!) { postActivity(postIds: [$id]) { likeCount } }"

# Account ids. Readers come first, and each account's token is its id.
CELEBRITY, NEIGHBOUR, COLUMNIST = 900_001, 900_002, 900_003
NEIGHBOURS_FOLLOWERS = 10


async def load_accounts(deployment: Deployment, readers: int, follows: int, resuming: int) -> None:
    """Readers follow the celebrity, and others among five times as many, the low ids most."""
    for statement in (
        f"""INSERT INTO users (id, handle)
            SELECT id, 'u' || id FROM generate_series(1, {5 * readers}) id
            UNION SELECT id, 'u' || id FROM generate_series({CELEBRITY}, {COLUMNIST}) id""",
        """INSERT INTO sessions SELECT encode(sha256(CAST(CAST(id AS text) AS bytea)), 'hex'),
               id, 0, now() + interval '1 day' FROM users""",
        f"""INSERT INTO follows (follower_id, followee_id)
            SELECT * FROM (
                SELECT reader, 1 + floor({5 * readers} * (
                    (hashint8(reader * 100000 + n) & 1048575) / 1048576.0::float) ^ 2)::bigint
                FROM generate_series(1, {readers}) reader, generate_series(1, {follows}) n
                UNION SELECT generate_series(1, {readers}), {CELEBRITY}
                UNION SELECT generate_series(1, {NEIGHBOURS_FOLLOWERS}), {NEIGHBOUR}
                UNION SELECT generate_series(1, {resuming}), {COLUMNIST}
            ) AS pair (reader, followee) WHERE reader <> followee ORDER BY 2, 1""",
        # Real accounts differ in this, and so in their cursors: no two frames need be the same.
        "UPDATE users SET relationship_version = id",
        f"UPDATE users SET delivery = 'pull', follower_count = {readers} WHERE id = {CELEBRITY}",
        "CREATE EXTENSION pg_stat_statements",
        "VACUUM ANALYZE",
    ):
        await deployment.sql(statement)


class Crowd:
    """Subscribed sockets, one an account, and when each post reached each of them."""

    def __init__(self, url: str, query: str) -> None:
        self.url = url
        self.query = query
        self.sockets: dict[int, ClientConnection] = {}
        self.cursors: dict[int, str] = {}
        self.arrivals: dict[str, dict[int, float]] = defaultdict(dict)
        self._readers: dict[int, asyncio.Task[None]] = {}

    async def join(self, accounts: Iterable[int], at_once: int) -> None:
        """Returns when all have caught up."""
        turns = asyncio.Semaphore(at_once)

        async def join_one(account: int) -> None:
            async with turns:
                await self._subscribe(account)

        await asyncio.gather(*map(join_one, accounts))

    async def leave(self, accounts: Iterable[int]) -> None:
        leaving = list(accounts)
        await asyncio.gather(*(self.sockets.pop(account).close() for account in leaving))
        await asyncio.gather(*map(self._readers.pop, leaving), return_exceptions=True)

    async def reached(self, text: str, count: int) -> list[float]:
        async with asyncio.timeout(60):
            while len(self.arrivals[text]) < count:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        return list(self.arrivals[text].values())

    async def _subscribe(self, account: int) -> None:
        socket = self.sockets[account] = await connect(
            self.url,
            subprotocols=["graphql-transport-ws"],
            proxy=None,
            ping_interval=None,
            open_timeout=60,
        )
        init = {"type": "connection_init", "payload": {"authorization": f"Bearer {account}"}}
        await socket.send(msgspec.json.encode(init), text=True)
        await socket.recv()
        payload = {"query": self.query, "variables": self._variables(account)}
        subscribe = {"type": "subscribe", "id": "1", "payload": payload}
        await socket.send(msgspec.json.encode(subscribe), text=True)
        while self._note(account, await socket.recv()):
            pass
        self._readers[account] = asyncio.create_task(self._read(account, socket))

    async def _read(self, account: int, socket: ClientConnection) -> None:
        async for frame in socket:
            self._note(account, frame)

    def _variables(self, account: int) -> dict[str, object]:
        return {"since": self.cursors.get(account)}

    def _note(self, account: int, frame: str | bytes) -> bool:
        """Whether it is a post."""
        event = msgspec.json.decode(frame)["payload"]["data"]["homeTimelineEvents"]
        self.cursors[account] = event["liveCursor"]
        if "edge" in event:
            self.arrivals[event["edge"]["node"]["text"]].setdefault(account, time.perf_counter())
        return "edge" in event


class Watchers(Crowd):
    """They watch one post's likes. Each count is an arrival."""

    post_id = ""

    def _variables(self, account: int) -> dict[str, object]:
        return {"id": self.post_id}

    def _note(self, account: int, frame: str | bytes) -> bool:
        post = msgspec.json.decode(frame)["payload"]["data"]["postActivity"]
        self.arrivals[str(post["likeCount"])][account] = time.perf_counter()
        return False
