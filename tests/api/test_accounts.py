"""Signing up, in and out, and profiles."""

import asyncio
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.people import refusal

SIGN_UP = """mutation ($input: SignUpInput!) {
  signUp(input: $input) { token expiresAt user { id handle displayName isViewer createdAt } } }"""
SIGN_IN = "mutation ($input: SignInInput!) { signIn(input: $input) { token user { id } } }"
CHANGE = "mutation ($input: ChangePasswordInput!) { changePassword(input: $input) { token } }"
WHO = "{ viewer { user { handle } } }"
PASSWORD = "correct horse 電池"


async def sign_up(api, handle="Ann", password=PASSWORD, **more):
    return await api.visitor.get(SIGN_UP, input={"handle": handle, "password": password, **more})


async def sign_in(api, handle="ann", password=PASSWORD):
    session = await api.visitor.get(SIGN_IN, input={"handle": handle, "password": password})
    return api.client(session["token"])


async def test_signing_up_gives_a_working_token(api):
    session = await sign_up(api, displayName="安 あん")

    assert session["user"]["displayName"] == "安 あん"
    assert session["user"]["isViewer"]
    assert await api.client(session["token"]).get(WHO) == {"user": {"handle": "Ann"}}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", session["user"]["createdAt"])
    lifetime = datetime.fromisoformat(session["expiresAt"]) - datetime.now(UTC)
    assert timedelta(days=29) < lifetime <= timedelta(days=30)


async def test_a_handle_is_taken_in_every_letter_case_even_in_a_race(api):
    results = await asyncio.gather(
        *(sign_up(api, handle) for handle in ["ann", "ANN", "Ann", "aNN"]), return_exceptions=True
    )

    assert sorted(getattr(result, "code", "ok") for result in results) == [*["CONFLICT"] * 3, "ok"]


@pytest.mark.parametrize("handle", ["ann", "ANN", "@Ann"])
async def test_user_ignores_letter_case_and_the_at_sign(api, handle):
    await sign_up(api)

    found = await api.visitor.get("query ($h: String!) { user(handle: $h) { handle } }", h=handle)

    assert found == {"handle": "Ann"}


async def test_signing_in_does_not_tell_a_wrong_password_from_a_wrong_handle(api):
    await sign_up(api)
    await api.person("passwordless")

    refusals = [
        await refusal(sign_in(api, password="wrong password")),
        await refusal(sign_in(api, handle="nobody")),
        await refusal(sign_in(api, handle="passwordless", password="")),
        await refusal(sign_in(api, handle="not a handle")),
    ]

    assert {(r.code, r.message) for r in refusals} == {("UNAUTHENTICATED", refusals[0].message)}


async def test_signing_out_revokes_one_token_or_all(api):
    await sign_up(api)
    laptop, phone, tablet = [await sign_in(api) for _ in range(3)]
    for device in laptop, phone, tablet:
        await device.get(WHO)

    assert await laptop.get("mutation { signOut { revokedCount } }") == {"revokedCount": 1}
    assert (await refusal(laptop.get(WHO))).code == "UNAUTHENTICATED"
    assert await tablet.get(WHO)

    everywhere = await phone.get("mutation { signOut(everywhere: true) { revokedCount } }")
    assert everywhere == {"revokedCount": 3}
    assert (await refusal(tablet.get(WHO))).code == "UNAUTHENTICATED"


async def test_changing_the_password_replaces_every_token(api):
    old = api.client((await sign_up(api))["token"])
    wrong = {"currentPassword": "not the password", "newPassword": "something new"}
    assert (await refusal(old.get(CHANGE, input=wrong))).field == "currentPassword"

    session = await old.get(CHANGE, input=wrong | {"currentPassword": PASSWORD})

    assert (await refusal(old.get(WHO))).code == "UNAUTHENTICATED"
    assert await api.client(session["token"]).get(WHO)
    assert (await refusal(sign_in(api))).code == "UNAUTHENTICATED"
    assert await (await sign_in(api, password="something new")).get(WHO)


async def test_a_visitor_has_no_viewer_but_a_wrong_token_is_an_error(api):
    assert await api.visitor.get(WHO) is None
    assert (await refusal(api.client("made-up").get(WHO))).code == "UNAUTHENTICATED"


@pytest.mark.parametrize(
    "document",
    [
        "{ homeTimeline { liveCursor } }",
        'mutation { createPost(input: {text: "hi"}) { __typename } }',
        'mutation { updateProfile(input: {bio: "hi"}) { __typename } }',
        'mutation { follow(userId: "u1") { __typename } }',
        'mutation { like(postId: "p0000000000000000002") { __typename } }',
        'mutation { deletePost(postId: "p0000000000000000002") { __typename } }',
        "mutation { signOut { __typename } }",
        "mutation { deleteAccount { __typename } }",
    ],
)
async def test_a_visitor_has_to_sign_in(api, document):
    assert (await refusal(api.visitor.get(document))).code == "UNAUTHENTICATED"


async def test_a_profile_field_left_out_stays_and_null_resets_it(api):
    ann = await api.person("ann")
    blank = await ann.update_profile()
    filled = {
        "displayName": "안나",
        "bio": "猫が好き\n<b>",
        "avatarUrl": "https://example.com/ann.png",
        "isProtected": True,
    }

    assert await ann.update_profile(**filled) == filled
    assert await ann.update_profile(bio="new") == filled | {"bio": "new"}
    assert await api.visitor.read_user(ann, "bio") == {"bio": "new"}
    assert await ann.update_profile(**dict.fromkeys(filled)) == blank
    assert blank == {"displayName": "ann", "bio": "", "avatarUrl": None, "isProtected": False}


async def test_each_mutation_in_a_document_sees_the_ones_before_it(api):
    ann, bob = await api.people("ann", "bob")
    post = await bob.post("hello")

    data = await ann.run(
        """mutation ($bob: ID!, $post: ID!) {
          a: follow(userId: $bob) { ...Both }
          b: like(postId: $post) { post { likeCount viewerHasLiked } }
          c: unfollow(userId: $bob) { ...Both }
          d: unlike(postId: $post) { post { likeCount viewerHasLiked } }
        }
        fragment Both on RelationshipPayload {
          user { viewerFollowState followers { edges { node { handle } } } }
          viewer { user { followingCount } }
        }""",
        bob=bob.id,
        post=post,
    )

    assert [data[step]["user"]["viewerFollowState"] for step in "ac"] == ["FOLLOWING", "NONE"]
    assert [len(data[step]["user"]["followers"]["edges"]) for step in "ac"] == [1, 0]
    assert [data[step]["viewer"]["user"]["followingCount"] for step in "ac"] == [1, 0]
    assert data["b"]["post"] == {"likeCount": 1, "viewerHasLiked": True}
    assert data["d"]["post"] == {"likeCount": 0, "viewerHasLiked": False}


async def test_every_spelling_of_a_handle_shares_one_allowance_of_guesses(start_api):
    api = await start_api(rate_limits="sign_in.account=2/1h")
    await sign_up(api)

    guesses = [await refusal(sign_in(api, handle, "a guess")) for handle in ["ann", "ANN", "@Ann"]]

    assert [guess.code for guess in guesses] == [*["UNAUTHENTICATED"] * 2, "RATE_LIMITED"]
