from tests.api.test_erasure import SECRET, stores_holding
from tests.support.people import nodes, refusal

INSPECT = """query ($id: ID, $named: String) {
  inspectPost(id: $id, externalId: $named) { id text isHidden author { handle } group { key } } }"""


async def test_a_hidden_post_leaves_everything_at_once_and_comes_back_whole(api):
    ann, bob, cy = await api.people("ann", "bob", "cy")
    first, post = await bob.post("first"), await ann.post("#cats")
    reply, repost, quote = (
        await ann.reply(first, "re"),
        await bob.repost(post),
        await bob.quote(post, "q"),
    )
    await cy.follow(bob)
    await cy.like(post)
    await cy.on_post("bookmark", post)
    await api.settle()

    async def seen():
        keys = ("home", "public", "tag:cats", f"user:{ann.id}", f"conversation:{first}")
        ids = [each for key in keys for each in await cy.feed(key)] + await cy.bookmarks()
        ids += nodes((await cy.read_post(first, "replies { edges { node { id } } }"))["replies"])
        return ids, await cy.read_post(quote, "quoteOf { likeCount repostCount }")

    before = await seen()
    assert {post, reply, repost} < set(before[0])
    for each in (post, reply):
        assert await api.service.hide(each)

    ids, quoted = await seen()
    assert (set(ids), quoted) == ({first, quote}, {"quoteOf": None})
    assert (await refusal(cy.like(post))).code == "NOT_FOUND"
    assert await ann.read_post(post, "isHidden") == {"isHidden": True}
    for each in (post, reply):
        assert not await api.service.hide(each, False)
    assert await seen() == before


async def test_who_may_hide_and_who_may_bring_back(api):
    admin, starter, troll, other = await api.people("admin", "starter", "troll", "other")
    await admin.upsert_group("park")
    for person in (starter, troll, other):
        await person.join("park")
    first = await starter.post("first", groupKey="park")
    reply = await troll.reply(await other.reply(first, "between"), "rude")
    await starter.block(troll)

    for person, post in ((other, reply), (troll, reply), (starter, first)):
        assert (await refusal(person.hide(post))).code == "FORBIDDEN"
    assert (await refusal(admin.hide(await other.post("outside")))).code == "FORBIDDEN"
    assert "GROUPS" in (await refusal((await api.scoped(admin, "POST")).hide(reply))).message
    await starter.hide(reply)
    assert (await refusal(other.hide(reply, False))).code == "NOT_FOUND"
    await starter.hide(reply, False)
    for lower, higher in ((starter, admin), (admin, api.service)):
        await lower.hide(reply)
        await higher.hide(reply)
        await lower.hide(reply)
        assert (await refusal(lower.hide(reply, False))).code == "FORBIDDEN"
        await higher.hide(reply, False)
        assert await other.read_post(reply)


async def test_the_service_key_inspects_what_it_cannot_otherwise_read(api):
    ann = await api.person("ann")
    await ann.upsert_group("club", access="CLOSED")
    post = await api.acting_as("ann").post("inside", groupKey="club", externalId="x/1")
    await api.service.hide(post)
    assert (await refusal(ann.get(INSPECT, id=post))).code == "FORBIDDEN"
    await api.service.suspend(ann)

    found = await api.service.get(INSPECT, id=post)

    assert list(found.values()) == [post, "inside", True, {"handle": "ann"}, {"key": "club"}]
    assert await api.service.get(INSPECT, named="x/1") == found
    assert await api.service.read_post(post) is None
    assert await api.service.get(INSPECT, named="x/2") is None
    assert (await refusal(api.service.get(INSPECT))).code == "BAD_USER_INPUT"
    await api.service.on_user("deleteAccount", ann)
    assert await api.service.get(INSPECT, id=post) is None


async def test_a_report_is_passed_on_once_and_erased_with_its_author(api):
    ann, bob = await api.people("ann", "bob")
    post = await ann.post("spam")
    assert (await refusal(bob.report(post, " "))).field == "reason"

    await bob.report(await ann.repost(post), SECRET)
    await bob.report(post, "again")

    [event], _ = await api.service.events(kinds=["POST_REPORTED"])
    assert [event[part]["id"] for part in ("actor", "user", "post")] == [bob.id, ann.id, post]
    assert event["detail"] == SECRET
    await bob.delete_account()
    await api.settle()
    assert await stores_holding(api.world, SECRET) == set()
    assert await api.world.sql("SELECT * FROM reports") == []
