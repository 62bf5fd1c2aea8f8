"""Real API processes, a real worker and the reference clients, through restarts."""

import asyncio
import itertools
import json

import httpx
import pytest
from gql import Client, GraphQLRequest
from gql.transport.websockets import WebsocketsTransport

from fanline.settings import Settings
from fanline.usecases.follows import follow
from fanline.usecases.sessions import create_session
from tests.live.sockets import Socket, events_query
from tests.support.deployment import redis_command, stores, together, until
from tests.support.node import install_packages, run_node
from tests.support.processes import run_fanline
from tests.support.world import open_world

WRITERS = 20
CREATE = "mutation ($text: String!) { createPost(input: {text: $text}) { post { id } } }"


@pytest.fixture(scope="module")
async def deployment():
    async with stores() as deployment:
        await deployment.start_parts(apis=2)
        yield deployment
        assert not deployment.crashes()


@pytest.fixture(scope="module")
async def people(deployment):
    """The tokens of a reader and of the writers that the reader follows, one a celebrity."""
    async with open_world(Settings(**deployment.settings)) as world:
        reader, *writers = await world.accounts(" ".join(f"p{n}" for n in range(WRITERS + 1)))
        for writer in writers:
            await follow(world.services, reader, writer)
        for fan in writers[1:10]:
            await follow(world.services, fan, writers[0])
        tokens = [(await create_session(world.services, each)).token for each in (reader, *writers)]
    await deployment.drained()
    return tokens


@pytest.fixture
async def ask():
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:

        async def ask(api, token, query, **variables):
            response = await http.post(
                api.graphql_url,
                json={"query": query, "variables": variables},
                headers={"Authorization": f"Bearer {token}"},
            )
            assert "errors" not in response.json(), response.text
            return response.json()["data"]

        yield ask


class Listener:
    """Python's gql. After every `stay` events it leaves, and resumes on the next process."""

    def __init__(self, apis, token, since, stay):
        self.posts, self.connections = set(), 0
        self.task = asyncio.create_task(self._listen(apis, token, since, stay))

    async def _listen(self, apis, token, since, stay):
        for api in itertools.cycle(apis):
            transport = WebsocketsTransport(
                api.websocket_url,
                init_payload={"authorization": f"Bearer {token}"},
                connect_args={"proxy": None},
            )
            request = GraphQLRequest(events_query(), variable_values={"since": since})
            async with Client(transport=transport) as session:
                self.connections += 1
                events, left = session.subscribe(request), None
                async for data in events:
                    event = data["homeTimelineEvents"]
                    since = event["liveCursor"]
                    if event["__typename"] == "CaughtUp":
                        left = stay
                    else:
                        self.posts.add(event["edge"]["node"]["id"])
                        if left is not None and (left := left - 1) == 0:
                            break
                await events.aclose()


async def test_twenty_writers_two_processes_and_a_redis_restart_lose_nothing(
    deployment, people, ask
):
    apis, (reader, *writers) = deployment.apis, people
    since = (await ask(apis[0], reader, "{ homeTimeline { liveCursor } }"))["homeTimeline"]
    listeners = [
        Listener(route, reader, since["liveCursor"], stay)
        for route, stay in [(apis[:1], -1), (apis[1:], -1), (apis, 5)]
    ]
    acknowledged = set()

    async def write(count):
        async def one_writer(api, token):
            for _ in range(count):
                acknowledged.add(
                    (await ask(api, token, CREATE, text="hi"))["createPost"]["post"]["id"]
                )

        await asyncio.gather(*map(one_writer, itertools.cycle(apis), writers))

    async def everyone_has_everything():
        for listener in listeners:
            assert not listener.task.done(), listener.task.exception()
        return all(listener.posts >= acknowledged for listener in listeners)

    try:
        await write(2)
        await until(everyone_has_everything, "the first posts")
        await asyncio.gather(write(3), together(deployment.queue.kill))
        await write(1)
        # One process sleeps through the restart, so the worker announces posts that it cannot hear.
        apis[1].pause()
        await together(deployment.queue.start)
        await deployment.drained()
        apis[1].resume()
        await write(3)
        await until(everyone_has_everything, "every post")
    finally:
        for listener in listeners:
            listener.task.cancel()
        await asyncio.wait([listener.task for listener in listeners])

    assert len(acknowledged) == WRITERS * 9
    assert [listener.connections for listener in listeners[:2]] == [1, 1]
    assert listeners[2].connections > 2
    assert len(redis_command(deployment.queue, "CLIENT LIST", "TYPE", "pubsub")) == len(apis)


async def test_on_sigterm_npm_clients_reconnect_and_resume(deployment, people, ask):
    await asyncio.to_thread(install_packages)
    (leaving, staying), reader, writer = deployment.apis, *people[:2]
    clients = [
        asyncio.create_task(
            run_node("live_client.mjs", transport, leaving.graphql_url, reader, "2")
        )
        for transport in ("ws", "sse")
    ]

    async def both_are_open():
        async with httpx.AsyncClient(trust_env=False) as http:
            lines = (await http.get(f"{leaving.url}/metrics")).text.splitlines()
        mine = [
            line
            for line in lines
            if line.startswith("open_sockets{") and f':{leaving.pid}"' in line
        ]
        return [line.split()[-1] for line in mine] == ["1.0", "1.0"]

    await until(both_are_open, "the clients to connect")
    # Streams open in turn, so this one is not caught up before theirs are.
    witness = await Socket.open(leaving.websocket_url, reader)
    await witness.listen()
    await ask(staying, writer, CREATE, text="before")
    await witness.post()

    await together(leaving.stop)
    assert (leaving.exit_status, await witness.close_code()) == (0, 1012)
    await ask(staying, writer, CREATE, text="その間に")
    await deployment.drained()
    await together(leaving.start)

    over_socket, over_sse = [json.loads(await client) for client in clients]
    assert over_sse == {"texts": ["before", "その間に"], "connections": 2}
    assert over_socket == over_sse | {"firstClose": 1012}


async def test_a_taken_port_gets_a_clear_message(deployment):
    port = deployment.apis[0].port
    result = await asyncio.to_thread(run_fanline, deployment.settings, "serve", "--port", port)
    assert result.returncode == 1
    assert f"port {port}: address already in use" in " ".join(result.stderr.split())
