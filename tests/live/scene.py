"""A world with a hub, and clients that hold pages and keep them up to date."""

import asyncio
from contextlib import contextmanager
from unittest.mock import patch

from fanline.feeds.kinds import read_key
from fanline.feeds.live.stream import Added, CaughtUp, Changed, Removed
from fanline.model.events import PostCreated, announcement_of
from fanline.model.topics import topics_of_post
from fanline.usecases.follows import follow
from fanline.usecases.sessions import authenticate, create_session
from tests.live.sockets import Socket


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


class Scene:
    def __init__(self, world, hub, stack):
        self.world = world
        self.services = world.services
        self.hub = hub
        self.stack = stack
        self.server = self.port = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/graphql"

    @property
    def socket_url(self):
        return self.url.replace("http", "ws")

    async def follow(self, viewer, *authors, **options):
        for author in authors:
            await follow(self.services, viewer, author, **options)

    async def reader_and(self, handles):
        """A new account that follows these new accounts, and then their ids."""
        reader, *authors = await self.world.accounts(f"reader {handles}")
        await self.follow(reader, *authors)
        await self.settle()
        return reader, *authors

    async def token(self, account, ttl_seconds=None):
        return (await create_session(self.services, account, ttl_seconds)).token

    async def settle(self):
        await self.world.drain()
        await self.hub.settle()

    async def announce(self, author, post, original=None):
        """Tells the streams of a post, as a worker does when an operator replays it."""
        event = PostCreated(
            author, post, topics_of_post(author, is_repost=bool(original)), original
        )
        await self.services.queue.announce(announcement_of([(0, event)]))

    async def phone(self, account, feed="home", *, connected=True):
        """A client that has fetched its pages and, unless told not to, has caught up."""
        bearer = account and f"Bearer {await self.token(account)}"
        phone = Phone(self, await authenticate(self.services, bearer), feed)
        self.stack.callback(phone.drop)
        await phone.reload()
        if connected:
            assert (await phone.resume())[-1] == "caught up"
        return phone

    async def socket(self, token=None, **options):
        socket = await Socket.open(self.socket_url, token, **options)
        self.stack.push_async_callback(socket.abort)
        return socket

    @contextmanager
    def counting_queries(self):
        statements = []

        database = self.services.database

        def count(statement, **parameters):
            statements.append(statement.text)
            return type(database).rows(database, statement, **parameters)

        with patch.object(database, "rows", count):
            yield statements


class Phone:
    def __init__(self, scene, caller, feed):
        self.feed = feed
        self.scene = scene
        self.caller = caller
        self.stream = None

    async def reload(self):
        world, viewer = self.scene.world, self.caller.account_id
        self.position = (await world.page(viewer, feed=self.feed)).position
        self.posts = set(await world.timeline(viewer, 100, self.feed))

    async def resume(self, most=10_000):
        self.drop()
        self.stream = await self.scene.hub.subscribe(
            self.caller, read_key(self.feed), self.position
        )
        return self.read(most)

    def drop(self):
        if self.stream:
            self.stream.close()

    def read(self, most=10_000):
        told = []
        for change, self.position in self.stream.take(most):  # noqa: B020
            match change:
                case Changed(post_id):
                    told.append(("changed", post_id))
                case Added(post_id):
                    self.posts.add(post_id)
                    told.append(("added", post_id))
                case Removed(post_id, is_deleted):
                    self.posts.discard(post_id)
                    told.append(("deleted" if is_deleted else "hidden", post_id))
                case CaughtUp():
                    told.append("caught up")
                case _:
                    told.append(change.cause.name)
        return told

    async def hear(self):
        """What the stream says once the workers have done everything."""
        await self.scene.settle()
        return self.read()

    async def is_up_to_date(self):
        now = await self.scene.world.timeline(self.caller.account_id, 100, self.feed)
        return self.posts == set(now)
