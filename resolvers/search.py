"""Searching posts and accounts, and trends."""

from typing import Annotated

import strawberry

from fanline.base.errors import BadUserInput
from fanline.resolvers.context import Info
from fanline.resolvers.cursors import CursorKind, decode_cursor, encode_cursor
from fanline.resolvers.paging import page_info, page_size
from fanline.resolvers.presenter import present_posts, present_users
from fanline.resolvers.selection import selection_of
from fanline.schema.content import TextRange
from fanline.schema.fields import resolver
from fanline.schema.posts import PostConnection, PostEdge
from fanline.schema.relay import After, First
from fanline.schema.search import SearchOrder, SearchScope, TrendingHashtag
from fanline.schema.users import UserConnection, UserEdge
from fanline.search.highlights import find_highlights
from fanline.search.posts import Hit, Search, search_posts
from fanline.search.query import MAX_QUERY_LENGTH, ME, parse_query
from fanline.search.trends import MAX_TRENDS, trending
from fanline.search.users import UserHit, search_users
from fanline.settings.rates import Action

Typed = Annotated[
    str,
    strawberry.argument(description=f"What the person typed: 1 to {MAX_QUERY_LENGTH} characters."),
]
Scope = Annotated[SearchScope, strawberry.argument(description="FOLLOWING needs a viewer.")]
Order = Annotated[
    SearchOrder, strawberry.argument(description="A cursor works only in the order it came from.")
]
TrendCount = Annotated[int, strawberry.argument(description=f"How many: 0 to {MAX_TRENDS}.")]


@strawberry.type
class SearchQueries:
    @resolver(
        'Posts that hold every word of the query. It may also have "a phrase", '
        "-excluded, this OR that, #tag, @mentioned, from:handle, from:me, has:media, "
        "since:2026-01-31 and until:2026-02-28 (days in UTC, both included; or times such as "
        "2026-01-31T00:00+09:00). Reposts and muted accounts are left out."
    )
    async def search_posts(
        self,
        info: Info,
        query: Typed,
        scope: Scope = SearchScope.EVERYONE,
        order: Order = SearchOrder.NEWEST,
        first: First = None,
        after: After = None,
    ) -> PostConnection | None:
        await info.context.spend(Action.SEARCH)
        search = Search(
            parse_query(query),
            only_following=scope is SearchScope.FOLLOWING,
            by_relevance=order is SearchOrder.RELEVANCE,
        )
        if search.only_following or ME in search.query.handles:
            info.context.require_viewer()
        kind = CursorKind.SEARCH_RELEVANCE if search.by_relevance else CursorKind.SEARCH_NEWEST
        start = None if after is None else Hit(*decode_cursor(after, kind, 2))
        viewpoint, edge = info.context.viewpoint, selection_of(info)["edges"]

        hits, has_more = await search_posts(viewpoint, search, page_size(first), start)
        ids = [hit.post_id for hit in hits]
        posts = await present_posts(viewpoint, ids, edge["node"])
        edges = [PostEdge(cursor=encode_cursor(kind, *h), node=posts[h.post_id]) for h in hits]
        if "highlights" in edge:
            records, wanted = await viewpoint.visible_posts(ids), search.query.wanted
            named = await search.query.account_ids(viewpoint)
            for post_id, post_edge in zip(ids, edges, strict=True):
                post = records[post_id]
                spans = find_highlights(wanted, post.text, post.entities, named)
                post_edge.highlights = [TextRange(start=at, end=end) for at, end in spans]
        return PostConnection(
            edges=edges,
            page_info=page_info(
                edges, lambda e: e.cursor, has_next=has_more, has_previous=start is not None
            ),
        )

    @resolver(
        "Accounts whose handle, or words of whose name, start as the query does. "
        "The exact handle comes first, then other handles, then names. `@` asks for handles only."
    )
    async def search_users(
        self, info: Info, query: Typed, first: First = None, after: After = None
    ) -> UserConnection | None:
        await info.context.spend(Action.SEARCH)
        kind, viewpoint = CursorKind.SEARCH_USERS, info.context.viewpoint
        start = None if after is None else UserHit(*decode_cursor(after, kind, 2))

        hits, has_more = await search_users(viewpoint, query, page_size(first), start)
        cursors = {hit.account_id: encode_cursor(kind, *hit) for hit in hits}
        users = await present_users(viewpoint, cursors, selection_of(info)["edges"]["node"])
        return UserConnection(
            edges=[UserEdge(cursor=cursors[each], node=user) for each, user in users.items()],
            page_info=page_info(
                list(cursors),
                cursors.__getitem__,
                has_next=has_more,
                has_previous=start is not None,
            ),
        )

    @resolver(
        "The last 24 hours' tags in lower case, those with the most public authors "
        "first. The count may be a few seconds old."
    )
    async def trending_hashtags(
        self, info: Info, first: TrendCount = 10
    ) -> list[TrendingHashtag] | None:
        if not 0 <= first <= MAX_TRENDS:
            raise BadUserInput("first", f"`first` must be 0 to {MAX_TRENDS}, not {first}.")
        trends = (await trending(info.context.services))[:first]
        return [TrendingHashtag(tag=tag, author_count=count) for tag, count in trends]
