"""OpenSearch is out of reach."""

import secrets

import httpx

from tests.support.crowd import crowd_of
from tests.support.deployment import stores, until
from tests.support.people import nodes, refusal
from tests.support.relay import Relay

SEARCH = "query ($query: String!) { searchPosts(query: $query) { edges { node { id } } } }"


async def test_only_search_notices_and_then_catches_up(opensearch_url):
    relay, prefix = Relay(opensearch_url), f"faults-{secrets.token_hex(4)}"
    await relay.start()
    async with stores() as deployment:
        await deployment.start_parts(opensearch_url=relay.url, search_index_prefix=prefix)
        async with crowd_of(deployment) as crowd:
            gateway, ann = crowd.gateway, crowd.people[0]
            await deployment.drained()
            await relay.stop()
            async with crowd.busy():
                await until(lambda: gateway.stores_are(search="down"), "search to be missed")
                post_id = await ann.post("Written during the blackout")
                crowd.ledger.posts[post_id] = (ann.id, None)
                await crowd.progress(15)
            assert not gateway.errors
            assert await crowd.streams_behind() == []
            assert (await refusal(ann.get(SEARCH, query="blackout"))).code == "SEARCH_UNAVAILABLE"
            assert (await gateway.readiness())[0] == 200
            assert await gateway.metric("search_index_lag_seconds") > 0

            async def is_found():
                return nodes(await ann.get(SEARCH, query="blackout")) == [post_id]

            await relay.start()
            await crowd.check(allowed_errors={"SEARCH_UNAVAILABLE"})
            await until(is_found, "the post to be indexed")
            assert await gateway.metric("search_index_lag_seconds") == 0
    await relay.stop()
    async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
        await client.delete(f"{opensearch_url}/{prefix}-*")
