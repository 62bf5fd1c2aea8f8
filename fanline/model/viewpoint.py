"""The one rule of who may see what. Whatever has not been loaded may not be seen."""

from collections.abc import Collection, Iterable
from typing import Protocol

from fanline.model.account_rules import lookup_handle
from fanline.model.accounts import ACCOUNT_IDS_BY_HANDLE, AccountRecord
from fanline.model.groups import GROUP_IDS_BY_KEY, GroupRecord, is_group_key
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


class Post(Protocol):
    @property
    def author_id(self) -> int: ...

    @property
    def group_id(self) -> int | None: ...

    @property
    def is_hidden(self) -> bool: ...


class Group(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def is_closed(self) -> bool: ...


def may_see_content(
    viewer: Relationships, author: Author | None, *, in_group: bool = False
) -> bool:
    """Whether the viewer may see an account's posts and lists. A deleted account is None.

    In a group, the group decides who reads, so the author's protection does not apply.
    """
    if author is None or author.is_suspended or author.id in viewer.blocked:
        return False
    if in_group or not author.is_protected:
        return True
    return author.id == viewer.viewer_id or author.id in viewer.following


def may_surface(viewer: Relationships, author: Author | None, *, in_group: bool = False) -> bool:
    """Whether feeds, search and trends may bring the viewer an account's posts."""
    if author is None or author.id in viewer.muted:
        return False
    return may_see_content(viewer, author, in_group=in_group)


def may_read_group(viewer: Relationships, group: Group | None) -> bool:
    """Whether the viewer may know of a group, and see its posts. A deleted group is None."""
    return group is not None and (not group.is_closed or group.id in viewer.groups)


def may_see_post(
    viewer: Relationships, post: Post, author: Author | None, group: Group | None
) -> bool:
    """A post that a moderator hid is left to its author alone."""
    if post.is_hidden and viewer.viewer_id != post.author_id:
        return False
    if post.group_id is None:
        return may_see_content(viewer, author)
    return may_see_content(viewer, author, in_group=True) and may_read_group(viewer, group)


def is_visible(viewer: Relationships, post: PostRecord | None, loaded: Loaded) -> bool:
    """A deleted post is None. A repost is nothing without its original."""
    if post is None:
        return False
    author, group = loaded.accounts.get(post.author_id), loaded.groups.get(post.group_id or 0)
    if not may_see_post(viewer, post, author, group):
        return False
    original_id = post.repost_of_id
    return original_id is None or is_visible(viewer, loaded.posts.get(original_id), loaded)


class Viewpoint:
    """The world as one viewer may see it. Remembers what it loads, so it serves one operation."""

    __slots__ = ("has_written", "known_relationships", "loaded", "services", "viewer_id")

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
        self.has_written = False
        """If so, the counts that it wants have just been dropped from the cache."""

    async def relationships(self) -> Relationships:
        if self.known_relationships is None:
            found, as_of = None, self.loaded.as_of
            if self.viewer_id:
                found = await RELATIONSHIPS.get_one(self.services, self.viewer_id, as_of=as_of)
            self.known_relationships = found or Relationships()
        return self.known_relationships

    async def visible_posts(
        self, post_ids: Collection[int], *, fill: bool = True
    ) -> dict[int, PostRecord]:
        if not post_ids:
            return {}
        viewer, loaded = await self.relationships(), self.loaded
        await loaded.load_posts(post_ids, fill=fill)
        posts = loaded.posts
        return {
            each: posts[each] for each in post_ids if is_visible(viewer, posts.get(each), loaded)
        }

    async def accounts(self, account_ids: Collection[int]) -> dict[int, AccountRecord]:
        """A profile shows in spite of protection or a block; its content does not."""
        await self.loaded.load_accounts(account_ids)
        found = map(self.loaded.accounts.get, account_ids)
        return {account.id: account for account in found if account and not account.is_suspended}

    async def open_accounts(
        self, account_ids: Collection[int], *, in_group: bool = False
    ) -> set[int]:
        """Those whose posts and lists the viewer may see."""
        viewer, accounts = await self.relationships(), await self.accounts(account_ids)
        return {
            each
            for each, account in accounts.items()
            if may_see_content(viewer, account, in_group=in_group)
        }

    async def account_ids_by_handle(self, typed_handles: Iterable[str]) -> dict[str, int]:
        """Keyed by the handle in lower case. Whether each may be seen is for `accounts` to say."""
        handles = {handle for typed in typed_handles if (handle := lookup_handle(typed))}
        return await ACCOUNT_IDS_BY_HANDLE.get(self.services, handles, as_of=self.loaded.as_of)

    async def readable_groups(self, group_ids: Collection[int]) -> dict[int, GroupRecord]:
        viewer, groups = await self.relationships(), self.loaded.groups
        await self.loaded.load_groups(group_ids)
        return {
            each: groups[each] for each in group_ids if may_read_group(viewer, groups.get(each))
        }

    async def group_id_by_key(self, typed_key: str) -> int | None:
        """Whether it may be read is for `readable_groups` to say."""
        if not is_group_key(typed_key):
            return None
        return await GROUP_IDS_BY_KEY.get_one(self.services, typed_key, as_of=self.loaded.as_of)
