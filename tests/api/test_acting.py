"""The backend acts for its users, and names them by its own ids."""

import re

import pytest

from tests.support.people import Person, refusal
from tests.support.world import SERVICE_KEY

UPSERT = """mutation ($input: UpsertUserInput!) {
  upsertUser(input: $input) { user { id handle isProtected } } }"""
SESSION = """mutation ($id: ID, $externalId: String) {
  createSession(userId: $id, externalId: $externalId) { token user { id } } }"""
WHO = "{ viewer { user { id } } }"


async def upsert(api, external_id, **fields):
    return (await api.service.get(UPSERT, input={"externalId": external_id, **fields}))["user"]


async def who(client):
    return (await client.get(WHO))["user"]["id"]


@pytest.mark.parametrize("external_id", ["auth0|7", "田中 さん", "100%+a/b", " a\r\nb: c", "{}"])
async def test_the_header_makes_a_request_that_users(api, external_id):
    bob = await api.person("bob")
    ann = await upsert(api, external_id, handle="ann")
    backend = api.acting_as(external_id)

    await backend.follow(bob)
    posts = [await backend.post("hello"), await bob.post("hi")]
    await api.settle()

    assert await backend.home() == posts[::-1]
    assert await bob.read_post(posts[0], "author { id }") == {"author": {"id": ann["id"]}}


async def test_acting_has_the_users_rights_and_not_the_services(api):
    ann, bob = await api.people("ann", "bob")
    post, backend = await bob.post("bob's"), api.acting_as("ann")

    for attempt in (
        backend.delete(post),
        backend.suspend(bob),
        backend.on_user("deleteAccount", bob),
    ):
        assert (await refusal(attempt)).code == "FORBIDDEN"
    assert (
        await refusal(backend.get("mutation { signOut { revokedCount } }"))
    ).field == "everywhere"
    assert await backend.delete_account() == ann.id


async def test_acting_has_no_rate_limit_and_uses_up_none_of_the_users(start_api):
    api = await start_api(rate_limits="post.account=1/1d,request.account=2/1d")
    ann = await api.person("ann")

    for _ in range(4):
        await api.acting_as("ann").post("again")

    assert await ann.post("her own")
    assert (await refusal(ann.post("one too many"))).code == "RATE_LIMITED"


async def test_only_the_service_key_may_send_the_header(api):
    ann, _ = await api.people("ann", "bob")

    for token in ann.token, None:
        for name in "ann", "bob", "nobody":
            assert (await refusal(who(Person(api, token, as_user=name)))).code == "FORBIDDEN"
    assert (await refusal(who(Person(api, "wrong", as_user="ann")))).code == "UNAUTHENTICATED"


@pytest.mark.parametrize("sent", [b"", b"%ff", b"%00", "あ".encode(), b"a" * 256])
async def test_a_malformed_header_never_falls_back_to_the_bare_key(api, sent):
    headers = {"Authorization": f"Bearer {SERVICE_KEY}", "Fanline-As-User": sent}

    body = (await api.http.post("/graphql", json={"query": WHO}, headers=headers)).json()

    assert "data" not in body
    assert body["errors"][0]["extensions"] == {"code": "BAD_USER_INPUT", "field": "Fanline-As-User"}


async def test_an_external_id_follows_its_account_from_before_its_birth_to_its_heir(api):
    backend = api.acting_as("7")
    unknown = await refusal(who(backend))
    assert (unknown.code, "external id" in unknown.message) == ("NOT_FOUND", True)

    first = await upsert(api, "7")
    assert await who(backend) == first["id"]

    await api.service.suspend(first["id"])
    suspended = await refusal(who(backend))
    assert (suspended.code, "suspended" in suspended.message) == ("FORBIDDEN", True)
    await api.service.suspend(first["id"], False)

    await backend.delete_account()
    assert (await refusal(who(backend))).code == "NOT_FOUND"

    heir = await upsert(api, "7")
    assert await who(backend) == await who(backend) == heir["id"] != first["id"]
    with api.sql() as statements:
        await who(backend)
    assert statements == []


async def test_a_session_takes_exactly_one_of_the_ids(api):
    ann = await api.person("ann")

    session = await api.service.get(SESSION, externalId="ann")

    assert await who(api.client(session["token"])) == ann.id
    for ids in {}, {"id": ann.id, "externalId": "ann"}:
        assert (await refusal(api.service.get(SESSION, **ids))).code == "BAD_USER_INPUT"
    assert (await refusal(api.service.get(SESSION, externalId="bob"))).code == "NOT_FOUND"


async def test_revoking_ends_one_accounts_sessions_but_not_acting(api):
    ann, bob = await api.people("ann", "bob")
    second = await api.scoped(ann)
    assert await who(ann) == await who(second)

    assert await api.service.on_user("revokeSessions", ann, "revokedCount") == {"revokedCount": 2}

    for client in ann, second:
        assert (await refusal(who(client))).code == "UNAUTHENTICATED"
    assert await who(bob) == bob.id
    assert await who(api.acting_as("ann")) == await who(await api.scoped(ann)) == ann.id
    assert (await refusal(api.service.on_user("revokeSessions", "u999999"))).code == "NOT_FOUND"


async def test_a_handle_that_is_left_out_is_made_up_and_then_kept(api):
    made, other = await upsert(api, "ann@example.com"), await upsert(api, "bob@example.com")

    assert re.fullmatch("user_[a-z0-9]{12}", made["handle"])
    assert made["handle"] != other["handle"]
    assert await upsert(api, "ann@example.com", handle=None) == made
    await upsert(api, "ann@example.com", handle="Ann")
    assert await upsert(api, "ann@example.com") == made | {"handle": "Ann"}
    assert (await refusal(upsert(api, "new", handle=""))).field == "handle"


async def test_the_backend_protects_an_account(api):
    ann, bob = await api.people("ann", "bob")
    post = await ann.post("hello")
    assert await bob.read_post(post)

    assert (await upsert(api, "ann", isProtected=True))["isProtected"]
    assert (await upsert(api, "ann", bio="unrelated"))["isProtected"]
    assert await bob.read_post(post) is None

    await upsert(api, "ann", isProtected=False)
    assert await bob.read_post(post)


async def test_only_the_service_key_reads_external_ids(api):
    ann, bob = await api.people("ann", "bob")
    post = await ann.post("hello")

    for client in api.service, api.acting_as("bob"):
        assert await client.read_post(post, "author { externalId }") == {
            "author": {"externalId": "ann"}
        }
    for client in ann, bob, api.visitor:
        assert await client.read_post(post, "author { externalId }") == {
            "author": {"externalId": None}
        }


async def test_the_backend_sees_whom_it_has_suspended(api):
    ann = await api.person("ann")
    look_up = '{ userByExternalId(externalId: "ann") { isSuspended } }'

    for suspended in True, False:
        await api.service.suspend(ann, suspended)
        assert await api.service.get(look_up) == {"isSuspended": suspended}
