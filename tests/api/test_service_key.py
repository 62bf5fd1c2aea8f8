"""An application that has its own users drives Fanline with the service key."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.people import refusal
from tests.support.world import SERVICE_KEY

UPSERT = """mutation ($input: UpsertUserInput!) {
  upsertUser(input: $input) { user { id handle displayName bio metadata } } }"""
LOOK_UP = "query ($id: String!) { userByExternalId(externalId: $id) { id } }"
SESSION = """mutation ($id: ID!, $ttl: Int) {
  createSession(userId: $id, ttlSeconds: $ttl) { token expiresAt user { id } } }"""
SIGN_UP = (
    'mutation { signUp(input: {handle: "%s", password: "long enough"}) { token user { id } } }'
)
WHO = "{ viewer { user { id } } }"
SERVICE_ONLY = [
    '{ userByExternalId(externalId: "1") { id } }',
    'mutation { upsertUser(input: {externalId: "1", handle: "a"}) { __typename } }',
    'mutation { createSession(userId: "u1") { token } }',
    'mutation { setSuspended(userId: "u1", suspended: true) { __typename } }',
]


async def upsert(api, **fields):
    return (await api.service.get(UPSERT, input={"externalId": "user/7", **fields}))["user"]


async def test_upserting_makes_one_account_and_then_changes_only_what_is_given(api):
    made = await asyncio.gather(
        *(upsert(api, handle="ann", bio="hi", metadata={"badge": "金"}) for _ in range(4))
    )
    assert made == [made[0]] * 4
    assert await api.service.get(LOOK_UP, id="user/7") == {"id": made[0]["id"]}
    assert await api.service.get(LOOK_UP, id="USER/7") is None

    changed = await upsert(api, handle="ann", displayName="あん", metadata=None)

    assert changed == made[0] | {"displayName": "あん", "metadata": None}


async def test_a_new_handle_shows_at_once_and_frees_the_old_one(api):
    query = '{ old: user(handle: "ann") { id } new: user(handle: "anna") { id } }'
    ann = {"id": (await upsert(api, handle="ann"))["id"]}
    assert await api.visitor.run(query) == {"old": ann, "new": None}
    assert (await refusal(upsert(api, externalId="other", handle="ANN"))).code == "CONFLICT"

    await upsert(api, handle="anna")
    assert await api.visitor.run(query) == {"old": None, "new": ann}

    other = {"id": (await upsert(api, externalId="other", handle="ann"))["id"]}
    assert await api.visitor.run(query) == {"old": other, "new": ann}


async def test_a_session_acts_as_its_user_until_it_expires(api):
    ann = await api.person("ann")

    session = await api.service.get(SESSION, id=ann.id, ttl=3600)
    left = datetime.fromisoformat(session["expiresAt"]) - datetime.now(UTC)
    assert timedelta(minutes=55) < left <= timedelta(hours=1)
    assert await api.client(session["token"]).get(WHO) == {"user": {"id": ann.id}}

    brief = (await api.service.get(SESSION, id=ann.id, ttl=1))["token"]
    async with asyncio.timeout(10):
        while "errors" not in (body := await api.send(WHO, {}, brief)):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    assert body["errors"][0]["extensions"]["code"] == "UNAUTHENTICATED"
    for ttl in 0, -1:
        assert (await refusal(api.service.get(SESSION, id=ann.id, ttl=ttl))).field == "ttlSeconds"
    assert (await refusal(api.service.get(SESSION, id="u999999"))).code == "NOT_FOUND"


async def test_the_service_has_no_viewer(api):
    assert await api.service.get(WHO) is None
    assert (await refusal(api.service.get("{ homeTimeline { liveCursor } }"))).code == "FORBIDDEN"
    refused = await refusal(api.service.get("mutation { deleteAccount { deletedId } }"))
    assert (refused.code, refused.field) == ("BAD_USER_INPUT", "userId")


async def test_only_the_service_deletes_what_is_not_its_own(api):
    ann, bob = await api.people("ann", "bob")
    await ann.protect()
    post = await ann.post("hidden from the service too")
    assert (await refusal(bob.on_user("deleteAccount", ann))).code == "FORBIDDEN"

    assert await api.service.delete(post) == post
    assert await ann.read_post(post) is None
    assert await api.service.on_user("deleteAccount", ann, "deletedId") == {"deletedId": ann.id}
    assert await bob.read_user(ann) is None
    assert await bob.on_user("deleteAccount", bob, "deletedId") == {"deletedId": bob.id}


async def test_suspension_stops_tokens_and_sign_ins_until_it_is_undone(api):
    session = await api.visitor.get(SIGN_UP % "ann")
    ann, ann_id = api.client(session["token"]), session["user"]["id"]
    sign_in = 'mutation { signIn(input: {handle: "ann", password: "long enough"}) { token } }'
    assert await ann.get(WHO)

    assert await api.service.suspend(ann_id) == {"user": {"id": ann_id}}

    assert (await refusal(ann.get(WHO))).code == "UNAUTHENTICATED"
    assert (await refusal(api.visitor.get(sign_in))).code == "FORBIDDEN"
    assert (await refusal(api.service.get(SESSION, id=ann_id))).code == "FORBIDDEN"

    await api.service.suspend(ann_id, False)

    assert await ann.get(WHO)
    assert await api.client((await api.visitor.get(sign_in))["token"]).get(WHO)


async def test_the_service_can_still_find_and_update_a_suspended_account(api):
    ann = await upsert(api, handle="ann")
    await api.service.suspend(ann["id"])

    assert await api.service.get(LOOK_UP, id="user/7") == {"id": ann["id"]}
    assert await upsert(api, handle="ann", bio="new") == ann | {"bio": "new"}
    assert await api.visitor.get('{ user(handle: "ann") { id } }') is None


@pytest.mark.parametrize("keys", [[SERVICE_KEY], []], ids=["with a key", "with none set"])
async def test_the_service_fields_are_forbidden_to_everyone_else(start_api, keys):
    api = await start_api(service_key=keys)
    ann = api.client((await api.visitor.get(SIGN_UP % "ann"))["token"])

    for document in SERVICE_ONLY:
        for client in ann, api.visitor:
            assert (await refusal(client.run(document))).code == "FORBIDDEN"
    for guess in SERVICE_KEY[:-1], SERVICE_KEY + "x", *([] if keys else [SERVICE_KEY]):
        assert (await refusal(api.client(guess).run(SERVICE_ONLY[0]))).code == "UNAUTHENTICATED"


async def test_both_keys_work_while_one_replaces_the_other(start_api):
    new_key = "the-next-service-key"
    api = await start_api(service_key=[new_key, SERVICE_KEY])
    ann = await upsert(api, handle="ann")

    assert await api.client(new_key).get(LOOK_UP, id="user/7") == {"id": ann["id"]}

    rotated = await start_api(service_key=[new_key])
    assert await rotated.client(new_key).get(LOOK_UP, id="user/7") == {"id": ann["id"]}
    assert (await refusal(rotated.service.get(LOOK_UP, id="user/7"))).code == "UNAUTHENTICATED"


async def test_upserting_claims_an_imported_account_but_never_one_with_a_password(api):
    imported = await api.world.account("ann")
    await api.visitor.get(SIGN_UP % "bob")

    assert (await refusal(upsert(api, handle="bob"))).code == "CONFLICT"
    assert (await upsert(api, handle="Ann"))["id"] == f"u{imported}"


async def test_closing_sign_up_leaves_the_service_its_way_in(start_api):
    api = await start_api(sign_up=False)

    assert (await refusal(api.visitor.get(SIGN_UP % "ann"))).code == "FORBIDDEN"
    assert await (await api.person("ann")).post("hello")
