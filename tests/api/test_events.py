from fanline.base.event_kinds import EventKind
from fanline.stores import event_log
from tests.support.people import EVENTS, refusal


def told(events):
    """Each as its kind, and then whatever it names, by the application's ids."""
    return [
        " ".join(
            [event["kind"]]
            + [(event[part] or {}).get("externalId") or "-" for part in ("actor", "user", "post")]
            + [event[part] for part in ("groupKey", "detail") if event[part]]
        )
        for event in events
    ]


async def test_every_change_is_heard_once_in_order_by_the_applications_ids(api):
    ann, bob = await api.people("ann", "bob")
    await api.person("ann")
    post = await api.acting_as("ann").post("one", externalId="p")
    for _ in range(2):
        await bob.like(post)
    await api.settle()
    await bob.unlike(post)
    await bob.report(post, "dull")
    await ann.edit(post, text="two")
    await api.service.hide(post)
    await api.service.hide(post, False)
    await bob.follow(ann)
    await ann.block(bob)
    await ann.unblock(bob)
    await ann.protect()
    await bob.follow(ann)
    await api.service.upsert_group("club")
    await bob.join("club")
    await api.acting_as("bob").post("in", groupKey="club", externalId="g")
    await api.service.set_role("club", bob, None)
    await ann.delete(post)
    await api.service.on_user("deleteAccount", ann)

    events, _ = await api.service.events()

    assert told(events) == [
        "USER_CREATED - ann -",
        "USER_CREATED - bob -",
        "POST_CREATED ann - p",
        "LIKED bob ann p",
        "NOTIFIED bob ann p LIKE",
        "UNLIKED bob ann p",
        "POST_REPORTED bob ann p dull",
        "POST_EDITED ann ann p",
        "POST_HIDDEN - ann p",
        "POST_RESTORED - ann p",
        "FOLLOWED bob ann -",
        "BLOCKED ann bob -",
        "UNFOLLOWED bob ann -",
        "UNBLOCKED ann bob -",
        "USER_UPDATED ann ann -",
        "FOLLOW_REQUESTED bob ann -",
        "GROUP_JOINED bob bob - club",
        "POST_CREATED bob - g club",
        "GROUP_LEFT - bob - club",
        "POST_DELETED ann ann p",
        "USER_DELETED - ann -",
    ]
    assert {event["kind"] for event in events} == set(EventKind)
    await api.settle()
    assert (await api.service.events())[0][: len(events)] == events


async def test_pages_skip_nothing_and_an_empty_one_has_a_cursor(api):
    ann = await api.person("ann")
    _, start = await api.service.events()
    posts = [await ann.post(str(number)) for number in range(5)]
    await ann.like(posts[0])

    seen, page = [], {"cursor": start, "hasMore": True}
    while page["hasMore"]:
        page = await api.service.get(EVENTS, after=page["cursor"], first=2, kinds=["POST_CREATED"])
        seen += [event["post"]["id"] for event in page["events"]]

    assert seen == posts
    assert await api.service.events(page["cursor"]) == ([], page["cursor"])
    assert (await refusal(ann.events())).code == "FORBIDDEN"
    assert (await refusal(api.service.events("nonsense"))).code == "INVALID_CURSOR"


async def test_a_cursor_is_refused_once_events_after_it_are_lost(api):
    ann = await api.person("ann")
    _, early = await api.service.events()
    await ann.post("expires")
    await api.settle()
    _, late = await api.service.events()
    await api.world.sql("UPDATE events SET created_at = created_at - interval '8 days'")

    # As after a restore, another event is at its position.
    assert "restored" in (await refusal(api.service.events(late))).message
    await event_log.prune(api.world.services.database, ["timeline"])

    assert (await refusal(api.service.events(early))).code == "INVALID_CURSOR"
    post = await ann.post("stays")
    for cursor in (late, None):
        assert [event["post"]["id"] for event in (await api.service.events(cursor))[0]] == [post]
