"""Writing, reading and deleting posts; threads; likes and their counts."""

import asyncio
from datetime import UTC, datetime, timedelta

from tests.support.people import nodes, refusal

COUNTS = "likeCount replyCount repostCount"


async def test_a_post_comes_back_as_it_was_sent(api):
    ann = await api.person("ann")
    sent = {
        "text": "  ｶﾞ か\u3099 <b>&amp;</b>\n'; -- 👩‍👩‍👧 ",
        "media": [
            {"url": "https://example.com/猫.png", "altText": "猫", "width": 4, "height": None}
        ],
        "metadata": {"poll": ["はい", 1.5, None, True], "big": 2**60 + 1},
    }

    post = await api.visitor.read_post(
        await ann.post(**sent), "text media { url altText width height } metadata createdAt"
    )

    age = datetime.now(UTC) - datetime.fromisoformat(post.pop("createdAt"))
    assert timedelta(0) <= age < timedelta(minutes=5)
    assert post == sent


async def test_length_is_counted_as_people_count_it_and_media_needs_no_text(api):
    ann = await api.person("ann")

    for text in "猫" * 280, "👩‍👩‍👧" * 280, "\u1112\u1161\u11ab" * 280:
        assert await ann.read_post(await ann.post(text), "text") == {"text": text}
    assert await ann.post("", media=[{"url": "http://example.com/a"}] * 4)


async def test_entities_slice_the_text_in_utf16_and_name_the_mentioned(api):
    ann, bob = await api.people("ann", "Bob")
    text = "😀 @bob @nobody ＃ぼっち・ざ・ろっく https://example.com/#no"

    post = await ann.read_post(
        await ann.post(text), "entities { kind start end value user { id } }"
    )

    units = text.encode("utf-16-le")
    assert [
        (e["kind"], units[2 * e["start"] : 2 * e["end"]].decode("utf-16-le"), e["value"], e["user"])
        for e in post["entities"]
    ] == [
        ("MENTION", "@bob", "bob", {"id": bob.id}),
        ("MENTION", "@nobody", "nobody", None),
        ("HASHTAG", "＃ぼっち・ざ・ろっく", "ぼっち・ざ・ろっく", None),
        ("LINK", "https://example.com/#no", "https://example.com/#no", None),
    ]


async def test_post_ids_have_one_width_and_sort_by_time(api):
    ann = await api.person("ann")

    ids = [await ann.post(str(number)) for number in range(5)]

    assert sorted(ids) == ids
    assert len(set(map(len, ids))) == 1


async def test_an_idempotency_key_makes_one_post_however_often_it_is_sent(api):
    ann, bob = await api.people("ann", "bob")

    (post,) = set(await asyncio.gather(*(ann.post("hi", idempotencyKey="k") for _ in range(5))))

    assert await ann.read_user(ann, "postCount") == {"postCount": 1}
    assert await bob.post("hi", idempotencyKey="k") != post
    assert await ann.read_post(post, "idempotencyKey") == {"idempotencyKey": "k"}
    for other in bob, api.visitor:
        assert await other.read_post(post, "idempotencyKey") == {"idempotencyKey": None}
    assert (await refusal(ann.post("other", idempotencyKey="k"))).code == "CONFLICT"
    assert (await refusal(ann.post("hi", metadata=1, idempotencyKey="k"))).code == "CONFLICT"
    await ann.delete(post)
    assert (await refusal(ann.post("hi", idempotencyKey="k"))).code == "CONFLICT"


async def test_only_its_author_deletes_a_post(api):
    ann, bob = await api.people("ann", "bob")
    post = await ann.post("mine")

    assert (await refusal(bob.delete(post))).code == "FORBIDDEN"
    assert await bob.read_post(post)

    assert await ann.delete(post) == post
    assert await ann.read_post(post) is None
    assert await ann.read_user(ann, "postCount") == {"postCount": 0}


async def test_a_thread_reads_up_and_down_and_survives_a_gap(api):
    ann, bob = await api.people("ann", "bob")
    root = await ann.post("root")
    middle = await bob.reply(root, "middle")
    sibling = await ann.reply(root, "sibling")
    leaf = await ann.reply(middle, "leaf")
    fields = "replyToId replyTo { id } ancestors { id } replies { edges { node { id } } }"

    assert nodes((await bob.read_post(root, fields))["replies"]) == [middle, sibling]
    assert (await bob.read_post(leaf, fields))["ancestors"] == [{"id": root}, {"id": middle}]

    await bob.delete(middle)

    assert nodes((await bob.read_post(root, fields))["replies"]) == [sibling]
    assert await bob.read_post(leaf, fields) == {
        "replyToId": middle,
        "replyTo": None,
        "ancestors": [{"id": root}],
        "replies": {"edges": []},
    }


async def test_ancestors_are_the_nearest_forty(api):
    ann = await api.person("ann")
    chain = [await ann.post("0")]
    for number in range(42):
        chain.append(await ann.reply(chain[-1], str(number)))

    post = await ann.read_post(chain[-1], "ancestors { id }")

    assert [ancestor["id"] for ancestor in post["ancestors"]] == chain[-41:-1]


async def test_a_profile_can_leave_replies_out(api):
    ann, bob = await api.people("ann", "bob")
    original = await bob.post("original")
    quote, reply = await ann.quote(original, "look"), await ann.reply(original, "yes")
    repost = await ann.repost(original)

    user = await bob.read_user(
        ann,
        """all: posts { edges { node { id } } }
           some: posts(includeReplies: false) { edges { node { id quoteOf { text } } } }""",
    )

    assert nodes(user["all"]) == [repost, reply, quote]
    assert nodes(user["some"]) == [repost, quote]
    assert nodes(user["some"], "quoteOf") == [None, {"text": "original"}]


async def test_a_repost_stands_for_its_original(api):
    ann, bob, cat = await api.people("ann", "bob", "cat")
    original = await ann.post("original")
    repost = await bob.repost(original)

    for mutation in "unlike", "like", "undoRepost", "repost":
        assert await cat.on_post(mutation, repost, "post { id }") == {"post": {"id": original}}
    reply = await cat.reply(repost, "reply")

    assert await cat.read_post(reply, "replyToId") == {"replyToId": original}
    fields = f"text {COUNTS} viewerHasLiked viewerHasReposted"
    post = await cat.read_post(repost, f"{fields} repostOf {{ {fields} }}")
    assert list(post.pop("repostOf").values()) == ["original", 1, 1, 2, True, True]
    assert list(post.values()) == ["", 0, 0, 0, False, False]


async def test_counts_are_right_after_concurrent_and_repeated_calls(api):
    ann, *fans = await api.people("ann", "bob", "cat", "dan")
    post = await ann.post("popular")

    replies = await asyncio.gather(*(fan.reply(post, "wow") for fan in fans))
    await asyncio.gather(*(act(post) for fan in fans * 3 for act in (fan.like, fan.repost)))
    assert list((await ann.read_post(post, COUNTS)).values()) == [3, 3, 3]

    bob = fans[0]
    undone = await asyncio.gather(*(bob.undo_repost(post) for _ in range(3)))
    await asyncio.gather(*(bob.unlike(post) for _ in range(3)))
    await asyncio.gather(*(bob.delete(replies[0]) for _ in range(3)), return_exceptions=True)

    assert undone.count(None) == 2
    assert list((await ann.read_post(post, COUNTS)).values()) == [2, 2, 2]
    assert await bob.read_user(bob, "postCount") == {"postCount": 0}


async def test_deleting_a_repost_undoes_it(api):
    ann, bob = await api.people("ann", "bob")
    post = await ann.post("original")
    first = await bob.repost(post)
    assert await bob.repost(post) == first

    await bob.delete(first)

    counts = await bob.read_post(post, "repostCount viewerHasReposted")
    assert counts == {"repostCount": 0, "viewerHasReposted": False}
    assert await bob.repost(post) != first
