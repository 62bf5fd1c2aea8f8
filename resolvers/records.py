"""Loads everything that a shape needs, a level at a time, so that building awaits nothing."""

from collections.abc import Collection, Iterable

from fanline.base.text.entities import EntityKind
from fanline.model.accounts import AccountRecord
from fanline.model.posts import PostRecord
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.shapes import PostShape, UserShape

_Level = dict[PostShape, set[int]]


class Records:
    """Holds only what the viewpoint let through, so whatever is built from it may be shown."""

    def __init__(self, viewpoint: Viewpoint) -> None:
        self.viewpoint = viewpoint
        self.posts: dict[int, PostRecord] = {}
        self.accounts: dict[int, AccountRecord] = {}
        self.mentioned: dict[str, int] = {}
        # Whose counts and viewer flags are selected. One query fetches them for all levels.
        self.detail_post_ids: set[int] = set()
        self.detail_account_ids: set[int] = set()

    async def load_posts(self, ids: Iterable[int], shape: PostShape) -> None:
        """Loads the posts, then those that they point to, and so on; then all their people."""
        authors: set[int] = set()
        mentions: dict[UserShape, set[str]] = {}
        level = {shape: set(ids)}
        while level:
            if missing := set().union(*level.values()) - self.posts.keys():
                self.posts |= await self.viewpoint.visible_posts(missing)
            below: _Level = {}
            for shape, wanted in level.items():
                posts = [self.posts[post_id] for post_id in wanted if post_id in self.posts]
                self._note_details(posts, shape)
                _add_linked(below, posts, shape)
                if shape.author:
                    authors.update([post.author_id for post in posts])
                if shape.mentioned:
                    mentions.setdefault(shape.mentioned, set()).update(_mentions_in(posts))
            level = below
        if authors:
            self.accounts |= await self.viewpoint.accounts(authors)
        if any(mentions.values()):
            await self._load_mentioned(mentions)

    async def load_accounts(self, ids: Collection[int], shape: UserShape) -> None:
        self.add_accounts((await self.viewpoint.accounts(ids)).values(), shape)

    def add_accounts(self, accounts: Iterable[AccountRecord], shape: UserShape) -> None:
        for account in accounts:
            self.accounts[account.id] = account
            if shape.details:
                self.detail_account_ids.add(account.id)

    def _note_details(self, posts: list[PostRecord], shape: PostShape) -> None:
        if shape.details:
            self.detail_post_ids.update([post.id for post in posts if post.repost_of_id is None])
        if shape.author and shape.author.details:
            self.detail_account_ids.update([post.author_id for post in posts])

    async def _load_mentioned(self, mentions: dict[UserShape, set[str]]) -> None:
        ids = await self.viewpoint.account_ids_by_handle(set().union(*mentions.values()))
        accounts = await self.viewpoint.accounts(ids.values())
        self.mentioned |= {handle: id_ for handle, id_ in ids.items() if id_ in accounts}
        for shape, handles in mentions.items():
            found = handles & self.mentioned.keys()
            self.add_accounts([accounts[self.mentioned[handle]] for handle in found], shape)


def _add_linked(level: _Level, posts: list[PostRecord], shape: PostShape) -> None:
    if shape.reply_to and (ids := [post.reply_to_id for post in posts if post.reply_to_id]):
        level.setdefault(shape.reply_to, set()).update(ids)
    if shape.quote_of and (ids := [post.quote_of_id for post in posts if post.quote_of_id]):
        level.setdefault(shape.quote_of, set()).update(ids)
    if shape.repost_of and (ids := [post.repost_of_id for post in posts if post.repost_of_id]):
        level.setdefault(shape.repost_of, set()).update(ids)


def _mentions_in(posts: list[PostRecord]) -> list[str]:
    return [
        entity.value.lower()
        for post in posts
        for entity in post.entities
        if entity.kind is EntityKind.MENTION
    ]
