"""A client that keeps its whole timeline up to date from pages and the stream."""

from fanline.base.errors import Unauthenticated
from fanline.feeds.live.changes import Added, Removed, Reset
from fanline.usecases.sessions import authenticate, create_session


class Subscriber:
    def __init__(self, world, hub, account):
        self.world, self.hub, self.account = world, hub, account
        self.caller = self.stream = self.position = None
        self.held = set()

    async def sign_in(self):
        session = await create_session(self.world.services, self.account)
        self.caller = await authenticate(self.world.services, f"Bearer {session.token}")

    async def load_pages(self):
        self.position = (await self.world.page(self.account, 1)).position
        self.held = set(await self.world.timeline(self.account))

    async def connect(self):
        if self.position is None:
            await self.load_pages()
        if self.stream is None:
            self.stream = await self.hub.subscribe(self.caller, self.position)

    def drop(self):
        if self.stream:
            self.stream.close()
        self.stream = None

    def read(self, most):
        """Applies up to so many updates, and returns how many there were."""
        try:
            updates = self.stream.take(most) if self.stream else []
        except Unauthenticated:
            self.drop()
            return 0
        for change, self.position in updates:
            if isinstance(change, Added):
                self.held.add(change.post_id)
            elif isinstance(change, Removed):
                self.held.discard(change.post_id)
            elif isinstance(change, Reset):
                self.drop()
                self.position = None
        return len(updates)

    async def catch_up(self):
        """With nothing else going on, one reset at most may be needed."""
        await self.hub.settle()
        for _ in range(3):
            await self.connect()
            while self.read(50):
                pass
            if self.stream:
                return
        raise AssertionError("the stream keeps ending")
