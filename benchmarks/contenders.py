"""Starting each contender, and what to send it."""

import asyncio
import os
import random
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Self

import asyncpg
from redis.asyncio import Redis

from benchmarks.drivers import Client, Request, client_of, for_each, request
from benchmarks.peers.textbook import Store
from benchmarks.queries import (
    CREATE_POST,
    NEW_TEXT,
    PLAIN_PAGE,
    POST_FIELDS,
    WEB_PAGE,
    as_apollo_sends,
    web_operation,
)
from benchmarks.stack import Stack
from fanline.tools.local.child import Child
from fanline.tools.local.parts import Api, Part
from fanline.tools.local.ports import free_port, is_listening
from fanline.tools.local.programs import Package, fetch
from tests.support.deployment import together, until
from tests.support.processes import environment_of
from tests.upgrade.release import released_api, released_part

POSTGRAPHILE = Path(__file__).parent / "peers" / "postgraphile"


class Program(Part):
    """A peer's process, with the same environment as Fanline's."""

    def __init__(self, stack: Stack, name: str, *command: str) -> None:
        Part.__init__(self, command, stack.environment, stack.log(name))
        self.name = name

    def command(self) -> list[str]:
        return self.arguments

    def spawn_options(self) -> dict[str, Any]:
        return super().spawn_options() | {"cwd": Path(__file__).parents[1]}


class Peer(Program, Api):
    """A peer's server, which takes its port as its last argument."""

    def __init__(self, stack: Stack, name: str, *command: str) -> None:
        self.port = free_port()
        super().__init__(stack, name, *command, str(self.port))

    def is_ready(self) -> bool:
        return is_listening(self.port)


class Fanline:
    """One server process and one worker, for the length of an `async with`. Peers override."""

    name = "Fanline"
    reader: Client
    writer: Client

    def __init__(self, stack: Stack, **settings: object) -> None:
        self.stack = stack
        self._environment = stack.environment | environment_of(settings)
        self._authors = range(1, stack.dataset.accounts + 1)
        self._cleanup = AsyncExitStack()

    async def processes(self) -> list[Child]:
        """The first serves pages, and the last server takes posts."""
        environment, log = self._environment, self.stack.log
        return [Api(environment, log("serve")), Part(["worker"], environment, log("worker"))]

    def page(self, viewer: int) -> Request:
        return request(viewer, PLAIN_PAGE)

    def web_page(self, viewer: int) -> Request:
        return request(viewer, WEB_PAGE, first=20)

    async def drained(self) -> None:
        await self.stack.drained(seconds=600)

    def post(self, author: int) -> Request:
        return request(author, CREATE_POST, text=NEW_TEXT)

    async def posts_on_page(self, viewer: int) -> list[dict[str, Any]]:
        page = (await self.reader.data(self.page(viewer)))["homeTimeline"]
        return [edge["node"] for edge in page["edges"]]

    async def warm(self, viewers: Sequence[int]) -> None:
        await for_each(map(self.page, viewers), self.reader.send)

    async def keep_posting(self, per_second: float, seconds: float) -> None:
        authors = random.choices(self._authors, k=100)
        await self.writer.at_fixed_rate(map(self.post, authors), per_second, seconds)

    def pause(self) -> None:
        """So that its polling takes nothing from another contender."""
        for child in self.children:
            child.pause()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        for child in self.children:
            child.resume()
        # A call that was under way when it was paused times out, and the cache is taken for away.
        await asyncio.sleep(0.35)
        yield
        self.pause()

    async def __aenter__(self) -> Self:
        self.children = await self.processes()
        self.server, *_ = servers = [each for each in self.children if isinstance(each, Api)]
        for child in self.children:
            self._cleanup.callback(self.stack.own(child).kill)
        await together(*(child.start for child in self.children))
        self.reader = await self._cleanup.enter_async_context(client_of(self.server.graphql_url))
        self.writer = await self._cleanup.enter_async_context(client_of(servers[-1].graphql_url))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()


class Release(Fanline):
    name = "Release 1"

    async def processes(self) -> list[Child]:
        checkout, log = self.stack.release, self.stack.log
        self._web_page = as_apollo_sends(web_operation("HomeTimeline", checkout))
        environment = self.stack.release_environment
        return [
            released_api(checkout, environment, log("release-serve")),
            released_part(checkout, ["worker"], environment, log("release-worker")),
        ]

    def web_page(self, viewer: int) -> Request:
        return request(viewer, self._web_page, first=20)

    async def drained(self) -> None:
        database = await asyncpg.connect(self.stack.release_environment["FANLINE_DATABASE_URL"])
        unfinished = "SELECT 1 FROM outbox WHERE finished_at IS NULL LIMIT 1"

        async def is_empty() -> bool:
            return not await database.fetch(unfinished)

        try:
            await until(is_empty, "the release's outbox", 600)
        finally:
            await database.close()


def ours_and_release(stack: Stack) -> list[type[Fanline]]:
    return [Fanline, Release] if stack.release else [Fanline]


class Textbook(Fanline):
    name = "Textbook"

    async def processes(self) -> list[Child]:
        program = (sys.executable, "-m", "benchmarks.peers.textbook")
        worker = Program(self.stack, "textbook-worker", *program)
        return [Peer(self.stack, "textbook", *program), worker]

    def post(self, author: int) -> Request:
        return request(
            author, "mutation ($text: String!) { createPost(text: $text) }", text=NEW_TEXT
        )

    async def warm(self, viewers: Sequence[int]) -> None:
        async with textbook_store(self.stack) as store:
            await for_each(viewers, store.build_timeline)
        await super().warm(viewers)


@asynccontextmanager
async def textbook_store(stack: Stack) -> AsyncIterator[Store]:
    async with (
        asyncpg.create_pool(stack.settings["database_url"], min_size=1, max_size=2) as database,
        Redis.from_url(stack.textbook_redis.url) as redis,
    ):
        yield Store(database, redis)


class PostGraphile(Fanline):
    name = "PostGraphile"

    async def processes(self) -> list[Child]:
        await self.stack.script((POSTGRAPHILE / "schema.sql").read_text())
        node = await asyncio.to_thread(_install_postgraphile)
        return [Peer(self.stack, "postgraphile", str(node), str(POSTGRAPHILE / "server.mjs"))]

    def page(self, viewer: int) -> Request:
        fields = POST_FIELDS.replace("id ", "id: rowId ")
        field = f"homeTimeline: homeTimelineList(viewer: $viewer, size: 20) {{ {fields} }}"
        return request(viewer, f"query ($viewer: Int) {{ {field} }}", viewer=viewer)

    def post(self, author: int) -> Request:
        query = "mutation ($input: CreatePostInput!) { createPost(input: $input) { result } }"
        return request(author, query, input={"author": author, "body": NEW_TEXT})

    async def posts_on_page(self, viewer: int) -> list[dict[str, Any]]:
        return (await self.reader.data(self.page(viewer)))["homeTimeline"]


def _install_postgraphile() -> Path:
    """Returns the Node.js to run it with."""
    programs = fetch(Package("nodejs", "24")) / "bin"
    if not (POSTGRAPHILE / "node_modules").exists():
        environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
        command = [programs / "npm", "ci", "--no-audit", "--no-fund"]
        subprocess.run(command, cwd=POSTGRAPHILE, env=environment, stdout=sys.stderr, check=True)
    return programs / "node"
