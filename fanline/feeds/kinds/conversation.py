"""`conversation:ID`: every reply under one first post, even if that or posts between are gone."""

import asyncio
from typing import Self

from sqlalchemy import text

from fanline.base.ids import global_post_id, parse_post_id
from fanline.feeds.feed import Feed
from fanline.model.loaded import Loaded
from fanline.model.posts import POSTS, PostRecord
from fanline.model.relationships import Relationships
from fanline.model.topics import TopicKind, Topics
from fanline.model.viewpoint import Viewpoint
from fanline.stores.services import Services

_ROOT_OF_DELETED = text("""
    SELECT root_id FROM replies WHERE post_id = :id OR root_id = :id AND author_id IS NOT NULL
    LIMIT 1
""")


class ConversationFeed(Feed):
    key_form = "conversation:POST_ID"

    def __init__(self, viewer: Relationships, root_id: int) -> None:
        super().__init__(viewer, global_post_id(root_id))
        self._root_id = root_id
        self._topic = TopicKind.CONVERSATION.of(root_id)

    @classmethod
    def read_name(cls, name: str | None) -> int | None:
        return parse_post_id(name or "")

    @classmethod
    async def open(cls, viewpoint: Viewpoint, name: int) -> Self | None:
        finding = _find_root(viewpoint.services, name)
        viewer, root_id = await asyncio.gather(viewpoint.relationships(), finding)
        return cls(viewer, root_id) if root_id else None

    def topics(self) -> Topics:
        return {TopicKind.CONVERSATION: (self._root_id,)}

    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        return self._topic in post.topics


async def _find_root(services: Services, post_id: int) -> int | None:
    if post := await POSTS.get_one(services, post_id):
        return post.conversation_id
    rows = await services.database.rows(_ROOT_OF_DELETED, id=post_id)
    return rows[0].root_id if rows else None
