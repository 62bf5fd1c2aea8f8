"""`home`: the viewer's own posts, and those of their followed accounts, tags and groups.

It is the one feed with a list of its own, to which ordinary authors' posts are pushed.
"""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple, Self

import msgspec

from fanline.base.ids import MAX_ID
from fanline.base.metrics import TIMELINE_CACHE_HITS, TIMELINE_CACHE_MISSES
from fanline.feeds.feed import Counter, Counters, Feed
from fanline.feeds.sources import pull_ids, read_topic_lists
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships, load_relationships
from fanline.model.topics import Topic, TopicKind, Topics, each_topic
from fanline.model.viewpoint import Viewpoint
from fanline.stores.cache import keys
from fanline.stores.cache.id_lists import IdList, from_newest
from fanline.stores.cache.records import SETS_OF_IDS
from fanline.stores.services import Services

_decode_relationships = msgspec.msgpack.Decoder(Relationships).decode


class HomeFeed(Feed):
    key_form = "home"
    hides_repeats = True

    @classmethod
    async def open(cls, viewpoint: Viewpoint, name: object) -> Self | None:
        if not viewpoint.viewer_id:
            return None
        feed = cls(viewer := await viewpoint.relationships())
        if viewer.groups:
            # Deleting a group touches no member, so only its own record says that it is gone.
            feed.group_ids = frozenset(await viewpoint.readable_groups(viewer.groups))
        return feed

    @classmethod
    async def open_with_lists(
        cls, viewpoint: Viewpoint, name: object
    ) -> tuple[Feed, Collection[IdList]] | None:
        if not viewpoint.viewer_id:
            return None
        services, as_of = viewpoint.services, viewpoint.services.cache.reads
        pushed, note = await read_home_list(services, viewpoint.viewer_id)
        lists = await read_topic_lists(services, note.pulled, as_of)
        viewer = viewpoint.known_relationships = note.feed.viewer
        feed = await cls.open(viewpoint, name) if viewer.groups else note.feed
        return (feed, [pushed, *lists]) if feed else None

    def topics(self) -> Topics:
        viewer = self.viewer
        return {
            TopicKind.AUTHOR: viewer.following - viewer.muted | {viewer.viewer_id},
            TopicKind.TAG: viewer.tags,
            TopicKind.GROUP: self.group_ids,
        }

    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        if post.group_id is not None:
            is_reply = TopicKind.GROUP.of(post.group_id) not in post.topics
            return post.group_id in self.group_ids and not is_reply
        return self._is_by_followed(post, loaded) or (
            not self._tags.isdisjoint(post.topics)
            and not loaded.accounts[post.author_id].is_protected
        )

    def crowds_out(self, post: PostRecord | None, loaded: Loaded) -> bool:
        """A post that is here only for its tag does not."""
        return post is not None and self.admits(post, loaded) and self._is_by_followed(post, loaded)

    def counters(self) -> Counters:
        return super().counters() | {
            (Counter.GROUP_DELETED, each): int(each not in self.group_ids)
            for each in self.viewer.groups
        }

    @cached_property
    def _tags(self) -> frozenset[Topic]:
        return frozenset(map(TopicKind.TAG.of, self.viewer.tags))

    def _is_by_followed(self, post: PostRecord, loaded: Loaded) -> bool:
        viewer = self.viewer
        is_known = post.author_id in viewer.following or post.author_id == viewer.viewer_id
        return is_known and suits_circle(viewer, viewer.following, post, loaded)


def suits_circle(
    viewer: Relationships, circle: Collection[int], post: PostRecord, loaded: Loaded
) -> bool:
    """The rules for replies and reposts, in a feed of the accounts in `circle`."""
    if post.group_id is not None:
        return False
    if post.repost_of_id is not None:
        original = loaded.posts[post.repost_of_id]
        return post.author_id not in viewer.no_reposts and original.author_id not in viewer.muted
    addressee_id = post.reply_to_author_id
    if addressee_id is None or post.author_id == viewer.viewer_id:
        return True
    is_known = addressee_id == viewer.viewer_id or addressee_id in circle
    return is_known and not (addressee_id in viewer.muted or addressee_id in viewer.blocked)


class Note(NamedTuple):
    """What a home list was built from."""

    encoded: bytes
    feed: HomeFeed
    """As it is for a viewer in no group."""
    pulled: list[Topic]


def _read_note(services: Services, viewer_id: int, encoded: bytes) -> Note:
    """The same bytes are decoded once."""
    memory = services.cache.memory
    note: Note | None = memory.tables[Note].get(viewer_id)
    if note is None or note.encoded != encoded:
        viewer = _decode_relationships(encoded)
        authors = viewer.pulled - viewer.muted
        pulled = {
            TopicKind.AUTHOR: authors,
            TopicKind.TAG: viewer.tags,
            TopicKind.GROUP: viewer.groups,
        }
        note = Note(encoded, HomeFeed(viewer), each_topic(pulled))
        memory.keep(keys.home_list(viewer_id), Note, viewer_id, note, SETS_OF_IDS * len(encoded))
    return note


async def read_home_list(services: Services, viewer_id: int) -> tuple[IdList, Note]:
    """The list and what it was built from. They share a key, because two keys can disagree."""
    outcome = TIMELINE_CACHE_HITS

    async def select(_: list[int], size: int) -> dict[int, IdList]:
        nonlocal outcome
        outcome = TIMELINE_CACHE_MISSES
        viewer = (await load_relationships(services.database, [viewer_id]))[viewer_id]
        pushed = viewer.following - viewer.pulled - viewer.muted | {viewer_id}
        ids = await pull_ids(services.database, {TopicKind.AUTHOR: pushed}, MAX_ID, size + 1)
        return {viewer_id: from_newest(ids, size, msgspec.msgpack.encode(viewer))}

    home = (await services.home_lists.get([viewer_id], select))[viewer_id]
    outcome.inc()
    return home, _read_note(services, viewer_id, home.note)
