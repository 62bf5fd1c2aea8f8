"""The kinds of feed, and the keys that name them."""

from typing import NamedTuple

from fanline.base.errors import BadUserInput
from fanline.feeds.feed import Feed
from fanline.feeds.kinds.conversation import ConversationFeed
from fanline.feeds.kinds.group import GroupFeed
from fanline.feeds.kinds.home import HomeFeed
from fanline.feeds.kinds.lists import ListFeed
from fanline.feeds.kinds.public import PublicFeed, TagFeed
from fanline.feeds.kinds.user import UserFeed
from fanline.model.viewpoint import Viewpoint

KINDS: dict[str, type[Feed]] = {
    each.prefix(): each
    for each in (HomeFeed, PublicFeed, UserFeed, TagFeed, ConversationFeed, ListFeed, GroupFeed)
}
# More than the longest tag that a post can hold.
_MAX_KEY_LENGTH = 1000


class FeedKey(NamedTuple):
    kind: type[Feed]
    name: object

    async def open(self, viewpoint: Viewpoint) -> Feed | None:
        return await self.kind.open(viewpoint, self.name)


def read_key(typed: str) -> FeedKey:
    prefix, colon, rest = typed.partition(":")
    kind = KINDS.get(prefix) if len(typed) <= _MAX_KEY_LENGTH else None
    if kind is None or (name := kind.read_name(rest if colon else None)) is None:
        forms = ", ".join(each.key_form for each in KINDS.values())
        raise BadUserInput("feed", f"A feed is one of: {forms}.")
    return FeedKey(kind, name)


HOME = read_key("home")
