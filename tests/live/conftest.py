import asyncio
import socket
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext

import pytest
import uvicorn

from fanline.feeds.live.hub import open_hub
from fanline.resolvers.context import ApiProcess
from fanline.server.app import Endpoints
from fanline.server.middleware import wrap
from fanline.server.serving import server_config
from tests.live.scene import Scene


@asynccontextmanager
async def serving(process):
    """The real server's configuration, in this process, so that tests can see its hub."""
    settings = process.services.settings
    config = server_config(wrap(Endpoints(process), settings), settings)
    config.lifespan = "off"
    server = uvicorn.Server(config)
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield server, listener.getsockname()[1]
        finally:
            while not (server.started or running.done()):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            server.should_exit = True
            await running


@pytest.fixture
async def make_scene(make_world):
    async with AsyncExitStack() as stack:

        async def make(*, served=False, **settings):
            world = await make_world(**settings)
            scene = Scene(world, await stack.enter_async_context(open_hub(world.services)), stack)
            if served:
                scene.process = ApiProcess(world.services, scene.hub)
                server = serving(scene.process)
                scene.server, scene.port = await stack.enter_async_context(server)
            await scene.hub.settle()
            return scene

        yield make


@pytest.fixture
async def scene(make_scene):
    return await make_scene()


@pytest.fixture
async def served(make_scene):
    return await make_scene(served=True)
