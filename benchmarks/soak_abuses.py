"""What one client or account can do to hold up the others, over and over, beside the soak."""

import asyncio
from collections import Counter
from contextlib import suppress
from itertools import cycle

import aiohttp
import asyncpg
from graphql import get_introspection_query

from fanline.base.ids import parse_post_id, parse_user_id
from tests.support.gateway import Gateway
from tests.support.listener import Listener
from tests.support.people import Person, Refused

_PAUSE_SECONDS = 3
# Gives an author so many posts, behind the API's back.
_ADD_POSTS = """
    WITH post AS (
        INSERT INTO posts (id, author_id, text, reply_to_id, reply_to_author_id)
        SELECT next_post_id(false), $1, 'filler', $3, (SELECT author_id FROM posts WHERE id = $3)
        FROM generate_series(1, $2::integer) RETURNING id, author_id, reply_to_id
    ), threaded AS (
        INSERT INTO replies (post_id, parent_id, author_id, root_id)
        SELECT id, reply_to_id, author_id, reply_to_id FROM post WHERE reply_to_id NOTNULL
    ), counted AS (UPDATE users SET post_count = post_count + $2 WHERE id = $1)
    INSERT INTO post_index SELECT author_id, id, reply_to_id NOTNULL FROM post
"""
_ADD_REPOSTERS = """
    WITH fan AS (
        INSERT INTO users (handle) SELECT 'reposter' || n FROM generate_series(1, 5000) n
        RETURNING id
    ), followed AS (INSERT INTO follows SELECT $1, id FROM fan), repost AS (
        INSERT INTO posts (id, author_id, text, repost_of_id)
        SELECT next_post_id(true), id, '', $2 FROM fan RETURNING id, author_id
    ), indexed AS (INSERT INTO post_index SELECT author_id, id FROM repost)
    INSERT INTO reposts SELECT $2, author_id, id, $3 FROM repost
"""
_ANNOUNCE_REPOSTS = """
    INSERT INTO pending_events (kind, account_id, body)
    SELECT 'PostCreated', author_id, jsonb_build_object(
        'kind', 'PostCreated', 'account_id', author_id, 'post_id', post_id,
        'repost_of_id', $1::bigint, 'topics', ARRAY['author:' || author_id])
    FROM reposts WHERE original_id = $1 ORDER BY post_id LIMIT 900
"""
_NESTED = """query ($id: ID!) { node(id: $id) { ... on User { posts(first: 100) { edges { node {
    author { posts(first: 60) { edges { node { ALIAS: id } } } } } } } } } }"""


class Abuses:
    """Its errors are counted apart from those of ordinary people."""

    def __init__(self, crowd):
        self._crowd, self._deployment = crowd, crowd.deployment
        self.gateway = Gateway(crowd.gateway.apis, crowd.gateway.session)
        self.done = Counter()

    async def prepare(self):
        self._culprit, self._loud, suspended, self._locked = [
            await self._person() for _ in range(4)
        ]
        self._fans = [await self._person() for _ in range(20)]
        self._thread = await self._culprit.post("older")
        await self._add_posts(self._loud, 100_000)
        await self._add_posts(suspended, 50_000, parse_post_id(self._thread))
        await self._crowd.backend.suspend(suspended)
        await self._deployment.sql(
            _ADD_REPOSTERS,
            parse_user_id(self._culprit.id),
            parse_post_id(self._thread),
            parse_user_id(self._culprit.id),
        )
        await self._deployment.sql("ANALYZE")
        await self._culprit.follow(self._loud)
        await self._culprit.mute(self._loud)
        await self._deployment.command("cache", "reset")

    async def keep_abusing(self):
        abuses = [getattr(self, name) for name in vars(Abuses) if name.startswith("abuse_")]
        for abuse in cycle(abuses):
            # A fault may cut one short.
            with suppress(
                Refused, OSError, aiohttp.ClientError, asyncpg.PostgresError, asyncpg.InterfaceError
            ):
                await abuse()
                self.done[abuse.__name__.removeprefix("abuse_")] += 1
            await asyncio.sleep(_PAUSE_SECONDS)

    async def abuse_a_huge_alias(self):
        with suppress(Refused):
            await (await self._person()).get(
                _NESTED.replace("ALIAS", "a" * 120_000), id=self._loud.id
            )

    async def abuse_new_costly_documents(self):
        token = (await self._person()).token
        for number in range(100):
            await self.gateway.send(f"{get_introspection_query()} # {number}", {}, token)
            await asyncio.sleep(0.05)

    async def abuse_a_pile_of_flags(self):
        with suppress(Refused):
            media = [{"url": "https://example.com/a", "altText": "🇯🇵" * 8000}]
            await self._culprit.post("", media=media)

    async def abuse_long_hidden_stretches(self):
        await self._culprit.page(first=20)
        await self._culprit.read_post(self._thread, "replies { edges { node { id } } }")

    async def abuse_a_resume_over_many_reposts(self):
        listener = Listener(self.gateway, self._culprit, (await self._culprit.page())["liveCursor"])
        await self._deployment.sql(_ANNOUNCE_REPOSTS, parse_post_id(self._thread))
        await asyncio.sleep(2)
        with suppress(TimeoutError):
            await asyncio.wait_for(listener.keep_listening(), 2)

    async def abuse_a_locked_account(self):
        connection = await asyncpg.connect(self._deployment.postgres.url)
        try:
            await connection.execute("BEGIN")
            await connection.execute(
                "SELECT FROM users WHERE id = $1 FOR UPDATE", parse_user_id(self._locked.id)
            )
            asyncio.get_running_loop().call_later(5, connection.terminate)
            await asyncio.gather(*(fan.follow(self._locked) for fan in self._fans))
        finally:
            connection.terminate()

    async def abuse_a_large_erasure(self):
        person = await self._person()
        await self._add_posts(person, 12_000)
        await person.delete_account()

    async def _person(self):
        made = await self._crowd.newcomer()
        return Person(self.gateway, made.token, made.id, made.handle)

    async def _add_posts(self, author, number, parent_id=None):
        await self._deployment.sql(_ADD_POSTS, parse_user_id(author.id), number, parent_id)
