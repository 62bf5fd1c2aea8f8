"""A page of the posts that match a query and that the viewer may see."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from fanline.model.viewpoint import Viewpoint, may_read_group, may_surface
from fanline.search import clauses
from fanline.search.clauses import Json
from fanline.search.query import Query
from fanline.stores.opensearch import SearchClient, SearchOutage

log = structlog.get_logger()

# A few spare hits save a second request when one is hidden. After that, each request asks for more.
_SPARE_HITS = 3
_GROWTH = 4
_MAX_HITS = 1000
_SOME_SHARDS = "some_shards_missing"
_MISSING_SHARDS = {_SOME_SHARDS, "search_phase_execution_exception", "index_not_found_exception"}


class Hit(NamedTuple):
    score: int
    """0 when the newest come first."""
    post_id: int


@dataclass(frozen=True)
class Search:
    query: Query
    only_following: bool = False
    by_relevance: bool = False


async def search_posts(
    viewpoint: Viewpoint, search: Search, size: int, after: Hit | None = None
) -> tuple[list[Hit], bool]:
    """The page, and whether more follow. The index only proposes: each hit is checked here."""
    services, loaded = viewpoint.services, viewpoint.loaded
    relationships = await viewpoint.relationships()
    hidden_authors = {*relationships.muted, *relationships.blocked}
    protected_authors: set[int] = set()
    hidden_groups: set[int] = set()
    conditions = await _conditions(viewpoint, search)
    deadline = time.monotonic() + services.settings.opensearch_timeout_seconds
    # By id, because an index that is being replaced can briefly answer beside its successor.
    found: dict[int, Hit] = {}
    limit = size + 1 + _SPARE_HITS
    while True:
        hidden = [
            clauses.by_any_of(hidden_authors),
            clauses.outside_groups_by_any_of(protected_authors),
            clauses.in_any_of(hidden_groups),
        ]
        query = {"bool": conditions | {"must_not": hidden}}
        hits = await _fetch(services.search, query, search.by_relevance, limit, after)
        visible = await viewpoint.visible_posts([hit.post_id for hit in hits])
        for hit in hits:
            if not (post := loaded.posts.get(hit.post_id)):
                continue
            author, group_id = loaded.accounts.get(post.author_id), post.group_id
            if not may_surface(relationships, author, in_group=True):
                hidden_authors.add(post.author_id)
            elif post.id in visible:
                found.setdefault(post.id, hit)
            elif group_id and not may_read_group(relationships, loaded.groups.get(group_id)):
                hidden_groups.add(group_id)
            elif not may_surface(relationships, author):
                protected_authors.add(post.author_id)
        if len(found) > size or len(hits) < limit:
            return list(found.values())[:size], len(found) > size
        if time.monotonic() > deadline:
            raise SearchOutage("too many hidden hits")
        after, limit = hits[-1], min(limit * _GROWTH, _MAX_HITS)


async def _conditions(viewpoint: Viewpoint, search: Search) -> Json:
    matching = clauses.matching(search.query, await search.query.account_ids(viewpoint))
    scope = []
    if search.only_following:
        scope.append(clauses.by_any_of((await viewpoint.relationships()).following))
    if search.by_relevance:
        return {"must": matching, "should": clauses.side_by_side(search.query), "filter": scope}
    return {"filter": matching + scope}


async def _fetch(
    client: SearchClient, query: Json, by_relevance: bool, limit: int, after: Hit | None
) -> list[Hit]:
    body = {
        "query": query,
        "size": limit,
        "sort": ["_score", {"id": "desc"}] if by_relevance else [{"id": "desc"}],
        "track_total_hits": False,
        "stored_fields": "_none_",
    }
    if after:
        body["search_after"] = list(after) if by_relevance else [after.post_id]
    try:
        answer = await _ask_every_shard(client, body)
    except SearchOutage as outage:
        if outage.kind not in _MISSING_SHARDS:
            raise
        # A rebuild deletes the old indices under the searches that are running.
        answer = await _ask_every_shard(client, body)
    sorts = (hit["sort"] for hit in answer.get("hits", {}).get("hits", ()))
    return [Hit(round(sort[0]) if by_relevance else 0, sort[-1]) for sort in sorts]


async def _ask_every_shard(client: SearchClient, body: Json) -> Json:
    answer: Json = await client.request(
        "POST", f"/{client.alias}/_search", body, filter_path="timed_out,_shards,hits.hits.sort"
    )
    shards = answer["_shards"]
    # A page without one month's hits would pass for a whole one.
    if shards["successful"] < shards["total"] or answer["timed_out"]:
        log.warning(
            "search shards did not answer", total=shards["total"], good=shards["successful"]
        )
        raise SearchOutage("some shards did not answer", _SOME_SHARDS)
    return answer
