"""graphql-transport-ws: the protocol, its limits, and the sessions behind it."""

import asyncio
import gc
import json
import weakref
from unittest.mock import patch

import pytest
from websockets.exceptions import InvalidStatus

from fanline.base.ids import global_post_id
from fanline.edge.execution.templates import Template
from fanline.resolvers.cursors import encode_live_cursor
from fanline.usecases.accounts import update_profile
from fanline.usecases.credentials import change_password, sign_up
from fanline.usecases.erasure import delete_account
from fanline.usecases.external import set_suspended
from fanline.usecases.mutes_and_blocks import mute
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.sessions import authenticate, sign_out
from tests.live.scene import eventually
from tests.live.sockets import events_query

SUBSCRIBE = {"type": "subscribe", "id": "1", "payload": {"query": events_query()}}


async def test_a_subscription_tells_of_posts_removals_and_resets(served):
    reader, ann = await served.reader_and("ann")
    socket = await served.socket(await served.token(reader))
    page = await socket.run("{ homeTimeline { liveCursor } }")
    missed = await served.world.post(ann, "トンネルの中")
    await served.settle()

    added, _ = await socket.listen(since=page["data"]["homeTimeline"]["liveCursor"])
    assert added["edge"]["node"] == {"id": global_post_id(missed), "text": "トンネルの中"}
    query = "query ($at: String) { homeTimeline(after: $at) { edges { cursor } } }"
    assert await socket.run(query, at=added["edge"]["cursor"]) == {
        "data": {"homeTimeline": {"edges": []}}
    }

    await delete_post(served.services, ann, missed)
    await served.settle()
    removed = await socket.event()
    assert (removed["postId"], removed["reason"]) == (global_post_id(missed), "DELETED")

    await mute(served.services, reader, ann)
    assert (await socket.event())["why"] == "RELATIONSHIPS_CHANGED"
    assert await socket.receive() == {"type": "complete", "id": "1"}


@pytest.mark.parametrize("compiled", [True, False])
async def test_each_event_and_each_operation_sees_fresh_data(make_scene, compiled):
    served = await make_scene(served=True, compiled_execution=compiled)
    reader, ann = await served.reader_and("ann")
    socket = await served.socket(await served.token(reader))
    await socket.listen("author { displayName postCount posts { edges { node { text } } } }")

    for count, name in enumerate(["Ann", "Annie"], 1):
        await update_profile(served.services, ann, {"display_name": name})
        await served.world.post(ann)
        await served.settle()
        author = (await socket.post())["author"]
        assert (author["displayName"], author["postCount"]) == (name, count)
        assert len(author["posts"]["edges"]) == count
        answer = await socket.run('{ user(handle: "ann") { displayName } }')
        assert answer["data"]["user"]["displayName"] == name


@pytest.mark.parametrize("how", ["sign out", "password", "expiry", "suspension", "deletion"])
async def test_the_end_of_a_token_ends_its_subscriptions_and_only_those(served, how):
    services = served.services
    reader = (await sign_up(services, "reader", "a long password", None)).account_id
    bob = await served.world.account("bob")
    token = await served.token(reader, 2 if how == "expiry" else None)
    spared = reader if how in ("sign out", "expiry") else bob
    socket, other = await served.socket(token), await served.socket(await served.token(spared))
    await socket.listen()
    await other.listen()

    match how:
        case "sign out":
            await sign_out(services, await authenticate(services, f"Bearer {token}"), False)
        case "password":
            await change_password(services, reader, "a long password", "another password")
        case "suspension":
            await set_suspended(services, reader, True)
        case "deletion":
            await delete_account(services, reader)

    assert await socket.error_code() == "UNAUTHENTICATED"
    assert await socket.close_code() == 4403
    await served.world.post(spared, "still here")
    await served.settle()
    assert (await other.post())["text"] == "still here"


async def test_signing_out_on_the_socket_gets_its_answer_before_the_close(served):
    socket = await served.socket(await served.token(await served.world.account("reader")))
    assert "errors" not in await socket.run("mutation { signOut { __typename } }")
    assert await socket.close_code() == 4403


async def test_a_failed_operation_leaves_the_socket_open(served):
    visitor = await served.socket()
    await visitor.start(events_query())
    assert await visitor.error_code() == "UNAUTHENTICATED"

    socket = await served.socket(await served.token(await served.world.account("reader")))
    for query, variables, code in [
        (events_query(), {"since": "nonsense"}, "INVALID_CURSOR"),
        (events_query(), {"since": "\ud800"}, "BAD_USER_INPUT"),
        (events_query("nothing"), {}, "BAD_USER_INPUT"),
        ("subscription {", {}, "BAD_USER_INPUT"),
        (7, {}, "BAD_USER_INPUT"),
    ]:
        await socket.start(query, **variables)
        assert await socket.error_code() == code
    await socket.send("ping")
    assert await socket.receive() == {"type": "pong"}


async def test_a_breach_of_the_protocol_closes_the_socket_with_its_code(make_scene):
    served = await make_scene(served=True, max_body_bytes=10_000)
    token = await served.token(await served.world.account("reader"))
    for frames, code in [
        (["{"], 4400),
        (["null"], 4400),
        (["[" * 9000], 4400),
        ([b"{}"], 4400),
        ([{"type": "猫" * 200}], 4400),
        ([{"type": "\ud800"}], 4400),
        ([{"type": "subscribe", "id": "1"}], 4400),
        ([SUBSCRIBE | {"id": 1}], 4400),
        ([SUBSCRIBE | {"id": "x" * 129}], 4400),
        ([SUBSCRIBE, SUBSCRIBE], 4409),
        ([{"type": "connection_init"}], 4429),
        ([" " * 10_001], 1009),
    ]:
        socket = await served.socket(token)
        for frame in frames:
            await socket.connection.send(json.dumps(frame) if isinstance(frame, dict) else frame)
        assert (await socket.read_to_end())[1] == code, frames


async def test_a_socket_has_to_open_properly(make_scene):
    served = await make_scene(served=True, socket_init_seconds=1)
    silent = await served.socket(init=False)
    await silent.send("ping")
    assert await silent.read_to_end() == ([{"type": "pong"}], 4408)

    for message, code in [
        (SUBSCRIBE, 4401),
        ({"type": "connection_init", "payload": {"Authorization": "Bearer wrong"}}, 4403),
        ({"type": "connection_init", "payload": {"authorization": 7}}, 4403),
        ({"type": "connection_init", "payload": "text"}, 4400),
    ]:
        socket = await served.socket(init=False)
        await socket.connection.send(json.dumps(message))
        assert await socket.close_code() == code

    assert await (await served.socket(init=False, subprotocols=None)).close_code() == 4406
    with pytest.raises(InvalidStatus, match="403"):
        await served.socket(origin="https://elsewhere.example")


async def test_the_token_may_come_in_the_handshake(served):
    token = await served.token(await served.world.account("reader"))
    socket = await served.socket(additional_headers={"Authorization": f"Bearer {token}"})
    assert len(await socket.listen()) == 1


async def test_operations_per_socket_and_sockets_per_account_are_limited(make_scene):
    served = await make_scene(served=True, max_socket_operations=2, max_account_sockets=2)
    reader, bob = await served.world.accounts("reader bob")
    first, second = [await served.socket(await served.token(reader)) for _ in range(2)]
    await first.listen(id="a")
    await first.listen(id="b")
    await first.start(events_query(), "c")
    assert await first.error_code() == "RATE_LIMITED"
    await first.send("complete", id="a")
    await first.listen(id="a")

    third = await served.socket(init=False)
    await third.init(await served.token(reader))
    assert await third.close_code() == 4420
    await served.socket(await served.token(bob))
    await second.abort()
    await eventually(lambda: len(served.process.connections) == 2)
    await served.socket(await served.token(reader))


async def test_operations_on_a_socket_count_against_the_rate_limit(make_scene):
    served = await make_scene(served=True, rate_limits="request.account=2/1h")
    socket = await served.socket(await served.token(await served.world.account("reader")))
    await socket.run("{ __typename }")
    await socket.start("{ __typename }")
    assert await socket.error_code() == "RATE_LIMITED"


@pytest.mark.parametrize("compiled", [True, False])
async def test_only_events_that_load_a_nested_list_count_as_requests(make_scene, compiled):
    served = await make_scene(
        served=True, rate_limits="request.account=5/1h", compiled_execution=compiled
    )
    reader, ann = await served.reader_and("ann")
    token = await served.token(reader)
    plain, nested = await served.socket(token), await served.socket(token)
    await plain.listen("likeCount")
    await nested.listen("replies { edges { cursor } }")

    for _ in range(3):
        await served.world.post(ann)
        await served.settle()
        assert (await plain.post())["likeCount"] == 0
    assert (await nested.post())["replies"] == {"edges": []}
    assert await nested.error_code() == "RATE_LIMITED"


async def test_a_long_replay_is_charged_to_the_next_operation(make_scene):
    served = await make_scene(served=True, rate_limits="request.account=10/1h")
    reader, ann = await served.reader_and("ann")
    since = encode_live_cursor((await served.world.page(reader)).position)
    for _ in range(100):
        await served.world.post(ann)
    await served.settle()
    socket = await served.socket(await served.token(reader))

    assert len(await socket.listen(since=since)) == 101
    await socket.start(events_query(), "again", since=since)
    assert await socket.error_code() == "RATE_LIMITED"


async def test_a_new_post_is_rendered_once_for_all_sockets(served):
    reader, ann = await served.reader_and("ann")
    sockets = [await served.socket(await served.token(reader)) for _ in range(4)]
    for socket in sockets:
        await socket.listen("text")
    with patch.object(Template, "_sketch", autospec=True, side_effect=Template._sketch) as sketch:
        await served.world.post(ann)
        await served.settle()
        assert [(await socket.post())["text"] for socket in sockets] == ["hello"] * 4
    assert sketch.call_count == 1


async def test_closed_sockets_leave_nothing_behind(served):
    reader, _ = await served.reader_and("ann")
    token = await served.token(reader)

    def server_tasks():
        modules = [task.get_coro().cr_code.co_filename for task in asyncio.all_tasks()]
        return [name for name in modules if "/server/" in name or "/protocols/" in name]

    sockets = [await served.socket(token) for _ in range(9)]
    for socket in sockets[:6]:
        await socket.listen()
    assert served.hub.routes
    assert len(server_tasks()) == 15
    assert served.services.database.reader.lent == 0
    assert len(await served.services.queue.redis.client_list("pubsub")) == 1

    for socket in sockets[:3]:
        await socket.connection.close()
    for socket in sockets[3:]:
        await socket.start(events_query(), "in mid-replay")
        await socket.abort()
    await eventually(lambda: not server_tasks() and not served.server.server_state.connections)
    assert not any([served.hub.routes, served.hub.sessions, served.process.connections])


@pytest.mark.parametrize("ending", ["close", "abort", "reset", "sign out"])
async def test_a_closed_socket_is_freed_without_a_garbage_collection(served, ending):
    reader, ann = await served.reader_and("ann")
    token = await served.token(reader)
    gc.disable()
    served.stack.callback(gc.enable)
    socket = await served.socket(token)
    await socket.listen()
    (connection,) = served.server.server_state.connections
    (stream,) = served.hub.routes.of_viewers()[0].streams
    remains = [weakref.ref(each) for each in (connection, connection.conn, stream)]
    del connection, stream

    if ending == "reset":
        await mute(served.services, reader, ann)
        await socket.event()
    elif ending == "sign out":
        caller = await authenticate(served.services, f"Bearer {token}")
        await sign_out(served.services, caller, False)
        await socket.read_to_end()
    await (socket.abort() if ending == "abort" else socket.connection.close())
    await eventually(lambda: not any(each() for each in remains))
