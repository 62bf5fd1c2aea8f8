"""A process's connections, opened once and handed to whatever needs them."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property

from fanline.base.errors import CommandFailed
from fanline.base.tasks import in_background
from fanline.settings import Settings
from fanline.stores.cache import keys
from fanline.stores.cache.client import Cache
from fanline.stores.cache.id_lists import IdLists
from fanline.stores.opensearch import SearchClient
from fanline.stores.postgres.database import Database
from fanline.stores.postgres.pools import DatabaseUnavailable
from fanline.stores.postgres.revisions import require_current_schema
from fanline.stores.queue import Queue
from fanline.stores.receiver import Receiver
from fanline.stores.signing_keys import SigningKeys
from fanline.stores.system_state import SystemState

# Every page that merges a topic fetches its whole list.
_TOPIC_LIST_CAP = 256


@dataclass(frozen=True, eq=False)
class Services:
    settings: Settings
    database: Database
    state: SystemState
    cache: Cache
    queue: Queue
    search: SearchClient
    signing_keys: SigningKeys
    receiver: Receiver

    @cached_property
    def home_lists(self) -> IdLists[int]:
        """By viewer: the ids that were pushed to a home timeline."""
        return IdLists(self.cache, keys.home_list, self.settings.timeline_cap)

    @cached_property
    def topic_lists(self) -> IdLists[str]:
        """By topic: the newest ids of an author, a tag, a conversation or everyone."""
        cap = min(self.settings.timeline_cap, _TOPIC_LIST_CAP)
        return IdLists(self.cache, keys.topic_list, cap)


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    database = Database(settings)
    try:
        try:
            async with database.read():
                pass
        except DatabaseUnavailable as error:
            cause = str(error.__cause__).splitlines() or ["no answer in time"]
            raise CommandFailed(f"Cannot connect to FANLINE_DATABASE_URL: {cause[0]}") from None
        yield database
    finally:
        await database.close()


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    """Needs PostgreSQL, migrated. Either Redis may be away for now."""
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(open_database(settings))
        await require_current_schema(database)
        state = SystemState(settings)
        stack.push_async_callback(state.close)
        await state.refresh()
        cache = Cache(settings, state)
        stack.push_async_callback(cache.close)
        queue = Queue(settings)
        stack.push_async_callback(queue.close)
        search = SearchClient(settings)
        stack.push_async_callback(search.close)
        signing_keys = SigningKeys(settings)
        stack.push_async_callback(signing_keys.close)
        receiver = Receiver(settings)
        stack.push_async_callback(receiver.close)
        await stack.enter_async_context(in_background(state.keep_polling(), cache.keep_checking()))
        yield Services(settings, database, state, cache, queue, search, signing_keys, receiver)
