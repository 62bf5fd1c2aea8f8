"""Following, requests, mutes and blocks, as profiles and the viewer's lists show them."""

import asyncio

from tests.support.people import nodes, refusal

FLAGS = "viewerFollowState viewerShowsReposts followsViewer viewerHasMuted viewerHasBlocked"
STRANGERS = {
    "viewerFollowState": "NONE",
    "viewerShowsReposts": False,
    "followsViewer": False,
    "viewerHasMuted": False,
    "viewerHasBlocked": False,
}


async def graph_of(person):
    """Handles of followers and followees, checked against their counts."""
    user = await person.read_user(
        person,
        """followerCount followers(first: 100) { edges { node { handle } } }
           followingCount following(first: 100) { edges { node { handle } } }""",
    )
    followers, following = nodes(user["followers"], "handle"), nodes(user["following"], "handle")
    assert (user["followerCount"], user["followingCount"]) == (len(followers), len(following))
    return followers, following


async def own_list(person, name):
    viewer = await person.get(f"{{ viewer {{ {name} {{ edges {{ node {{ handle }} }} }} }} }}")
    return nodes(viewer[name], "handle")


async def test_following_shows_on_both_sides_and_can_be_repeated(api):
    ann, bob, cat = await api.people("ann", "bob", "cat")

    await ann.follow(bob, bob, cat)

    assert await graph_of(ann) == ([], ["cat", "bob"])
    assert await graph_of(bob) == (["ann"], [])
    following = {"viewerFollowState": "FOLLOWING", "viewerShowsReposts": True}
    assert await ann.read_user(bob, FLAGS) == STRANGERS | following
    assert await bob.read_user(ann, FLAGS) == STRANGERS | {"followsViewer": True}
    assert await api.visitor.read_user(bob, FLAGS) == STRANGERS

    await ann.unfollow(bob)
    await ann.unfollow(bob)

    assert await graph_of(ann) == ([], ["cat"])
    assert await ann.read_user(bob, FLAGS) == STRANGERS


async def test_show_reposts_changes_only_when_given(api):
    ann, bob = await api.people("ann", "bob")

    for given, expected in [(None, True), (False, False), (None, False), (True, True)]:
        await ann.follow(bob, show_reposts=given)
        assert await ann.read_user(bob, "viewerShowsReposts") == {"viewerShowsReposts": expected}


async def test_nobody_follows_mutes_or_blocks_themselves(api):
    ann = await api.person("ann")

    for action in ann.follow, ann.mute, ann.block:
        refused = await refusal(action(ann))
        assert (refused.code, refused.field) == ("BAD_USER_INPUT", "userId")


async def test_the_follow_cap_holds_in_a_race(start_api):
    api = await start_api(follow_cap=3)
    ann, *others = await api.people("ann", *(f"other{n}" for n in range(6)))

    results = await asyncio.gather(*map(ann.follow, others), return_exceptions=True)

    assert [result.code for result in results if result] == ["FORBIDDEN"] * 3
    assert len((await graph_of(ann))[1]) == 3


async def test_counts_equal_their_lists_after_everyone_acts_at_once(api):
    people = await api.people("ann", "bob", "cat", "dan")
    pairs = [(one, other) for one in people for other in people if one is not other]

    await asyncio.gather(*(one.follow(other) for one, other in pairs * 2))
    for person in people:
        assert [len(side) for side in await graph_of(person)] == [3, 3]

    actions = ["unfollow", "follow", "remove_follower", "follow", "block", "unblock"]
    results = await asyncio.gather(
        *(getattr(one, action)(other) for action in actions for one, other in pairs),
        return_exceptions=True,
    )

    assert {result.code for result in results if result} <= {"FORBIDDEN"}
    for person in people:
        await graph_of(person)


async def test_a_protected_account_approves_or_rejects_each_request(api):
    ann, bob, cat, dan = await api.people("ann", "bob", "cat", "dan")
    await ann.protect()
    for person in bob, cat, dan, dan:
        await person.follow(ann)

    assert await own_list(ann, "followRequests") == ["dan", "cat", "bob"]
    assert await ann.get("{ viewer { followRequestCount } }") == {"followRequestCount": 3}
    requested = {"viewerFollowState": "REQUESTED", "viewerShowsReposts": True}
    assert await bob.read_user(ann, FLAGS) == STRANGERS | requested
    assert await ann.read_user(bob, FLAGS) == STRANGERS
    assert await graph_of(ann) == ([], [])

    await ann.approve(bob)
    await ann.approve(bob)
    await ann.remove_follower(cat)
    await dan.unfollow(ann)

    assert await own_list(ann, "followRequests") == []
    assert await graph_of(ann) == (["bob"], [])
    assert await cat.read_user(ann, FLAGS) == STRANGERS


async def test_approving_someone_who_never_asked_makes_no_follower(api):
    ann, bob = await api.people("ann", "bob")
    await ann.protect()

    await ann.approve(bob)

    assert await graph_of(ann) == ([], [])


async def test_a_block_ends_following_both_ways_and_unblocking_does_not_restore_it(api):
    ann, bob = await api.people("ann", "bob")
    await ann.follow(bob)
    await bob.follow(ann)

    await ann.block(bob)
    await ann.block(bob)

    assert await graph_of(ann) == await graph_of(bob) == ([], [])
    assert await ann.read_user(bob, FLAGS) == STRANGERS | {"viewerHasBlocked": True}
    assert await bob.read_user(ann, FLAGS) == STRANGERS
    assert await own_list(ann, "blockedUsers") == ["bob"]
    assert await own_list(bob, "blockedUsers") == []
    assert (await refusal(bob.follow(ann))).code == "FORBIDDEN"
    assert (await refusal(ann.follow(bob))).code == "FORBIDDEN"

    await bob.unblock(ann)
    assert (await refusal(bob.follow(ann))).code == "FORBIDDEN"
    await ann.unblock(bob)

    assert await graph_of(ann) == ([], [])
    assert await own_list(ann, "blockedUsers") == []
    await bob.follow(ann)


async def test_a_mute_is_private_and_keeps_the_follow(api):
    ann, bob = await api.people("ann", "bob")
    await ann.follow(bob)

    await ann.mute(bob)
    await ann.mute(bob)

    assert await own_list(ann, "mutedUsers") == ["bob"]
    assert (await ann.read_user(bob, FLAGS))["viewerHasMuted"]
    assert await bob.read_user(ann, FLAGS) == STRANGERS | {"followsViewer": True}

    await ann.unmute(bob)
    assert await own_list(ann, "mutedUsers") == []


async def test_someone_who_may_follow_no_more_can_still_end_block_and_mute(start_api):
    api = await start_api(rate_limits="follow.account=3/1h")
    ann, troll = await api.people("ann", "troll")
    await troll.upsert_group("club", access="OPEN")
    await troll.follow(ann)
    await ann.follow(troll)
    await ann.follow_tag("cats")
    await ann.join("club")
    assert (await refusal(ann.follow(troll))).code == "RATE_LIMITED"

    for end in ann.unfollow, ann.remove_follower, ann.mute, ann.block:
        await end(troll)
    await ann.leave("club")
    assert await ann.follow_tag("cats", "unfollowTag") == []
