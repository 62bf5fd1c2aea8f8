from datetime import UTC, datetime

from fanline.stores import housekeeping
from fanline.usecases.consumers import replay
from fanline.usecases.notifying import NOTIFICATIONS
from tests.support.people import refusal


async def notified(api):
    events, _ = await api.service.events(kinds=["NOTIFIED"])
    return [(each["user"]["externalId"], each["detail"]) for each in events]


async def test_one_post_gives_one_person_one_notification(api):
    ann, bob, cy, di = await api.people("ann", "bob", "cy", "di")
    by_bob, by_cy = await bob.post("b"), await cy.post("c")
    post = await ann.post("@ann @bob @cy @di", replyToId=by_bob, quoteOfId=by_cy)
    await ann.like(post)
    await api.settle()
    await replay(api.world.services, [NOTIFICATIONS], datetime.fromtimestamp(0, UTC))
    await api.settle()

    assert await ann.bell() == []
    for person, kind in ((bob, "REPLY"), (cy, "QUOTE"), (di, "MENTION")):
        assert await person.bell() == [(kind, post, ["ann"], True)]
    assert len(await notified(api)) == 3


async def test_an_edit_notifies_only_those_newly_mentioned(api):
    ann, bob, cy, di = await api.people("ann", "bob", "cy", "di")
    post = await ann.reply(await bob.post("b"), "@cy")
    await api.settle()

    await ann.edit(post, text="@bob @di")
    await api.settle()

    assert [len(await each.bell()) for each in (bob, cy, di)] == [1, 0, 1]
    assert await notified(api) == [("cy", "MENTION"), ("bob", "REPLY"), ("di", "MENTION")]


async def test_likes_gather_and_liking_again_is_no_news(api):
    ann, *fans = await api.people("ann", "b", "c", "d", "e")
    post = await ann.post("p")
    for fan in fans:
        await fan.like(post)
    await api.settle()
    assert await ann.bell() == [("LIKE", post, ["e", "d", "c"], True)]
    await ann.read_bell()

    for fan in fans:
        await fan.unlike(post)
    await api.settle()
    assert await ann.bell() == []
    await fans[0].like(post)
    await api.settle()

    assert await ann.bell() == [("LIKE", post, ["b"], False)]
    assert (await ann.walk("notifications", "actorCount"))[0]["node"] == {"actorCount": 1}
    assert len(await notified(api)) == 4


async def test_each_utc_day_has_its_own(api):
    ann, bob, cy = await api.people("ann", "bob", "cy")
    await bob.follow(ann)
    await api.world.sql("UPDATE pending_events SET created_at = created_at - interval '1 day'")
    await cy.follow(ann)
    await api.settle()

    assert [actors for _, _, actors, _ in await ann.bell()] == [["cy"], ["bob"]]


async def test_a_request_becomes_an_approval_or_goes(api):
    ann, bob, cy = await api.people("ann", "bob", "cy")
    await ann.protect()
    for person in (bob, cy):
        await person.follow(ann)
    await api.settle()
    assert await ann.bell() == [("FOLLOW_REQUEST", None, [each], True) for each in ("cy", "bob")]

    await ann.approve(bob)
    await ann.remove_follower(cy)
    await api.settle()

    assert await ann.bell() == await cy.bell() == []
    assert await bob.bell() == [("FOLLOW_APPROVED", None, ["ann"], True)]


async def test_reads_go_by_how_things_stand_now(api):
    ann, bob, cy, di = await api.people("ann", "bob", "cy", "di")
    post = await ann.post("p")
    await bob.like(post)
    await api.settle()
    await ann.read_bell()
    await ann.mute(cy)
    await cy.like(post)
    await di.protect()
    mention = await di.post("@ann")
    await api.settle()
    assert await ann.bell() == [("LIKE", post, ["bob"], False)]
    assert await notified(api) == [("ann", "LIKE")]

    await ann.unmute(cy)
    await di.protect(False)
    await api.service.suspend(bob)
    assert await ann.bell() == [("MENTION", mention, ["di"], True), ("LIKE", post, ["cy"], True)]
    await cy.block(ann)
    await api.service.hide(mention)
    assert await ann.bell() == []


async def test_marking_stops_at_its_edge_and_never_moves_back(api):
    ann, bob = await api.people("ann", "bob")
    for number in range(3):
        await bob.post(f"@ann {number}")
    await bob.follow(ann)
    await api.settle()
    edges = await ann.walk("notifications", arguments="kinds: [MENTION]", page_size=2)

    for edge in edges[1:]:
        await ann.read_bell(edge["cursor"])

    assert [is_unread for *_, is_unread in await ann.bell(1)] == [True, True, False, False]
    assert (await refusal(bob.read_bell(edges[0]["cursor"]))).code == "INVALID_CURSOR"


async def test_the_badge_counts_to_a_hundred_past_any_hidden_ones(api):
    ann, bob, cy = await api.people("ann", "bob", "cy")
    for person in (bob, cy):
        for _ in range(102):
            await person.post("@ann")
    await api.settle()
    await cy.protect()

    assert len(await ann.bell(50)) == 102


async def test_mentions_that_cannot_be_read_are_not_fetched_to_count_the_badge(api):
    ann, bob = await api.people("ann", "bob")
    await bob.protect()
    await bob.upsert_group("club", access="CLOSED")
    await bob.upsert_group("park")
    in_the_open = await bob.post("@ann", groupKey="park")
    costs = []
    for count in (1, 10):
        for _ in range(count):
            await bob.post("@ann")
            await bob.post("@ann", groupKey="club")
        await api.settle()
        await api.world.cache_redis.flushall()
        async with api.work() as work:
            assert await ann.bell() == [("MENTION", in_the_open, ["bob"], True)]
        costs.append(work["rows"])
    assert costs[0] == costs[1]

    await bob.set_role("club", ann)
    assert len(await ann.bell()) == 12
    await ann.follow(bob)
    await bob.approve(ann)
    assert [kind for kind, *_ in await ann.bell()].count("MENTION") == 23


async def test_they_expire_and_are_erased_with_either_account(api):
    ann, bob, cy = await api.people("ann", "bob", "cy")
    post, services, sql = await ann.post("p"), api.world.services, api.world.sql
    for fan in (bob, cy):
        await fan.like(post)
        await fan.reply(post, "r")
    await ann.follow(cy)
    await api.settle()

    await bob.delete_account()
    await api.settle()
    listed = await ann.walk("notifications", "kind actorCount")
    assert [tuple(each["node"].values()) for each in listed] == [("REPLY", 1), ("LIKE", 1)]
    for days, left in ((89, 2), (3, 0)):
        earlier = f"- interval '{days} days' WHERE kind <> 'FOLLOW'"
        await sql(f"UPDATE notifications SET updated_at = updated_at {earlier}")
        await sql(f"UPDATE notification_causes SET created_at = created_at {earlier}")
        await housekeeping.prune(services.database, services.settings)
        assert len(await ann.bell()) == left

    await cy.delete_account()
    await api.settle()
    assert await sql("SELECT 1 FROM notifications UNION SELECT 1 FROM notification_causes") == []
