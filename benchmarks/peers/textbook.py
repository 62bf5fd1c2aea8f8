"""The textbook design: stock Strawberry, with DataLoaders over Redis sorted sets.

python -m benchmarks.peers.textbook [PORT]: the server or, without a port, the fan-out worker.

It has what a careful team would turn on: uvloop, hiredis, cached parsing and validation, cached
posts and accounts. It is spared authentication, visibility, rate limits, metrics and logging.
"""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any

import asyncpg
import strawberry
import uvicorn
import uvloop
from redis.asyncio import Redis
from strawberry.asgi import GraphQL
from strawberry.dataloader import DataLoader
from strawberry.extensions import ParserCache, ValidationCache

from fanline.base.ids import TIME_SHIFT, created_at, global_post_id, global_user_id, rfc3339

CAP = 800
BATCH = 1000
_ROWS = {
    "post": "SELECT id, author_id, text FROM posts WHERE id = ANY($1)",
    "user": """SELECT id, handle, coalesce(display_name, handle) AS display_name, avatar_url
               FROM users WHERE id = ANY($1)""",
}
_TIMELINE = f"""
    SELECT ARRAY(
        SELECT id FROM post_index
        WHERE author_id = ANY(ARRAY(SELECT followee_id FROM follows WHERE follower_id = $1) || $1)
        ORDER BY id DESC LIMIT {CAP})"""
_FOLLOWERS = f"""SELECT follower_id, seq FROM follows WHERE followee_id = $1 AND seq > $2
                 ORDER BY seq LIMIT {BATCH}"""
_INSERT = """
    WITH post AS (
        INSERT INTO posts (id, author_id, text) VALUES (next_post_id(false), $1, $2)
        RETURNING author_id, id
    ) INSERT INTO post_index SELECT * FROM post RETURNING id"""


class Store:
    def __init__(self, database: asyncpg.Pool, redis: Redis) -> None:
        self.database = database
        self.redis = redis

    async def build_timeline(self, viewer: int) -> None:
        if ids := await self.database.fetchval(_TIMELINE, viewer):
            await self.redis.zadd(f"home:{viewer}", _scored(ids))

    async def fan_out(self, author: int, post: int) -> None:
        entry, readers, position = _scored([post]), [author], 0
        while readers:
            pipeline = self.redis.pipeline(transaction=False)
            for reader in readers:
                pipeline.zadd(f"home:{reader}", entry)
                pipeline.zremrangebyrank(f"home:{reader}", 0, -CAP - 1)
            await pipeline.execute()
            rows = await self.database.fetch(_FOLLOWERS, author, position)
            readers, position = [row[0] for row in rows], rows[-1][1] if rows else 0

    async def rows(self, kind: str, ids: list[int]) -> list[dict[str, Any]]:
        cached = await self.redis.mget([f"{kind}:{each}" for each in ids])
        found = {each: json.loads(value) for each, value in zip(ids, cached, strict=True) if value}
        if missing := [each for each in ids if each not in found]:
            rows = {row["id"]: dict(row) for row in await self.database.fetch(_ROWS[kind], missing)}
            if kind == "post":
                for each, row in rows.items():
                    row["created_at"] = rfc3339(created_at(each))
            await self.redis.mset({f"{kind}:{each}": json.dumps(row) for each, row in rows.items()})
            found |= rows
        return [found[each] for each in ids]


def _scored(ids: Iterable[int]) -> dict[str, int]:
    # A score is a double, so it is the millisecond. Redis orders ties by their members.
    return {str(each): each >> TIME_SHIFT for each in ids}


@strawberry.type
class User:
    id: strawberry.ID
    handle: str
    display_name: str
    avatar_url: str | None


@strawberry.type
class Post:
    id: strawberry.ID
    text: str
    created_at: str
    author_id: strawberry.Private[int]

    @strawberry.field
    async def author(self, info: strawberry.Info) -> User:
        row = await info.context["users"].load(self.author_id)
        return User(**row | {"id": global_user_id(row["id"])})


@strawberry.type
class Edge:
    node: Post


@strawberry.type
class PageInfo:
    has_next_page: bool
    end_cursor: str | None


@strawberry.type
class Connection:
    edges: list[Edge]
    page_info: PageInfo


@strawberry.type
class Query:
    @strawberry.field
    async def home_timeline(self, info: strawberry.Info, first: int) -> Connection:
        store, viewer = info.context["store"], info.context["viewer"]
        ids = list(map(int, await store.redis.zrevrange(f"home:{viewer}", 0, first)))
        rows = await store.rows("post", ids[:first]) if ids else []
        posts = [Post(**row | {"id": global_post_id(row["id"])}) for row in rows]
        return Connection(
            edges=[Edge(node=post) for post in posts],
            page_info=PageInfo(
                has_next_page=len(ids) > first, end_cursor=posts[-1].id if posts else None
            ),
        )


@strawberry.type
class Mutation:
    @strawberry.mutation
    async def create_post(self, info: strawberry.Info, text: str) -> strawberry.ID:
        store, author = info.context["store"], info.context["viewer"]
        post = await store.database.fetchval(_INSERT, author, text)
        await store.redis.lpush("jobs", f"{author} {post}")
        return strawberry.ID(global_post_id(post))


class Endpoint(GraphQL):
    def __init__(self, store: Store) -> None:
        extensions = [ParserCache, ValidationCache]
        super().__init__(strawberry.Schema(Query, Mutation, extensions=extensions))
        self._store = store

    async def get_context(self, request: Any, response: Any) -> dict[str, Any]:
        return {
            "store": self._store,
            "viewer": int(request.headers["authorization"].removeprefix("Bearer ")),
            "users": DataLoader(lambda ids: self._store.rows("user", ids)),
        }


async def main(port: int | None = None) -> None:
    async with asyncpg.create_pool(os.environ["FANLINE_DATABASE_URL"], min_size=2) as database:
        store = Store(database, Redis.from_url(os.environ["TEXTBOOK_REDIS_URL"]))
        if port:
            config = uvicorn.Config(Endpoint(store), port=port, lifespan="off", log_level="warning")
            await uvicorn.Server(config).serve()
        while not port:
            _, job = await store.redis.brpop(["jobs"])
            await store.fan_out(*map(int, job.split()))


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
