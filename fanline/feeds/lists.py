"""The two kinds of cached list: what was pushed to a viewer, and what an author posted."""

from collections.abc import Collection

import msgspec

from fanline.base.ids import MAX_ID
from fanline.base.metrics import TIMELINE_CACHE_HITS, TIMELINE_CACHE_MISSES
from fanline.feeds.pulling import pull_ids, pull_ids_of_each
from fanline.model.relationships import Relationships, load_relationships
from fanline.stores.cache import keys
from fanline.stores.cache.id_lists import IdList, IdLists, from_newest
from fanline.stores.services import Services

# Every page that pulls an author fetches that author's whole list.
_AUTHOR_LIST_CAP = 256

_decode_relationships = msgspec.msgpack.Decoder(Relationships).decode


def home_lists(services: Services) -> IdLists:
    return IdLists(services.cache, keys.home_list, services.settings.timeline_cap)


def author_lists(services: Services) -> IdLists:
    return IdLists(
        services.cache, keys.author_list, min(services.settings.timeline_cap, _AUTHOR_LIST_CAP)
    )


async def push_to_author(services: Services, author_id: int, post_id: int) -> None:
    """Shows a post to its author, and to everyone who pulls that author."""
    await author_lists(services).push([author_id], post_id)
    await home_lists(services).push([author_id], post_id)


async def read_home_list(services: Services, viewer_id: int) -> tuple[IdList, Relationships]:
    """The list and what it was built from. They share a key, because two keys can disagree."""
    outcome = TIMELINE_CACHE_HITS

    async def select(_: list[int], size: int) -> dict[int, IdList]:
        nonlocal outcome
        outcome = TIMELINE_CACHE_MISSES
        viewer = (await load_relationships(services.database, [viewer_id]))[viewer_id]
        pushed = viewer.following - viewer.pulled | {viewer_id}
        ids = await pull_ids(services.database, pushed, MAX_ID, size + 1)
        return {viewer_id: from_newest(ids, size, msgspec.msgpack.encode(viewer))}

    home = (await home_lists(services).get([viewer_id], select))[viewer_id]
    outcome.inc()
    return home, _decode_relationships(home.note)


async def read_author_lists(services: Services, author_ids: Collection[int]) -> Collection[IdList]:
    async def select(missing: list[int], size: int) -> dict[int, IdList]:
        newest = await pull_ids_of_each(services.database, missing, size + 1)
        return {author_id: from_newest(ids, size) for author_id, ids in newest.items()}

    return (await author_lists(services).get(list(author_ids), select)).values()


async def relationships_of(services: Services, viewer_id: int) -> Relationships:
    """From the viewer's list if it is cached. Looking at a profile does not build a timeline."""
    if home := await home_lists(services).peek(viewer_id):
        return _decode_relationships(home.note)
    return (await load_relationships(services.database, [viewer_id]))[viewer_id]
