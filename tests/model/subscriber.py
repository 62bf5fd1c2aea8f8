"""A client that keeps one whole feed up to date from pages and the stream."""

from fanline.base.errors import NotFound, Unauthenticated
from fanline.base.ids import global_list_id, global_post_id, global_user_id
from fanline.feeds.kinds import read_key
from fanline.feeds.live.stream import Added, Changed, Removed, Reset
from fanline.model.loaded import Loaded
from fanline.usecases.sessions import authenticate, create_session

_SPELLINGS = {"user": global_user_id, "conversation": global_post_id, "list": global_list_id}


def _text(post_id, loaded):
    return loaded.posts[loaded.posts[post_id].repost_of_id or post_id].text


class Subscriber:
    def __init__(self, world, hub, account, kind, subject=None):
        self.world, self.hub, self.account = world, hub, account
        self.kind, self.subject = kind, subject
        self.key = kind if subject is None else f"{kind}:{_SPELLINGS.get(kind, str)(subject)}"
        self.caller = self.stream = self.position = None
        self.held = {}
        """By id, the text that each entry shows."""

    async def sign_in(self):
        session = self.account and await create_session(self.world.services, self.account)
        self.caller = await authenticate(self.world.services, session and f"Bearer {session.token}")

    async def pages(self, page_size=20):
        """A feed that cannot be read holds nothing."""
        return await self.world.timeline(self.account, page_size, self.key) or []

    async def load_pages(self):
        page = await self.world.page(self.account, 1, self.key)
        self.position = page and page.position
        ids, loaded = await self.pages(), Loaded(self.world.services)
        await loaded.load_posts(ids)
        self.held = {post_id: _text(post_id, loaded) for post_id in ids}

    async def connect(self):
        if self.position is None:
            await self.load_pages()
        if self.position and self.stream is None:
            try:
                self.stream = await self.hub.subscribe(
                    self.caller, read_key(self.key), self.position
                )
            except NotFound:
                self.position, self.held = None, {}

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
                # A client inserts what it lacks, and replaces only what it holds.
                if isinstance(change, Changed) == (change.post_id in self.held):
                    self.held[change.post_id] = _text(change.post_id, change.audience.loaded)
            elif isinstance(change, Removed):
                self.held.pop(change.post_id, None)
            elif isinstance(change, Reset):
                self.drop()
                self.position = None
        return len(updates)

    async def catch_up(self):
        """With nothing else going on, one reset at most may be needed."""
        for _ in range(3):
            await self.connect()
            while self.read(50):
                pass
            if self.stream or not await self.world.page(self.account, 1, self.key):
                self.held = self.held if self.stream else {}
                return
        raise AssertionError("the stream keeps ending")
