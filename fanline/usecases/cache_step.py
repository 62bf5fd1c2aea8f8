"""What each event means for the cache, apart from fan-out. Safe to repeat, in any order."""

from collections.abc import Collection

from fanline.model.events import (
    AccountChanged,
    BellsChanged,
    BookmarkEvent,
    Event,
    GroupChanged,
    LikeEvent,
    ListChanged,
    MembershipEvent,
    PostCreated,
    PostDeleted,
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
    BookmarkEvent,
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
    outdated = {key for event in events for key in _outdated_keys(event)}
    outdated.update(keys.post_counts(each) for event in events for each in event.recounted_posts())
    new = [event for event in events if isinstance(event, PostCreated)]
    filed = [(topic, post.post_id) for post in new for topic in post.topics]
    for event in events:
        if isinstance(event, PostEdited):
            filed += [(topic, event.post_id) for topic in event.added_topics]
    own = [(post.account_id, post.post_id) for post in new if post.group_id is None]
    await services.cache.delete(
        list(outdated),
        outdate=[*outdated, *{keys.topic_list(topic) for topic, _ in filed}],
        first=(services.topic_lists.pushing(filed), services.home_lists.pushing(own)),
    )


def _outdated_keys(event: Event) -> list[bytes]:
    match event:
        case PostCreated(repost_of_id=int()) | PostDeleted(repost_of_id=int()):
            return [keys.post(event.post_id), keys.reactions(event.account_id)]
        # A new post's id may be cached as missing, if someone guessed it.
        case PostEvent():
            return [keys.post(event.post_id)]
        case LikeEvent() | BookmarkEvent():
            return [keys.reactions(event.account_id)]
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
