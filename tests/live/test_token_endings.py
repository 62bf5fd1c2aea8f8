"""Whatever ends a token closes its sockets and event streams, whichever kind of token it is."""

import time

import jwt
import pytest

from fanline.usecases.erasure import delete_account
from fanline.usecases.external import set_suspended, upsert_user
from fanline.usecases.sessions import revoke_sessions
from tests.live.test_event_streams import error_code, event_stream, next_data, next_event
from tests.support.world import SERVICE_KEY

SECRET = "a secret for tests, of 32 bytes or more"
FORBIDDEN = 4403
ENDINGS = {
    "suspension": lambda services, account: set_suspended(services, account, True),
    "deletion": delete_account,
    "revocation": revoke_sessions,
}


def mint(seconds=600):
    return jwt.encode({"sub": "ann", "iat": int(time.time()), "exp": time.time() + seconds}, SECRET)


@pytest.fixture
async def served(make_scene):
    served = await make_scene(served=True, jwt_secret=SECRET, max_account_sockets=4)
    served.ann = await upsert_user(served.services, "ann", None, {})
    return served


async def acting(served, external_id="ann", token=SERVICE_KEY):
    socket = await served.socket(init=False)
    payload = {"Authorization": f"Bearer {token}", "Fanline-As-User": external_id}
    await socket.send("connection_init", payload=payload)
    return socket


async def assert_ended(socket):
    assert await socket.error_code() == "UNAUTHENTICATED"
    assert await socket.close_code() == FORBIDDEN


@pytest.mark.parametrize("ending", ENDINGS)
async def test_an_ending_closes_them_all(served, ending):
    token = mint()
    listening = [await served.socket(token), await served.socket(await served.token(served.ann))]
    idle = await served.socket(token)
    backend = await served.socket(SERVICE_KEY, additional_headers={"Fanline-As-User": "ann"})
    for socket in *listening, backend:
        await socket.listen()
    async with event_stream(served, token) as response:
        assert (await next_event(response))["__typename"] == "CaughtUp"
        # An edit of the account makes each token be checked again, and must close nothing.
        await upsert_user(served.services, "ann", "renamed", {})
        await served.settle()
        assert "errors" not in await idle.run("{ __typename }")

        await ENDINGS[ending](served.services, served.ann)

        assert await error_code(response) == "UNAUTHENTICATED"
        assert await next_data(response) is None
    for socket in listening:
        await assert_ended(socket)
    assert await idle.close_code() == FORBIDDEN
    if ending == "revocation":
        await served.world.post(served.ann, "still heard")
        await served.settle()
        assert (await backend.post())["text"] == "still heard"
    else:
        await assert_ended(backend)


async def test_a_jwts_expiry_closes_them(served):
    token = mint(seconds=3)
    socket = await served.socket(token)
    async with event_stream(served, token) as response:
        assert (await next_event(response))["__typename"] == "CaughtUp"

        assert await error_code(response) == "UNAUTHENTICATED"
        assert await socket.close_code() == FORBIDDEN


async def test_the_backend_names_its_user_in_the_payload_and_has_no_quota(served):
    for _ in range(5):
        socket = await acting(served)
        assert await socket.receive() == {"type": "connection_ack"}

    answer = await socket.run("{ viewer { user { id } } }")
    assert answer["data"]["viewer"]["user"]["id"] == f"u{served.ann}"
    for refused in (
        {"token": mint()},
        {"external_id": "bob"},
        {"external_id": ""},
        {"external_id": 7},
    ):
        assert await (await acting(served, **refused)).close_code() == FORBIDDEN


async def test_a_live_post_has_its_authors_external_id_for_the_backend_alone(served):
    backend = await served.socket(SERVICE_KEY, additional_headers={"Fanline-As-User": "ann"})
    browser = await served.socket(mint())
    for socket in backend, browser:
        await socket.listen("author { externalId }")

    await served.world.post(served.ann)
    await served.settle()

    assert (await backend.post())["author"] == {"externalId": "ann"}
    assert (await browser.post())["author"] == {"externalId": None}
