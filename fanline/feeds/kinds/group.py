"""`group:KEY`: a group's posts that are not replies, for anyone if it is open, else for members."""

from typing import Self

from fanline.feeds.feed import Counter, Counters, Feed
from fanline.model.groups import GroupRecord, is_group_key
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships
from fanline.model.topics import TopicKind, Topics
from fanline.model.viewpoint import Viewpoint


class GroupFeed(Feed):
    key_form = "group:KEY"

    def __init__(self, viewer: Relationships, group: GroupRecord) -> None:
        super().__init__(viewer, group.key)
        self.group_ids = (group.id,)
        self._group = group
        self._topic = TopicKind.GROUP.of(group.id)

    @classmethod
    def read_name(cls, name: str | None) -> str | None:
        return name if name and is_group_key(name) else None

    @classmethod
    async def open(cls, viewpoint: Viewpoint, name: str) -> Self | None:
        group_id = await viewpoint.group_id_by_key(name)
        group = (await viewpoint.readable_groups([group_id])).get(group_id) if group_id else None
        return cls(await viewpoint.relationships(), group) if group else None

    def topics(self) -> Topics:
        return {TopicKind.GROUP: self.group_ids}

    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        return self._topic in post.topics

    def counters(self) -> Counters:
        return super().counters() | {(Counter.GROUP, self._group.id): self._group.version}
