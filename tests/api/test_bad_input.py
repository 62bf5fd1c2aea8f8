"""Bad input gets its own code and field, never INTERNAL, and changes nothing."""

import random
from base64 import urlsafe_b64encode

from fanline.resolvers.cursors import CursorKind, encode_cursor
from tests.support.people import Refused, refusal

IMAGE = "https://example.com/a.png"
ZALGO = "a" + "\u0301" * 50_000
BAD_TEXTS = ["a\0b", "a\ud800b", ZALGO]
BAD_URLS = [
    "javascript:alert(1)",
    " JavaScript:alert(1)",
    "data:text/html,hi",
    "//example.com/a",
    "https://",
    "http://[",
    "https://example.com/\0",
    "https://example.com/\ud800",
    "https://example.com/" + "a" * 10_000,
]
BAD_METADATA = [{"a": "x" * 50_000}, {"a": "\ud800"}, {"\ud800": 1}]
EXTREMES = [0, 1, -1, 2**31, 2**53, 2**62, 2**63 - 1, -(2**63)]


async def assert_refused(send, cases):
    for field, values in cases.items():
        for value in values:
            refused = await refusal(send(**{field: value}))
            assert refused.code == "BAD_USER_INPUT", ascii(value)[:80]
            assert refused.field.split(".")[-1] == field
            assert len(refused.message) < 300


async def test_bad_posts(api):
    ann = await api.person("ann")

    await assert_refused(
        lambda text="fine", **more: ann.post(text, **more),
        {
            "text": ["", " \n\u3000", "a" * 281, "猫" * 281, *BAD_TEXTS],
            "media": [[{"url": IMAGE}] * 5],
            "metadata": BAD_METADATA,
            "idempotencyKey": ["", *BAD_TEXTS],
            "replyToId": [ann.id, "", "1"],
            "quoteOfId": [ann.id],
        },
    )
    await assert_refused(
        lambda **given: ann.post("fine", media=[{"url": IMAGE} | given]),
        {"url": BAD_URLS, "altText": BAD_TEXTS, "width": [0, -1], "height": [2**31 - 1]},
    )
    infinite = 'mutation { createPost(input: {text: "a", metadata: [1e999]}) { __typename } }'
    assert (await refusal(ann.run(infinite))).field == "metadata"

    assert await ann.home() == []


async def test_bad_accounts(api):
    ann = await api.person("ann")
    handles = ["", "a" * 31, "ann b", "アン", "ann\n", "ａnn", "@bob", *BAD_TEXTS]
    profile = {"displayName": BAD_TEXTS, "bio": BAD_TEXTS, "avatarUrl": BAD_URLS}

    def sign_up(**given):
        query = "mutation ($input: SignUpInput!) { signUp(input: $input) { token } }"
        return api.visitor.run(query, input={"handle": "bob", "password": "long enough"} | given)

    def upsert(**given):
        query = "mutation ($input: UpsertUserInput!) { upsertUser(input: $input) { __typename } }"
        return api.service.run(query, input={"externalId": "7", "handle": "bob"} | given)

    passwords = ["", "short", "long enough\ud800", "a" * 50_000]
    await assert_refused(
        sign_up, {"handle": handles, "password": passwords, "displayName": BAD_TEXTS}
    )
    await assert_refused(ann.update_profile, profile)
    await assert_refused(
        upsert,
        {"handle": handles, "externalId": ["", *BAD_TEXTS], "metadata": BAD_METADATA, **profile},
    )

    for name in "", "@", "@@ann", "ann\n", "ａnn", "%", ZALGO, "bob":
        assert await ann.get("query ($h: String!) { user(handle: $h) { id } }", h=name) is None
    assert await api.service.get('{ userByExternalId(externalId: "7") { id } }') is None


async def test_ids_of_the_wrong_type_or_shape(api):
    ann = await api.person("ann")
    post = await ann.post("hi")
    malformed = ["", "p", "u", "1", "u-1", "u1.0", "u１", "u1\n", post[:-1]]
    malformed += ["u" + "9" * 19, "p" + "9" * 19, "u" + "9" * 5000, post.upper(), f" {post}"]

    for text in malformed:
        assert await ann.read_post(text) is None
    await assert_refused(
        lambda **given: ann.like(*given.values()), {"postId": [ann.id, *malformed]}
    )
    await assert_refused(lambda **given: ann.mute(*given.values()), {"userId": [post, *malformed]})

    for number in 1, 2, 2**31, 2**62, 2**63 - 1:
        assert await ann.read_post(f"p{number:019}") is None
        assert (await refusal(ann.like(f"p{number:019}"))).code == "NOT_FOUND"
    for number in 2**31, 2**63 - 1:
        assert await ann.read_post(f"u{number}") is None
        assert (await refusal(ann.follow(f"u{number}"))).code == "NOT_FOUND"


def connections(post):
    """For each kind of cursor, how many numbers it holds and the fields that take it."""
    own = "viewer { user { %s } }"
    return {
        CursorKind.HOME: (4, ["homeTimeline(after: $c) PAGE", "homeTimeline(before: $c) PAGE"]),
        CursorKind.PROFILE: (1, [own % "posts(after: $c) PAGE"]),
        CursorKind.REPLIES: (
            1,
            [f'node(id: "{post}") {{ ... on Post {{ replies(after: $c) PAGE }} }}'],
        ),
        CursorKind.FOLLOWERS: (1, [own % "followers(after: $c) PAGE"]),
        CursorKind.MUTED: (1, ["viewer { mutedUsers(after: $c) PAGE }"]),
    }


async def code_for(person, field, cursor):
    query = f"query ($c: String) {{ {field} }}".replace("PAGE", "{ edges { cursor } }")
    try:
        await person.run(query, c=cursor)
    except Refused as refused:
        return refused.code
    return None


async def test_damaged_and_foreign_cursors(api):
    ann = await api.person("ann")
    chance = random.Random(1)

    for kind, (count, fields) in connections(await ann.post("hi")).items():
        good = encode_cursor(kind, *[2] * count)
        damaged = [good[:-1], good + "A", good + "=", f" {good}", "", "猫", "A" * 50_000]
        damaged += [good[:at] + "~" + good[at + 1 :] for at in chance.sample(range(len(good)), 2)]
        damaged += [good.replace("AAA", "ABA", 1), urlsafe_b64encode(chance.randbytes(21)).decode()]
        damaged += [encode_cursor(kind, *[2] * (count + 1)), (await ann.page())["liveCursor"]]
        damaged += [encode_cursor(CursorKind.BLOCKED, *[2] * count)]
        assert await code_for(ann, fields[0], good) is None
        for cursor in damaged:
            assert await code_for(ann, fields[0], cursor) == "INVALID_CURSOR", ascii(cursor)[:80]


async def test_made_up_cursors_with_a_right_checksum_crash_nothing(api):
    ann = await api.person("ann")

    for kind, (count, fields) in connections(await ann.post("hi")).items():
        for field in fields:
            for number in EXTREMES:
                cursor = encode_cursor(kind, *[number] * count)
                assert await code_for(ann, field, cursor) in (None, "INVALID_CURSOR"), (
                    field,
                    number,
                )
