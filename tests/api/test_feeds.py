"""Feeds other than home, followed tags, lists and read markers."""

import pytest

from fanline.stores import housekeeping
from tests.support.people import nodes, refusal

MARKER = "query ($feed: FeedKey!) { viewer { readMarker(feed: $feed) { cursor unreadCount } } }"
MARK = """mutation ($feed: FeedKey!, $cursor: String!) {
  markRead(feed: $feed, cursor: $cursor) { cursor unreadCount } }"""
LISTS = """{ viewer { followedTags
  lists { id name feed memberCount members { edges { node { handle } } } } } }"""


async def test_public_and_tag_feeds_hold_only_what_anyone_may_read(api):
    ann, bob, shy, loud = await api.people("ann", "bob", "shy", "loud")
    await ann.follow(shy)
    await shy.protect()
    await ann.mute(loud)
    tagged, plain = await bob.post("＃Ｃａｔｓ and #猫"), await bob.post("cats")
    muted = await loud.post("#cats")
    await shy.post("#cats")
    await bob.reply(tagged, "#cats")
    await ann.repost(tagged)

    assert await api.visitor.feed("public") == [muted, plain, tagged]
    assert await ann.feed("public") == [plain, tagged]
    assert await api.visitor.feed("tag:CATS") == [muted, tagged]
    assert await ann.feed("tag:cats") == await ann.feed("tag:#猫") == [tagged]
    assert await ann.feed("tag:dogs") == []


async def test_a_users_feed_is_their_posts_even_when_muted(api):
    ann, bob, eve = await api.people("ann", "bob", "eve")
    other = await eve.post("hello")
    posts = [await bob.post("one"), await bob.reply(other, "two"), await bob.repost(other)]
    await ann.follow(bob)
    await ann.mute(bob)

    profile = (await ann.read_user(bob, "posts { edges { node { id } } }"))["posts"]
    assert await ann.feed(f"user:{bob.id}", page_size=2) == nodes(profile) == posts[::-1]
    await bob.protect()
    assert await ann.feed(f"user:{bob.id}") == posts[::-1]
    assert await eve.feed(f"user:{bob.id}") is await api.visitor.feed(f"user:{bob.id}") is None


async def test_a_conversation_outlives_its_first_post_and_those_between(api):
    ann, bob = await api.people("ann", "bob")
    first = await ann.post("first")
    between = await bob.reply(first, "between")
    last = await ann.reply(between, "last")
    repost = await bob.repost(last)
    for post in first, between, last, repost:
        assert await ann.read_post(post, "conversation") == {
            "conversation": f"conversation:{first}"
        }
        assert await api.visitor.feed(f"conversation:{post}") == [last, between]

    await ann.delete(first)
    await bob.delete(between)
    for post in first, between, last:
        assert await api.visitor.feed(f"conversation:{post}") == [last]


async def test_a_followed_tag_joins_home_at_once_with_each_post_once(api):
    ann, bob, eve = await api.people("ann", "bob", "eve")
    await ann.follow(bob)
    both, strangers = await bob.post("#cats #猫"), await eve.post("#cats")
    await api.settle()
    assert await ann.home() == [both]

    await ann.follow_tag("#Cats")
    assert await ann.follow_tag("猫") == ["猫", "cats"]
    newer = await eve.post("#猫 #cats")
    assert await ann.home(page_size=1) == await ann.feed("home") == [newer, strangers, both]
    await ann.follow_tag("CATS", "unfollowTag")
    assert await ann.home() == [newer, both]
    assert (await refusal(ann.follow_tag("two words"))).field == "tag"


async def test_a_list_has_its_members_posts_and_is_its_owners_alone(api):
    ann, bob, cat, eve = await api.people("ann", "bob", "cat", "eve")
    list_id = await ann.create_list("友達", bob, cat)
    key, outsiders = f"list:{list_id}", await eve.post("outside")
    post = await bob.post("hello")
    among = await cat.reply(post, "among members")
    await cat.reply(outsiders, "to an outsider")
    repost = await bob.repost(outsiders)
    await cat.repost(outsiders)

    assert await ann.feed(key) == [repost, among, post]
    assert await bob.feed(key) is await api.visitor.feed(key) is None
    assert await bob.read_post(list_id) is None
    assert (await refusal(bob.on_list("addToList", list_id, eve))).code == "NOT_FOUND"

    await ann.on_list("removeFromList", list_id, bob)
    rename = 'mutation ($id: ID!) { renameList(listId: $id, name: "Cats") { list { name } } }'
    await ann.run(rename, id=list_id)
    members = {"edges": [{"node": {"handle": "cat"}}]}
    assert (await ann.get(LISTS))["lists"] == [
        {"id": list_id, "name": "Cats", "feed": key, "memberCount": 1, "members": members}
    ]
    node = "query ($id: ID!) { node(id: $id) { ... on List { name } } }"
    assert await ann.get(node, id=list_id) == {"name": "Cats"}

    await ann.run("mutation ($id: ID!) { deleteList(listId: $id) { deletedId } }", id=list_id)
    assert await ann.feed(key) is None
    assert (await ann.get(LISTS))["lists"] == []


async def test_lists_members_and_tags_have_caps(start_api):
    api = await start_api(list_cap=1, list_member_cap=1, followed_tag_cap=1)
    ann, bob = await api.people("ann", "bob")
    list_id = await ann.create_list("one", bob)
    await ann.follow_tag("one")

    for one_more in (
        ann.create_list("two"),
        ann.on_list("addToList", list_id, ann),
        ann.follow_tag("two"),
    ):
        assert (await refusal(one_more)).code == "FORBIDDEN"
    await ann.on_list("addToList", list_id, bob)
    assert await ann.follow_tag("one") == ["one"]
    assert (await refusal(bob.create_list(" "))).field == "name"


async def test_a_malformed_key_is_refused_and_an_unknown_feed_is_null(api):
    ann = await api.person("ann")
    for key in ["", "Home", "home:", "public:x", "tag", "tag:", "tag:a b", "tag:\0", "user:ann"]:
        refused = await refusal(ann.feed(key))
        assert (refused.code, refused.field) == ("BAD_USER_INPUT", "feed"), key
    assert (await refusal(ann.feed(12))).code == "BAD_USER_INPUT"
    for key in ["user:u999999999", "list:l999999999", "conversation:p" + "1" * 19]:
        assert await ann.feed(key) is None
    assert await api.visitor.feed("home") is None


async def test_a_cursor_works_in_its_own_feed_by_any_spelling_and_in_no_other(api):
    ann = await api.person("ann")
    older = await ann.post("#cats")
    await ann.post("#cats #dogs")
    cursor = (await ann.feed_page("tag:cats", first=1))["pageInfo"]["endCursor"]

    assert nodes(await ann.feed_page("tag:CATS", after=cursor)) == [older]
    for wrong in (
        ann.feed_page("tag:dogs", after=cursor),
        ann.feed_page("public", before=cursor),
        ann.page(after=cursor),
        ann.run(MARK, feed="home", cursor=cursor),
    ):
        assert (await refusal(wrong)).code == "INVALID_CURSOR"


async def test_a_marker_counts_what_a_page_would_show_and_never_moves_back(api):
    ann, bob, eve = await api.people("ann", "bob", "eve")
    posts = [await bob.post("hello") for _ in range(4)]
    await ann.post("mine")
    await eve.post("soon muted")
    cursors = [edge["cursor"] for edge in (await ann.feed_page("public"))["edges"]][::-1]

    async def marker(who=ann, feed="public"):
        return (await who.get(MARKER, feed=feed))["readMarker"]

    assert await marker() == {"cursor": None, "unreadCount": 0}
    marked = await ann.get(MARK, feed="public", cursor=cursors[1])
    assert marked["unreadCount"] == 3
    assert await ann.get(MARK, feed="public", cursor=cursors[0]) == await marker() == marked
    assert nodes(await ann.feed_page("public", after=marked["cursor"])) == posts[:1]
    await ann.mute(eve)
    await bob.delete(posts[2])
    assert (await marker())["unreadCount"] == 1
    assert (await marker(bob))["cursor"] is None
    assert await marker(feed="list:l999999999") is None


async def test_unread_posts_are_counted_up_to_100(api):
    ann, bob = await api.people("ann", "bob")
    await api.add_old_posts(bob, 150)
    oldest = (await ann.feed_page("public", last=1))["pageInfo"]["endCursor"]

    assert (await ann.get(MARK, feed="public", cursor=oldest))["unreadCount"] == 100


@pytest.mark.parametrize("act", ["remove_follower", "block"])
async def test_a_suspended_follower_can_be_shut_out(api, act):
    ann, eve = await api.people("ann", "eve")
    await eve.update_profile(bio="hidden while suspended")
    await eve.follow(ann)
    await ann.protect()
    await api.service.suspend(eve)

    await getattr(ann, act)(eve)
    assert await ann.on_user("unfollow", eve, "user { bio }") == {"user": {"bio": ""}}
    post = await ann.post("private")
    await api.service.suspend(eve, False)
    assert await eve.read_post(post) is None


async def test_erasure_leaves_no_handle_text_list_tag_or_marker(api):
    ann, gone = await api.people("ann", "zebedee")
    kept = await ann.create_list("kept", gone, ann)
    await gone.create_list("xylophone", ann)
    await gone.follow_tag("xylophone")
    await gone.follow(ann)
    await gone.post("#xylophone", idempotencyKey="xylophone")
    cursor = (await gone.feed_page("tag:xylophone"))["pageInfo"]["endCursor"]
    await gone.run(MARK, feed="tag:xylophone", cursor=cursor)
    await ann.run('{ user(handle: "zebedee") { posts { edges { node { text } } } } }')

    async def traces():
        world, pattern = api.world, "zebedee|xylophone"
        tables = await world.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        found = [
            name
            for (name,) in tables
            if await world.sql(f"SELECT 1 FROM {name} AS r WHERE CAST(r AS text) ~* :p", p=pattern)
        ]
        for key in await world.cache_redis.keys():
            stored = key + await world.cache_redis.dump(key)
            found += [key for word in pattern.split("|") if word.encode() in stored]
        return found

    assert {"lists", "followed_tags", "read_markers", "posts"} <= set(await traces())
    await gone.delete_account()
    await api.settle()

    # Its handle is its external id too, which events need until they have expired.
    assert await traces() == ["deleted_external_ids"]
    await api.world.sql("UPDATE deleted_external_ids SET deleted_at = now() - interval '9 days'")
    await housekeeping.prune(api.world.services.database, api.world.settings)
    assert await traces() == []
    assert [(each["id"], each["memberCount"]) for each in (await ann.get(LISTS))["lists"]] == [
        (kept, 1)
    ]
    assert not await api.world.sql("SELECT 1 FROM post_tags")
