"""What the search tests do again and again."""

import asyncio

from fanline.base.ids import global_post_id
from fanline.search import indexing
from fanline.stores import event_log
from tests.support.people import nodes

SEARCH = """
query ($query: String!, $scope: SearchScope! = EVERYONE, $order: SearchOrder! = NEWEST,
       $first: Int, $after: String) {
  searchPosts(query: $query, scope: $scope, order: $order, first: $first, after: $after) {
    pageInfo { hasNextPage endCursor }
    edges { highlights { start end } node { id text } }
  }
}"""


async def index(api):
    await api.settle()
    await indexing.drain(api.world.services)


async def search(client, query, field="id", first=20, between_pages=None, **arguments):
    """Every hit, walked page by page."""
    found, after = [], None
    while True:
        page = await client.get(SEARCH, query=query, first=first, after=after, **arguments)
        found += nodes(page, field)
        if not page["pageInfo"]["hasNextPage"]:
            assert page["edges"] or not found, "A page was promised, and is empty"
            return found
        assert len(page["edges"]) == first, "Only the last page may be short"
        after = page["pageInfo"]["endCursor"]
        if between_pages:
            await between_pages()


async def indexed_ids(api):
    """What OpenSearch itself holds, newest first, whatever the API would hide."""
    client = api.world.services.search
    answer = await client.request("POST", f"/{client.alias}/_search", {"size": 999, "sort": "id"})
    return [global_post_id(int(hit["_id"])) for hit in reversed(answer["hits"]["hits"])]


async def index_names(api):
    prefix = api.world.settings.search_index_prefix
    return sorted(await api.world.services.search.request("GET", f"/{prefix}-*/_alias"))


async def unfinished(api):
    """A row for each event that search has yet to finish."""
    await event_log.append_pending(api.world.services.database)
    return await api.world.sql(
        """SELECT attempts, last_error FROM events JOIN consumers
               ON name = 'search' AND kind = ANY(:kinds)
               OR name = 'search.ranges' AND kind = 'PostsImported'
           LEFT JOIN batches
               ON consumer = name AND position BETWEEN first_position AND last_position
           WHERE position > claimed OR batches.id IS NOT NULL ORDER BY position""",
        kinds=indexing.SEARCH.kind_names,
    )


async def make_due(api):
    """Skips the wait before a retry."""
    await api.world.sql("UPDATE batches SET due_at = now()")


async def until(condition):
    async with asyncio.timeout(60):
        while not await condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
