"""People who read, write and listen while something breaks."""

import asyncio
import random
import secrets
from collections import Counter
from contextlib import asynccontextmanager, suppress

import aiohttp

from tests.support.deployment import until
from tests.support.gateway import Gateway
from tests.support.ledger import Findings, Ledger
from tests.support.listener import Listener
from tests.support.people import Client, Person, Refused, nodes

_UPSERT = "mutation ($input: UpsertUserInput!) { upsertUser(input: $input) { user { id } } }"
_SESSION = "mutation ($id: ID!) { createSession(userId: $id) { token } }"


class Crowd:
    def __init__(self, deployment, gateway, seed):
        self.deployment = deployment
        self.gateway = gateway
        self.backend = Client(gateway, deployment.settings["service_key"][0])
        self.ledger = Ledger()
        self.people, self.listeners = [], []
        self.done = Counter()
        self.own_posts_missed = []
        """Acknowledged, and not on their author's next page. Only a cache outage excuses that."""
        self._random = random.Random(seed)
        self._lasting_posts = []
        self._doomed_posts = {}
        self._tasks = []

    async def newcomer(self):
        backend, handle = self.backend, f"p{secrets.token_hex(6)}"
        made = await backend.get(_UPSERT, input={"externalId": handle, "handle": handle})
        session = await backend.get(_SESSION, id=made["user"]["id"])
        return Person(self.gateway, session["token"], made["user"]["id"], handle)

    async def post(self, person, parent=None):
        parent_id, parent_author = parent or (None, None)
        key = secrets.token_hex(8)
        post_id = await person.post(f"soak {key} 黒猫", idempotencyKey=key, replyToId=parent_id)
        self.ledger.posts[post_id] = (person.id, parent_author)
        self.ledger.changes["POST_CREATED", person.id, post_id] += 1
        return post_id

    async def follow(self, person, other):
        await person.follow(other)
        self.ledger.changes["FOLLOWED", person.id, other.id] += (
            other.id not in self.ledger.following[person.id]
        )
        self.ledger.following[person.id].add(other.id)

    @asynccontextmanager
    async def busy(self, steps_per_second=30):
        """Everyone acts for the length of the block, and then finishes what they began."""
        self.gateway.forget()
        self.own_posts_missed.clear()
        stop = asyncio.Event()
        pause = len(self.people) / steps_per_second
        async with asyncio.TaskGroup() as tasks:
            for person in self.people:
                tasks.create_task(self._keep_acting(person, pause, stop))
            yield
            stop.set()

    async def progress(self, writes=8):
        """Waits until that many more writes, and as many reads, have succeeded."""
        goal = self.done + Counter(writes=writes, reads=writes)
        await until(lambda: self.done >= goal, "reads and writes to succeed")

    async def streams_behind(self, seconds=30):
        """The posts on which listeners still differ from the ledger after that long."""

        def differences():
            for task in filter(asyncio.Task.done, self._tasks):
                task.result()
            return [
                post_id
                for listener in self.listeners
                for post_id in listener.differences(self.ledger.timeline(listener.person))
            ]

        with suppress(AssertionError):
            await until(lambda: not differences(), "the streams", seconds)
        return differences()

    @property
    def resets(self):
        return sum(listener.events["TimelineReset"] for listener in self.listeners)

    async def check(self, allowed_errors=()):
        """What has to hold after any fault."""
        deployment = self.deployment
        assert set(self.gateway.errors) <= set(allowed_errors), self.gateway.errors
        await deployment.drained()
        assert await self.ledger.audit(self.people) == Findings()
        assert await self.streams_behind() == []
        # A reset would fetch a new page, and so hide whatever the stream had lost.
        assert self.resets == 0
        assert await deployment.unverified() == []
        assert all(part.is_running for part in deployment.parts)
        assert deployment.crashes() == []

    async def _keep_acting(self, person, pause, stop):
        # Each person does one thing at a time, so the ledger knows the order of their writes.
        while not stop.is_set():
            await asyncio.sleep(self._random.uniform(0, 2 * pause))
            post_id = await self._write(person) if self._random.random() < 0.5 else None
            page = await person.page(first=20)
            ids = nodes(page)
            assert ids == sorted(set(ids), reverse=True), f"Repeats or disorder: {ids}"
            is_beyond = post_id and page["pageInfo"]["hasNextPage"] and post_id < ids[-1]
            if post_id and post_id not in ids and not is_beyond:
                self.own_posts_missed.append(post_id)
            self.done["reads"] += 1

    async def _write(self, person):
        """Returns the id of the post, if it makes one."""
        choose, post_id = self._random.choice, None
        kind = choose(["post", "post", "doomed", "reply", "delete", "follow", "like"])
        is_listening = any(listener.person is person for listener in self.listeners)
        if kind == "reply" and self._lasting_posts:
            post_id = await self.post(person, choose(self._lasting_posts))
        elif kind == "like" and self._lasting_posts:
            liked, _ = choose(self._lasting_posts)
            await person.like(liked)
            self.ledger.likes[liked].add(person.id)
            self.ledger.changes["LIKED", person.id, liked] = 1
        elif kind in ("delete", "doomed") and person.id in self._doomed_posts:
            await self._delete(person, self._doomed_posts.pop(person.id))
        elif kind == "follow" and not is_listening:
            other = choose([each for each in self.people if each is not person])
            if other.id in self.ledger.following[person.id]:
                await person.unfollow(other)
                self.ledger.following[person.id].remove(other.id)
                self.ledger.changes["UNFOLLOWED", person.id, other.id] += 1
            else:
                await self.follow(person, other)
        elif kind in ("delete", "doomed"):
            post_id = self._doomed_posts[person.id] = await self.post(person)
        else:
            post_id = await self.post(person)
            self._lasting_posts.append((post_id, person.id))
        self.done["writes"] += 1
        return post_id

    async def _delete(self, person, post_id):
        try:
            await person.delete(post_id)
        except Refused as refused:
            # The answer to an earlier try may have been lost, but then some error came first.
            if refused.code != "NOT_FOUND" or set(self.gateway.errors) == {"NOT_FOUND"}:
                raise
            self.gateway.errors -= Counter(NOT_FOUND=1)
        del self.ledger.posts[post_id]
        self.ledger.changes["POST_DELETED", person.id, post_id] += 1

    async def _gather(self, size, listeners):
        self.people = [await self.newcomer() for _ in range(size)]
        star = self.people[-1]
        for person in self.people[:-1]:
            others = [each for each in self.people[:-1] if each is not person]
            for other in (star, *self._random.sample(others, min(size // 3, 8))):
                await self.follow(person, other)
        self.listeners = [Listener(self.gateway, person) for person in self.people[:listeners]]
        self._tasks = [asyncio.create_task(each.keep_listening()) for each in self.listeners]
        await until(lambda: all(each.events["CaughtUp"] for each in self.listeners), "the streams")


@asynccontextmanager
async def crowd_of(deployment, size=10, listeners=3, seed=0):
    """Everyone follows the last of them, who is therefore a celebrity."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        crowd = Crowd(deployment, Gateway(deployment.apis, session), seed)
        try:
            await crowd._gather(size, listeners)
            yield crowd
        finally:
            for task in crowd._tasks:
                task.cancel()
            await asyncio.gather(*crowd._tasks, return_exceptions=True)
