from contextlib import AsyncExitStack

import httpx
import pytest

from fanline.server.app import open_app


@pytest.fixture
async def make_client(make_world):
    """An HTTP client of a new API process, whose world is `client.world`."""
    async with AsyncExitStack() as stack:

        async def make(**overrides):
            world = await make_world(**overrides)
            app = await stack.enter_async_context(open_app(world.services))
            client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://api")
            client.world = world
            return await stack.enter_async_context(client)

        yield make


@pytest.fixture
async def client(make_client):
    return await make_client()
