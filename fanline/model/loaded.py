"""The records that one operation or one live event has loaded, whoever may see them."""

from collections.abc import Iterable

from fanline.model.accounts import ACCOUNTS, AccountRecord
from fanline.model.groups import GROUPS, GroupRecord
from fanline.model.posts import POSTS, PostRecord
from fanline.stores.services import Services

# Building thousands of records in one go would keep every other request waiting.
_POSTS_AT_ONCE = 250


class Loaded:
    """With each post it holds the author, the group and, for a repost, the original's too."""

    __slots__ = (
        "_known_account_ids",
        "_known_group_ids",
        "_known_post_ids",
        "accounts",
        "as_of",
        "groups",
        "posts",
        "services",
    )

    def __init__(self, services: Services, as_of: int | None = None) -> None:
        self.services = services
        self.as_of = as_of
        """The cache's moment that no record is older than. Without one, each load is up to date."""
        self.posts: dict[int, PostRecord] = {}
        self.accounts: dict[int, AccountRecord] = {}
        self.groups: dict[int, GroupRecord] = {}
        self._known_group_ids: set[int] = set()
        self._known_post_ids: set[int] = set()
        self._known_account_ids: set[int] = set()

    async def load_posts(self, post_ids: Iterable[int], *, fill: bool = True) -> None:
        wanted = list(set(post_ids) - self._known_post_ids)
        for start in range(0, len(wanted), _POSTS_AT_ONCE):
            await self._load_posts(set(wanted[start : start + _POSTS_AT_ONCE]), fill)

    async def _load_posts(self, wanted: set[int], fill: bool) -> None:
        posts = await POSTS.get(self.services, wanted, fill=fill, as_of=self.as_of)
        originals = {post.repost_of_id for post in posts.values() if post.repost_of_id}
        if originals := originals - wanted - self._known_post_ids:
            posts |= await POSTS.get(self.services, originals, fill=fill, as_of=self.as_of)
        await self.load_accounts([post.author_id for post in posts.values()])
        await self.load_groups([post.group_id for post in posts.values() if post.group_id])
        self.posts.update(posts)
        self._known_post_ids.update(wanted, originals)

    async def load_accounts(self, account_ids: Iterable[int]) -> None:
        if wanted := set(account_ids) - self._known_account_ids:
            self.accounts.update(await ACCOUNTS.get(self.services, wanted, as_of=self.as_of))
            self._known_account_ids |= wanted

    async def load_groups(self, group_ids: Iterable[int]) -> None:
        if wanted := set(group_ids) - self._known_group_ids:
            self.groups.update(await GROUPS.get(self.services, wanted, as_of=self.as_of))
            self._known_group_ids |= wanted
