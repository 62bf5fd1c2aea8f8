"""Counts and viewer flags.

Those of posts are cached records, dropped at each change. Those of accounts come from one query,
as does whatever has just changed, or is wanted for a crowd of viewers at once.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import text

from fanline.base.ids import REPOST_BIT
from fanline.stores.cache import keys
from fanline.stores.cache.records import SETS_OF_IDS, RecordCache
from fanline.stores.postgres.database import Database, among, row_at
from fanline.stores.services import Services


def _flag(name: str, table: str, subjects: str, where: str = "true", **key: str) -> str:
    return f"""
        SELECT '{name}', subject, viewer, 0, 0
        FROM unnest((SELECT CAST(:viewers AS bigint[]))) AS viewer,
             unnest((SELECT CAST(:{subjects} AS bigint[]))) AS subject,
             LATERAL {row_at(table, **key)}
        WHERE {where}
    """


_POST_COUNTS = """
    SELECT 'post', id,
           coalesce(likes, 0) + (SELECT CAST(coalesce(sum(step), 0) AS bigint)
                                 FROM like_changes WHERE post_id = id),
           coalesce(replies, 0), coalesce(reposts, 0)
    FROM unnest((SELECT CAST(:posts AS bigint[]))) AS id
    LEFT JOIN LATERAL (SELECT * FROM reaction_counts WHERE post_id = id LIMIT 1) AS stored ON true
"""
_REACTIONS = {
    "liked": ("likes", "user_id", "post_id"),
    "bookmarked": ("bookmarks", "user_id", "post_id"),
    "reposted": ("reposts", "author_id", "original_id"),
}
_OF_POSTS = (
    _POST_COUNTS,
    *(
        _flag(name, table, "posts", **{viewer: "viewer", post: "subject"})
        for name, (table, viewer, post) in _REACTIONS.items()
    ),
)
_FOLLOW = {"follower_id": "viewer", "followee_id": "subject"}
_OF_ACCOUNTS = (
    f"""SELECT 'account', id,
               follower_count + (SELECT CAST(coalesce(sum(step), 0) AS bigint)
                                 FROM follower_changes WHERE user_id = id),
               following_count, post_count
        FROM users WHERE id = {among("accounts")}""",
    _flag("followed", "follows", "accounts", **_FOLLOW),
    _flag("requested", "follow_requests", "accounts", **_FOLLOW),
    _flag("quiet", "follows", "accounts", "NOT show_reposts", **_FOLLOW),
    _flag("quiet", "follow_requests", "accounts", "NOT show_reposts", **_FOLLOW),
    _flag("follower", "follows", "accounts", follower_id="subject", followee_id="viewer"),
    _flag("muted", "mutes", "accounts", user_id="viewer", target_id="subject"),
    _flag("blocked", "blocks", "accounts", user_id="viewer", target_id="subject"),
)
_QUERIES = {
    (True, False): text(" UNION ALL ".join(_OF_POSTS)),
    (False, True): text(" UNION ALL ".join(_OF_ACCOUNTS)),
    (True, True): text(" UNION ALL ".join(_OF_POSTS + _OF_ACCOUNTS)),
}
_COUNTS_ALONE = text(_POST_COUNTS)
NEWEST_REACTIONS = 300
"""Of each kind, so many are cached for a viewer. Older posts' flags come from the query."""
_NEWEST_REACTIONS = text(
    "SELECT id, {} FROM unnest(CAST(:ids AS bigint[])) AS id".format(
        ", ".join(
            f"ARRAY(SELECT {post} FROM {table} WHERE {viewer} = id ORDER BY 1 DESC LIMIT :limit)"
            for table, viewer, post in _REACTIONS.values()
        )
    )
)

Counts = tuple[int, int, int]
"""Likes, replies and reposts; or followers, followed and posts."""
_NO_COUNTS = (0, 0, 0)


class Reactions(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """By flag, the posts that a viewer has reacted to. Complete above the floor."""

    floor: int
    flags: dict[str, frozenset[int]]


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


class Details(NamedTuple):
    post_counts: Mapping[int, Counts] = {}
    """The same for every viewer. What was not loaded is missing, so it cannot pass for zero."""
    account_counts: Mapping[int, Counts] = {}
    flags: Mapping[str, Container[int]] = {}

    def has(self, flag: str, subject_id: int) -> bool:
        return subject_id in self.flags.get(flag, ())

    def post(self, post_id: int) -> PostDetails:
        flags = (self.has(flag, post_id) for flag in ("liked", "reposted"))
        return PostDetails(*self.post_counts[post_id], *flags)

    def account(self, account_id: int) -> AccountDetails:
        def has(flag: str) -> bool:
            return self.has(flag, account_id)

        return AccountDetails(
            *self.account_counts[account_id],
            is_followed=has("followed"),
            is_requested=has("requested"),
            shows_reposts=(has("followed") or has("requested")) and not has("quiet"),
            follows_viewer=has("follower"),
            is_muted=has("muted"),
            is_blocked=has("blocked"),
        )


async def _select_counts(database: Database, ids: list[int]) -> dict[int, Counts]:
    return {row[1]: tuple(row[2:]) for row in await database.rows(_COUNTS_ALONE, posts=ids)}


async def _select_reactions(database: Database, ids: list[int]) -> dict[int, Reactions]:
    limit = NEWEST_REACTIONS + 1
    return {
        viewer_id: Reactions(
            max((each[-1] for each in lists if len(each) == limit), default=0),
            dict(zip(_REACTIONS, map(frozenset, lists), strict=True)),
        )
        for viewer_id, *lists in await database.rows(_NEWEST_REACTIONS, ids=ids, limit=limit)
    }


POST_COUNTS = RecordCache(tuple[int, int, int], keys.post_counts, _select_counts)
REACTIONS = RecordCache(Reactions, keys.reactions, _select_reactions, SETS_OF_IDS)


async def load_details(
    services: Services,
    viewer_id: int | None,
    post_ids: Collection[int],
    account_ids: Collection[int],
    as_of: int | None = None,
) -> Details:
    """Through the cache, as far as that goes."""
    if account_ids or not post_ids:
        return await query_details(services, viewer_id, post_ids, account_ids)
    own = await REACTIONS.get_one(services, viewer_id, as_of=as_of) if viewer_id else None
    if own and min(post_ids) < own.floor:
        return await query_details(services, viewer_id, post_ids, account_ids)
    originals = [each for each in post_ids if not each & REPOST_BIT]
    counts = await POST_COUNTS.get(services, originals, as_of=as_of)
    return Details(dict.fromkeys(post_ids, _NO_COUNTS) | counts, {}, own.flags if own else {})


async def query_details(
    services: Services,
    viewer_id: int | None,
    post_ids: Collection[int],
    account_ids: Collection[int],
) -> Details:
    if not post_ids and not account_ids:
        return Details()
    viewer_id = viewer_id or 0
    return (await query_details_for_viewers(services, [viewer_id], post_ids, account_ids))[
        viewer_id
    ]


async def query_details_for_viewers(
    services: Services,
    viewer_ids: Collection[int],
    post_ids: Collection[int],
    account_ids: Collection[int],
) -> dict[int, Details]:
    """For at least one post or account."""
    counts: dict[str, dict[int, Counts]] = {
        "post": {},
        "account": dict.fromkeys(account_ids, _NO_COUNTS),
    }
    flags: dict[int, dict[str, set[int]]] = defaultdict(dict)
    rows = await services.database.rows(
        _QUERIES[bool(post_ids), bool(account_ids)],
        viewers=list(viewer_ids),
        posts=list(post_ids),
        accounts=list(account_ids),
    )
    for kind, subject_id, first, second, third in rows:
        if kind in counts:
            counts[kind][subject_id] = (first, second, third)
        else:
            flags[first].setdefault(kind, set()).add(subject_id)
    flagless = Details(counts["post"], counts["account"])
    return dict.fromkeys(viewer_ids, flagless) | {
        each: Details(counts["post"], counts["account"], own) for each, own in flags.items()
    }
