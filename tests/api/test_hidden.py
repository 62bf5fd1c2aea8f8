"""What is hidden cannot be reached by any path, and errors do not give it away."""

import json
from types import SimpleNamespace

import pytest

from tests.support.people import nodes, refusal

SECRET = "秘密の話"
NO_SUCH_POST = "p0000000000000000002"
EVERY_PATH = """
query ($secret: ID!, $root: ID!, $reply: ID!, $quote: ID!, $repost: ID!) {
  homeTimeline { edges { node { ...Around } } }
  secret: node(id: $secret) { ...Around }
  root: node(id: $root) { ...Around }
  reply: node(id: $reply) { ...Around }
  quote: node(id: $quote) { ...Around }
  repost: node(id: $repost) { ...Around }
  eve: user(handle: "eve") { ...Profile }
  bob: user(handle: "bob") { ...Profile }
}
fragment Profile on User { posts { edges { node { ...Around } } } }
fragment Around on Post {
  text replyTo { text } quoteOf { text } repostOf { text } ancestors { text }
  replies(first: 2) { edges { node { text } } }
}"""


@pytest.fixture
async def story(api):
    """Eve's post answers Bob's. Bob, whom Ann follows, answers, quotes and reposts it."""
    ann, bob, eve = await api.people("ann", "bob", "eve")
    await ann.follow(bob)
    root = await bob.post("root")
    secret = await eve.reply(root, SECRET)
    posts = {
        "root": root,
        "secret": secret,
        "reply": await bob.reply(secret, "reply"),
        "quote": await bob.quote(secret, "quote"),
        "repost": await bob.repost(secret),
    }
    await api.settle()
    hide = {
        "post deleted": lambda: eve.delete(secret),
        "account deleted": eve.delete_account,
        "suspended": lambda: api.service.suspend(eve),
        "protected": eve.protect,
        "blocked": lambda: ann.block(eve),
        "blocked by": lambda: eve.block(ann),
    }
    return SimpleNamespace(ann=ann, bob=bob, eve=eve, posts=posts, hide=hide)


WAYS = ["post deleted", "account deleted", "suspended", "protected", "blocked", "blocked by"]


@pytest.mark.parametrize("way", WAYS)
async def test_a_hidden_post_is_on_no_path_and_answers_like_one_that_never_was(api, story, way):
    ann, secret = story.ann, story.posts["secret"]

    async def paths_that_show_it():
        data = await ann.run(EVERY_PATH, **story.posts)
        return {path for path in data if SECRET in json.dumps(data[path], ensure_ascii=False)}

    assert await paths_that_show_it() == {"homeTimeline", "eve", "bob", *story.posts}

    await story.hide[way]()

    assert await paths_that_show_it() == set()
    for act in (
        ann.like,
        ann.unlike,
        ann.repost,
        ann.undo_repost,
        ann.delete,
        lambda post: ann.reply(post, "hi"),
        lambda post: ann.quote(post, "hi"),
    ):
        missing = await refusal(act(NO_SUCH_POST))
        assert missing.code == "NOT_FOUND"
        for post in secret, story.posts["repost"]:
            assert (await refusal(act(post))).errors == missing.errors
    await api.settle()
    assert await paths_that_show_it() == set()


@pytest.mark.parametrize("way", ["account deleted", "suspended"])
async def test_a_hidden_account_is_in_no_list_or_mention(story, way):
    ann, bob, eve = story.ann, story.bob, story.eve
    await eve.follow(bob)
    await bob.follow(eve)
    mention = await bob.post("@eve")
    lists = "followers { edges { node { id } } } following { edges { node { id } } }"
    assert await ann.read_post(mention, "entities { user { id } }") == {
        "entities": [{"user": {"id": eve.id}}]
    }

    await story.hide[way]()

    assert await ann.read_user(eve) is None
    assert await ann.get('{ user(handle: "eve") { id } }') is None
    assert await ann.read_post(mention, "entities { user { id } }") == {
        "entities": [{"user": None}]
    }
    assert [nodes(side) for side in (await ann.read_user(bob, lists)).values()] == [[ann.id], []]
    endings = [] if way == "suspended" else [ann.unfollow, ann.block]
    for act in ann.follow, ann.mute, ann.approve, *endings:
        missing = await refusal(act("u999999999"))
        assert missing.code == "NOT_FOUND"
        assert (await refusal(act(eve))).errors == missing.errors
    assert (await refusal(eve.page())).code == "UNAUTHENTICATED"


@pytest.mark.parametrize("way", ["protected", "blocked", "blocked by"])
async def test_protection_and_blocks_leave_the_profile_but_close_its_lists(story, way):
    fields = "handle posts { __typename } followers { __typename } following { __typename }"

    await story.hide[way]()

    closed = {"handle": "eve", "posts": None, "followers": None, "following": None}
    assert await story.ann.read_user(story.eve, fields) == closed
    assert all((await story.eve.read_user(story.eve, fields)).values())


async def test_a_protected_post_is_for_followers_and_cannot_be_reposted(api):
    ann, bob = await api.people("ann", "bob")
    await bob.follow(ann)
    await ann.protect()
    post = await ann.post(SECRET)

    assert await bob.read_post(post, "text") == {"text": SECRET}
    assert await api.visitor.read_post(post) is None
    for person in ann, bob:
        assert (await refusal(person.repost(post))).code == "FORBIDDEN"
    assert await api.visitor.read_post(await bob.quote(post, "!"), "quoteOf { id }") == {
        "quoteOf": None
    }


async def test_a_mute_hides_from_the_timeline_only(story):
    await story.ann.mute(story.eve)

    assert await story.ann.read_post(story.posts["secret"], "text") == {"text": SECRET}
    assert story.posts["repost"] not in await story.ann.home()
