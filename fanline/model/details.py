"""Counts and viewer flags. They change too often to cache, so a page gets them in one query."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import text

from fanline.stores.services import Services


def _among(parameter: str) -> str:
    # A subquery hides the array's length from the planner, which then keeps one plan for all.
    return f"ANY(CAST((SELECT CAST(:{parameter} AS bigint[])) AS bigint[]))"


def _flag(name: str, table: str, viewer: str, subject: str, ids: str, where: str = "true") -> str:
    return f"""
        SELECT '{name}', {subject}, {viewer}, 0, 0 FROM {table}
        WHERE {viewer} = {_among("viewers")} AND {subject} = {_among(ids)} AND {where}
    """


_OF_POSTS = (
    "SELECT 'post', post_id, likes, replies, reposts FROM reaction_counts"
    f" WHERE post_id = {_among('posts')}",
    _flag("liked", "likes", "user_id", "post_id", "posts"),
    _flag("bookmarked", "bookmarks", "user_id", "post_id", "posts"),
    _flag("reposted", "reposts", "author_id", "original_id", "posts"),
)
_OF_ACCOUNTS = (
    "SELECT 'account', id, follower_count, following_count, post_count FROM users"
    f" WHERE id = {_among('accounts')}",
    _flag("followed", "follows", "follower_id", "followee_id", "accounts"),
    _flag("requested", "follow_requests", "follower_id", "followee_id", "accounts"),
    _flag("quiet", "follows", "follower_id", "followee_id", "accounts", "NOT show_reposts"),
    _flag("quiet", "follow_requests", "follower_id", "followee_id", "accounts", "NOT show_reposts"),
    _flag("follower", "follows", "followee_id", "follower_id", "accounts"),
    _flag("muted", "mutes", "user_id", "target_id", "accounts"),
    _flag("blocked", "blocks", "user_id", "target_id", "accounts"),
)
_QUERIES = {
    (True, False): text(" UNION ALL ".join(_OF_POSTS)),
    (False, True): text(" UNION ALL ".join(_OF_ACCOUNTS)),
    (True, True): text(" UNION ALL ".join(_OF_POSTS + _OF_ACCOUNTS)),
}
_NO_COUNTS = (0, 0, 0)


class PostDetails(NamedTuple):
    likes: int
    replies: int
    reposts: int
    liked: bool
    reposted: bool


class AccountDetails(NamedTuple):
    followers: int
    following: int
    posts: int
    is_followed: bool
    is_requested: bool
    shows_reposts: bool
    follows_viewer: bool
    is_muted: bool
    is_blocked: bool


@dataclass(frozen=True, slots=True)
class Details:
    counts: dict[tuple[str, int], tuple[int, int, int]] = field(default_factory=dict)
    """The same for every viewer. What was not loaded is missing, so it cannot pass for zero."""
    flags: set[tuple[str, int]] = field(default_factory=set)

    def has(self, flag: str, subject_id: int) -> bool:
        return (flag, subject_id) in self.flags

    def post(self, post_id: int) -> PostDetails:
        return PostDetails(
            *self.counts["post", post_id],
            ("liked", post_id) in self.flags,
            ("reposted", post_id) in self.flags,
        )

    def account(self, account_id: int) -> AccountDetails:
        def has(flag: str) -> bool:
            return (flag, account_id) in self.flags

        return AccountDetails(
            *self.counts["account", account_id],
            is_followed=has("followed"),
            is_requested=has("requested"),
            shows_reposts=(has("followed") or has("requested")) and not has("quiet"),
            follows_viewer=has("follower"),
            is_muted=has("muted"),
            is_blocked=has("blocked"),
        )


async def load_details(
    services: Services,
    viewer_id: int | None,
    post_ids: Collection[int],
    account_ids: Collection[int],
) -> Details:
    viewer_id = viewer_id or 0
    return (await load_details_for_viewers(services, [viewer_id], post_ids, account_ids))[viewer_id]


async def load_details_for_viewers(
    services: Services,
    viewer_ids: Collection[int],
    post_ids: Collection[int],
    account_ids: Collection[int],
) -> dict[int, Details]:
    subjects = [("post", each) for each in post_ids] + [("account", each) for each in account_ids]
    counts = dict.fromkeys(subjects, _NO_COUNTS)
    details = {viewer_id: Details(counts) for viewer_id in viewer_ids}
    if (query := _QUERIES.get((bool(post_ids), bool(account_ids)))) is not None:
        rows = await services.database.rows(
            query, viewers=list(viewer_ids), posts=list(post_ids), accounts=list(account_ids)
        )
        for kind, subject_id, first, second, third in rows:
            if kind in ("post", "account"):
                counts[kind, subject_id] = (first, second, third)
            else:
                details[first].flags.add((kind, subject_id))
    return details
