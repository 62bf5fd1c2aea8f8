"""What each event means for the cache, apart from fan-out. Safe to repeat, in any order."""

from collections.abc import Collection

from fanline.model.events import (
    AccountChanged,
    BellsChanged,
    Event,
    GroupChanged,
    LikeEvent,
    ListChanged,
    MembershipEvent,
    PostCreated,
    PostEdited,
    PostEvent,
    Recounted,
    RelationshipsChanged,
    SessionRevoked,
)
from fanline.stores.cache import keys
from fanline.stores.services import Services

CACHED_KINDS = (
    PostEvent,
    LikeEvent,
    Recounted,
    BellsChanged,
    RelationshipsChanged,
    ListChanged,
    GroupChanged,
    MembershipEvent,
    AccountChanged,
    SessionRevoked,
)
"""The kinds that change what is cached, or what a stream shows."""


async def update_cache(services: Services, events: Collection[Event]) -> None:
    await services.cache.delete([key for event in events for key in _outdated_keys(event)])
    for event in events:
        if isinstance(event, PostCreated):
            await services.topic_lists.push(event.topics, event.post_id)
            if event.group_id is None:
                await services.home_lists.push([event.account_id], event.post_id)
        elif isinstance(event, PostEdited):
            await services.topic_lists.push(event.added_topics, event.post_id)


def _outdated_keys(event: Event) -> list[bytes]:
    match event:
        # A new post's id may be cached as missing, if someone guessed it.
        case PostEvent():
            return [keys.post(event.post_id)]
        case RelationshipsChanged(affected_ids=ids):
            return [*map(keys.home_list, ids), *map(keys.relationships, ids)]
        case ListChanged():
            return [keys.account_list(event.list_id)]
        case GroupChanged(key=str(key)):
            return [keys.group(event.group_id), keys.group_key(key)]
        case GroupChanged() | MembershipEvent():
            return [keys.group(event.group_id)]
        case AccountChanged():
            return [keys.account(event.account_id), *map(keys.hashed_handle, event.handle_hashes)]
        case SessionRevoked():
            return [keys.session(event.token_hash)]
    return []
