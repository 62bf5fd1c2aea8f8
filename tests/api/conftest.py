"""A file's tests share their running APIs, since starting one costs as much as a test."""

from contextlib import AsyncExitStack

import pytest

from tests.support.api import WITHOUT_PAGES, open_api
from tests.support.world import open_world


@pytest.fixture(scope="module")
async def running_api(make_settings):
    apis = {}
    async with AsyncExitStack() as stack:

        async def running(**overrides):
            key = repr(overrides)
            if key not in apis:
                settings = make_settings(**WITHOUT_PAGES | overrides)
                world = await stack.enter_async_context(open_world(settings))
                apis[key] = await stack.enter_async_context(open_api(world))
            return apis[key]

        yield running


@pytest.fixture
def start_api(running_api):
    started = []

    async def start(**overrides):
        started.append(await running_api(**overrides))
        if len(started) == 1:
            await started[0].world.empty()
        return started[-1]

    return start
