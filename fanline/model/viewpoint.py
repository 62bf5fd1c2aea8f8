"""The one rule of who may see what. Whatever has not been loaded may not be seen."""

from collections.abc import Collection, Iterable
from typing import Protocol

from fanline.model.account_rules import lookup_handle
from fanline.model.accounts import ACCOUNT_IDS_BY_HANDLE, AccountRecord
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import RELATIONSHIPS, Relationships
from fanline.stores.services import Services


class Author(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def is_protected(self) -> bool: ...
    @property
    def is_suspended(self) -> bool: ...


def may_see_content(viewer: Relationships, author: Author | None) -> bool:
    """Whether the viewer may see an account's posts and lists. A deleted account is None."""
    if author is None or author.is_suspended or author.id in viewer.blocked:
        return False
    return not author.is_protected or author.id == viewer.viewer_id or author.id in viewer.following


def may_surface(viewer: Relationships, author: Author | None) -> bool:
    """Whether feeds, search and trends may bring the viewer an account's posts."""
    return author is not None and author.id not in viewer.muted and may_see_content(viewer, author)


def is_taken_from(viewer_id: int, author_id: int, is_hidden: bool) -> bool:
    """A post that a moderator hid is left to its author alone."""
    return is_hidden and viewer_id != author_id


def is_visible(viewer: Relationships, post: PostRecord | None, loaded: Loaded) -> bool:
    """A deleted post is None. A repost is nothing without its original."""
    if post is None or not may_see_content(viewer, loaded.accounts.get(post.author_id)):
        return False
    if is_taken_from(viewer.viewer_id, post.author_id, post.is_hidden):
        return False
    original_id = post.repost_of_id
    return original_id is None or is_visible(viewer, loaded.posts.get(original_id), loaded)


class Viewpoint:
    """The world as one viewer may see it. Remembers what it loads, so it serves one operation."""

    __slots__ = ("known_relationships", "loaded", "services", "viewer_id")

    def __init__(
        self,
        services: Services,
        viewer_id: int | None,
        loaded: Loaded | None = None,
        relationships: Relationships | None = None,
    ) -> None:
        self.services = services
        self.viewer_id = viewer_id
        self.loaded = loaded or Loaded(services)
        self.known_relationships = relationships

    async def relationships(self) -> Relationships:
        if self.known_relationships is None:
            viewer_id = self.viewer_id
            found = await RELATIONSHIPS.get_one(self.services, viewer_id) if viewer_id else None
            self.known_relationships = found or Relationships()
        return self.known_relationships

    async def visible_posts(self, post_ids: Collection[int]) -> dict[int, PostRecord]:
        if not post_ids:
            return {}
        viewer, loaded = await self.relationships(), self.loaded
        await loaded.load_posts(post_ids)
        posts = loaded.posts
        return {
            each: posts[each] for each in post_ids if is_visible(viewer, posts.get(each), loaded)
        }

    async def accounts(self, account_ids: Collection[int]) -> dict[int, AccountRecord]:
        """A profile shows in spite of protection or a block; its content does not."""
        await self.loaded.load_accounts(account_ids)
        found = map(self.loaded.accounts.get, account_ids)
        return {account.id: account for account in found if account and not account.is_suspended}

    async def open_accounts(self, account_ids: Collection[int]) -> set[int]:
        """Those whose posts and lists the viewer may see."""
        viewer, accounts = await self.relationships(), await self.accounts(account_ids)
        return {each for each, account in accounts.items() if may_see_content(viewer, account)}

    async def account_ids_by_handle(self, typed_handles: Iterable[str]) -> dict[str, int]:
        """Keyed by the handle in lower case. Whether each may be seen is for `accounts` to say."""
        handles = {handle for typed in typed_handles if (handle := lookup_handle(typed))}
        return await ACCOUNT_IDS_BY_HANDLE.get(self.services, handles)
