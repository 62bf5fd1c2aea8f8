"""The whole API in this process, on top of a world.

    async def test_a_post_reaches_a_follower(api):
        ann, bob = await api.people("ann", "bob")
        await ann.follow(bob)
        post = await bob.post("hello")
        await api.settle()
        assert await ann.home() == [post]

`await start_api(timeline_cap=4)` takes settings. `tests.support.people` has what people can do.
"""

import json
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import httpx
import pytest

from fanline.base.ids import IMPORTED_BIT, first_id_at, global_post_id, parse_post_id, parse_user_id
from fanline.server.app import open_app
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.postgres.pools import Connection
from tests.support.people import Client, Person
from tests.support.world import SERVICE_KEY

WITHOUT_PAGES = {"web_client": False, "graphiql": False}

_UPSERT = """mutation ($handle: String!) {
  upsertUser(input: {externalId: $handle, handle: $handle}) { user { id } } }"""
_RENAME = """mutation ($known_as: String!, $handle: String!) {
  upsertUser(input: {externalId: $known_as, handle: $handle}) { user { id } } }"""
_ADD_POSTS = """
    WITH post AS (
        INSERT INTO posts (id, author_id, text, reply_to_id, reply_to_author_id)
        SELECT unnest(CAST(:ids AS bigint[])), :author, 'old', CAST(:parent AS bigint),
               (SELECT author_id FROM posts WHERE id = :parent)
        RETURNING id, author_id, reply_to_id
    )
    INSERT INTO post_index SELECT author_id, id, reply_to_id IS NOT NULL FROM post
"""

# Only the test's own task, and those it starts, see these: background polling is not counted.
_statements = ContextVar("statements", default=None)
_work = ContextVar("work", default=None)


def _noting(method):
    async def noted(connection, statement, /, **parameters):
        if (statements := _statements.get()) is not None:
            statements.append(statement.text)
        result = await method(connection, statement, **parameters)
        if (work := _work.get()) is not None:
            work["rows"] += result if isinstance(result, int) else len(result)
        return result

    return noted


Connection.rows, Connection.run = _noting(Connection.rows), _noting(Connection.run)


class Api:
    def __init__(self, world, http):
        self.world = world
        self.http = http
        self.visitor = Client(self)
        self.service = Client(self, SERVICE_KEY)

    async def send(self, query, variables=None, token=None, as_user=None):
        """The response's body, errors and all."""
        headers = {"Content-Type": "application/json"}
        if token is not None:
            headers["Authorization"] = f"Bearer {token}"
        if as_user is not None:
            headers["Fanline-As-User"] = quote(as_user)
        # As a browser sends it: UTF-8, with only a lone surrogate escaped.
        request = json.dumps({"query": query, "variables": variables}, ensure_ascii=False)
        body = request.encode(errors="backslashreplace")
        return (await self.http.post("/graphql", content=body, headers=headers)).json()

    def client(self, token):
        return Client(self, token)

    def acting_as(self, external_id):
        """The backend, acting for a user. `person` makes the handle the external id too."""
        return Person(self, SERVICE_KEY, as_user=external_id)

    async def scoped(self, person, *scopes):
        """The same person, with a token that has only these scopes."""
        arguments = f"scopes: [{' '.join(scopes)}]"
        session = await self.service.on_user("createSession", person, "token", arguments)
        return Person(self, session["token"], person.id, person.handle)

    async def person(self, handle):
        user_id = (await self.service.get(_UPSERT, handle=handle))["user"]["id"]
        session = await self.service.on_user("createSession", user_id, "token")
        return Person(self, session["token"], user_id, handle)

    async def people(self, *handles):
        return [await self.person(handle) for handle in handles]

    async def rename(self, person, handle):
        await self.service.get(_RENAME, known_as=person.handle, handle=handle)

    async def settle(self):
        """Does all that a worker has to do."""
        await self.world.drain()

    @contextmanager
    def sql(self):
        """Gives a list that collects the SQL statements of requests made inside the block."""
        statements = []
        reset = _statements.set(statements)
        try:
            yield statements
        finally:
            _statements.reset(reset)

    @asynccontextmanager
    async def work(self):
        """Gives a count of the rows fetched or changed inside the block, and the cache's writes."""
        work, before = Counter(), await self._cache_writes()
        reset = _work.set(work)
        try:
            yield work
        finally:
            _work.reset(reset)
        work["cache writes"] = await self._cache_writes() - before

    async def _cache_writes(self):
        return (await self.world.cache_redis.info("persistence"))["rdb_changes_since_last_save"]

    async def add_old_posts(self, author, count=1, *, age=timedelta(hours=1), reply_to=None):
        """Fills timelines behind the API's back, with no counts or threads. Oldest id first."""
        moment = datetime.now(UTC) - age
        ids = [first_id_at(moment) + IMPORTED_BIT + 2 * number for number in range(count)]
        await ensure_partitions(self.world.services.database, [moment])
        parent = reply_to and parse_post_id(reply_to)
        await self.world.sql(_ADD_POSTS, ids=ids, author=parse_user_id(author.id), parent=parent)
        await self.world.cache_redis.flushall()
        return [global_post_id(post_id) for post_id in ids]


@asynccontextmanager
async def open_api(world):
    async with open_app(world.services) as app:
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://fanline") as http:
            yield Api(world, http)


@pytest.fixture
async def start_api(make_world):
    """The first API of a test starts empty. Further ones are other processes on the same data."""
    async with AsyncExitStack() as stack:

        async def start(**settings):
            world = await make_world(**WITHOUT_PAGES | settings)
            return await stack.enter_async_context(open_api(world))

        yield start


@pytest.fixture
async def api(start_api):
    return await start_api()
