"""`public` and `tag:NAME`: what unprotected accounts post, less replies and reposts."""

from typing import Self

from fanline.base.text.tags import read_tag, tag_id
from fanline.feeds.feed import Counter, Counters, Feed
from fanline.model.accounts import AccountRecord
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships
from fanline.model.topics import EVERYONE, TopicKind, Topics
from fanline.model.viewpoint import Viewpoint


class PublicFeed(Feed):
    key_form = "public"

    @classmethod
    async def open(cls, viewpoint: Viewpoint, name: object) -> Self:
        return cls(await viewpoint.relationships())

    def topics(self) -> Topics:
        return {TopicKind.EVERYONE: (0,)}

    def accepts(self, author: AccountRecord | None) -> bool:
        return author is not None and not author.is_protected and super().accepts(author)

    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        return EVERYONE in post.topics

    def counters(self) -> Counters:
        """Whom the viewer follows makes no difference here."""
        viewer_id = self.viewer.viewer_id
        return {(Counter.FILTERS, viewer_id): self.viewer.filter_version} if viewer_id else {}


class TagFeed(PublicFeed):
    key_form = "tag:NAME"

    def __init__(self, viewer: Relationships, folded_tag: str) -> None:
        super().__init__(viewer, folded_tag)
        self._tag_id = tag_id(folded_tag)
        self._topic = TopicKind.TAG.of(self._tag_id)

    @classmethod
    def read_name(cls, name: str | None) -> str | None:
        return read_tag(name or "")

    @classmethod
    async def open(cls, viewpoint: Viewpoint, name: object) -> Self:
        return cls(await viewpoint.relationships(), str(name))

    def topics(self) -> Topics:
        return {TopicKind.TAG: (self._tag_id,)}

    def holds(self, post: PostRecord, loaded: Loaded) -> bool:
        return self._topic in post.topics
