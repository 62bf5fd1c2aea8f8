"""`list:ID`: for its owner, the members' posts, by home's rules for replies and reposts."""

import asyncio
from typing import Self

from fanline.base.ids import global_list_id, parse_list_id
from fanline.feeds.feed import Counter, Counters, Feed
from fanline.feeds.kinds.home import suits_circle
from fanline.model.lists import LISTS, ListRecord
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships
from fanline.model.topics import TopicKind, Topics
from fanline.model.viewpoint import Viewpoint


class ListFeed(Feed):
    key_form = "list:LIST_ID"
    hides_repeats = True

    def __init__(self, viewer: Relationships, record: ListRecord) -> None:
        super().__init__(viewer, global_list_id(record.id))
        self._list = record

    @classmethod
    def read_name(cls, name: str | None) -> int | None:
        return parse_list_id(name or "")

    @classmethod
    async def open(cls, viewpoint: Viewpoint, name: int) -> Self | None:
        finding = LISTS.get_one(viewpoint.services, name, as_of=viewpoint.loaded.as_of)
        viewer, record = await asyncio.gather(viewpoint.relationships(), finding)
        return cls(viewer, record) if record and record.owner_id == viewer.viewer_id else None

    def topics(self) -> Topics:
        return {TopicKind.AUTHOR: self._list.member_ids - self.viewer.muted - self.viewer.blocked}

    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        members = self._list.member_ids
        return post.author_id in members and suits_circle(self.viewer, members, post, loaded)

    def counters(self) -> Counters:
        return super().counters() | {(Counter.LIST, self._list.id): self._list.version}
