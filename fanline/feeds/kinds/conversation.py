"""`conversation:ID`: every reply under one first post, even if that or posts between are gone."""

import asyncio
from typing import Self

from sqlalchemy import text

from fanline.base.ids import global_post_id, parse_post_id
from fanline.feeds.feed import Counter, Counters, Feed
from fanline.model.groups import GroupRecord
from fanline.model.loaded import Loaded
from fanline.model.posts import POSTS, PostRecord
from fanline.model.relationships import Relationships
from fanline.model.topics import TopicKind, Topics
from fanline.model.viewpoint import Viewpoint

_ROOT_OF_DELETED = text("""
    SELECT root_id, group_id FROM replies
    WHERE post_id = :id OR root_id = :id AND author_id IS NOT NULL LIMIT 1
""")


class ConversationFeed(Feed):
    key_form = "conversation:POST_ID"

    def __init__(self, viewer: Relationships, root_id: int, group: GroupRecord | None) -> None:
        super().__init__(viewer, global_post_id(root_id))
        self.group_ids = (group.id,) if group else ()
        self._group = group
        self._root_id = root_id
        self._topic = TopicKind.CONVERSATION.of(root_id)

    @classmethod
    def read_name(cls, name: str | None) -> int | None:
        return parse_post_id(name or "")

    @classmethod
    async def open(cls, viewpoint: Viewpoint, name: int) -> Self | None:
        finding = _find_root(viewpoint.loaded, name)
        viewer, (root_id, group_id) = await asyncio.gather(viewpoint.relationships(), finding)
        group = (await viewpoint.readable_groups([group_id])).get(group_id) if group_id else None
        return cls(viewer, root_id, group) if root_id and (group or not group_id) else None

    def topics(self) -> Topics:
        return {TopicKind.CONVERSATION: (self._root_id,)}

    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        return self._topic in post.topics

    def counters(self) -> Counters:
        group = self._group
        return super().counters() | ({(Counter.GROUP, group.id): group.version} if group else {})


async def _find_root(loaded: Loaded, post_id: int) -> tuple[int | None, int | None]:
    """The ids of the conversation's first post, and of its group."""
    if post := await POSTS.get_one(loaded.services, post_id, as_of=loaded.as_of):
        return post.conversation_id, post.group_id
    rows = await loaded.services.database.rows(_ROOT_OF_DELETED, id=post_id)
    return (rows[0].root_id, rows[0].group_id) if rows else (None, None)
