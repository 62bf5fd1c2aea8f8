"""`user:ID`: what one account posted and reposted outside groups, even if the viewer mutes it."""

import asyncio
from typing import Self

from fanline.base.ids import global_user_id, parse_user_id
from fanline.feeds.feed import Feed
from fanline.model.accounts import AccountRecord
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships
from fanline.model.topics import TopicKind, Topics
from fanline.model.viewpoint import Viewpoint, may_see_content


class UserFeed(Feed):
    key_form = "user:USER_ID"

    def __init__(self, viewer: Relationships, author_id: int) -> None:
        super().__init__(viewer, global_user_id(author_id))
        self._author_id = author_id

    @classmethod
    def read_name(cls, name: str | None) -> int | None:
        return parse_user_id(name or "")

    @classmethod
    async def open(cls, viewpoint: Viewpoint, name: int) -> Self | None:
        viewer, accounts = await asyncio.gather(
            viewpoint.relationships(), viewpoint.accounts([name])
        )
        return cls(viewer, name) if may_see_content(viewer, accounts.get(name)) else None

    def topics(self) -> Topics:
        return {TopicKind.AUTHOR: (self._author_id,)}

    def accepts(self, author: AccountRecord | None) -> bool:
        return may_see_content(self.viewer, author)

    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        return post.author_id == self._author_id and post.group_id is None
