"""What each event means for the cache, apart from fan-out. Safe to repeat, in any order."""

from collections.abc import Sequence

from fanline.feeds.lists import push_to_author
from fanline.model.events import (
    AccountChanged,
    Event,
    PostCreated,
    PostDeleted,
    RelationshipsChanged,
    SessionRevoked,
)
from fanline.stores.cache import keys
from fanline.stores.services import Services


async def update_cache(services: Services, events: Sequence[Event]) -> None:
    await services.cache.delete([key for event in events for key in _outdated_keys(event)])
    for event in events:
        if isinstance(event, PostCreated):
            await push_to_author(services, event.account_id, event.post_id)


def _outdated_keys(event: Event) -> list[bytes]:
    match event:
        # A new post's id may be cached as missing, if someone guessed it.
        case PostCreated() | PostDeleted():
            return [keys.post(event.post_id)]
        case RelationshipsChanged():
            return [keys.home_list(account_id) for account_id in event.affected_ids]
        case AccountChanged():
            return [keys.account(event.account_id), *map(keys.handle, event.handles)]
        case SessionRevoked():
            return [keys.session(event.token_hash)]
    return []
