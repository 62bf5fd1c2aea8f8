from uuid import uuid4

import httpx
import pytest

from tests.support.relay import Relay


@pytest.fixture
async def opensearch(opensearch_url):
    async with httpx.AsyncClient(base_url=opensearch_url, timeout=60) as client:
        yield client


@pytest.fixture
async def start_search(start_api, opensearch_url, opensearch):
    """Starts an API with search on. A test's APIs share indices, which go with the test."""
    prefix = f"test-{uuid4().hex}"
    defaults = {
        "opensearch_url": opensearch_url,
        "search_index_prefix": prefix,
        # A busy machine must not look like an outage.
        "opensearch_timeout_seconds": 30,
    }
    yield lambda **settings: start_api(**defaults | settings)
    (await opensearch.delete(f"/{prefix}-*")).raise_for_status()


@pytest.fixture
async def site(start_search):
    return await start_search()


@pytest.fixture
async def relay(opensearch_url):
    relay = Relay(opensearch_url)
    await relay.start()
    yield relay
    await relay.stop()
