"""What belongs in a home timeline. Each story runs with pushed and with pulled authors."""

from datetime import timedelta

import pytest

from tests.support.people import nodes


@pytest.fixture(params=[10_000, 0], ids=["pushed", "pulled"])
async def api(request, start_api):
    return await start_api(celebrity_threshold=request.param)


@pytest.fixture
async def cast(api):
    """Ann follows Bob, Cat and Dan, but not Eve. Her timeline is cached."""
    ann, *others = await api.people("ann", "bob", "cat", "dan", "eve")
    await ann.follow(*others[:3])
    await api.settle()
    assert await ann.home() == []
    return ann, *others


async def settled_home(person):
    """The timeline once the workers have caught up, the same at any page size."""
    await person.api.settle()
    ids = await person.home()
    assert await person.home(page_size=1) == ids
    return ids


async def test_a_post_reaches_followers_only(cast):
    ann, bob, _, _, eve = cast
    post = await bob.post("こんにちは")

    assert await settled_home(ann) == [post]
    assert await settled_home(eve) == []


async def test_changes_show_at_once_with_no_worker(api, cast):
    ann, bob, _, _, eve = cast
    by_bob, by_eve = await bob.post("bob"), await eve.post("eve")
    assert await settled_home(ann) == [by_bob]

    own = await ann.post("ann")
    assert await ann.home() == [own, by_bob]
    await ann.follow(eve)
    assert await ann.home() == [own, by_eve, by_bob]
    await ann.mute(eve)
    assert await ann.home() == [own, by_bob]
    await ann.unmute(eve)
    await bob.delete(by_bob)
    assert await ann.home() == [own, by_eve]
    await eve.remove_follower(ann)
    assert await ann.home() == [own]
    await ann.follow(eve)
    assert await ann.home() == [own, by_eve]
    await eve.block(ann)
    assert await ann.home() == [own]


async def test_a_reply_shows_when_the_viewer_knows_both_sides(cast):
    ann, bob, cat, _, eve = cast
    by_ann, by_bob, by_cat, by_eve = [await who.post("hi") for who in (ann, bob, cat, eve)]
    to_ann, to_self, to_cat, _ = [
        await bob.reply(p, "re") for p in (by_ann, by_bob, by_cat, by_eve)
    ]
    own = await ann.reply(by_eve, "re")

    assert await settled_home(ann) == [own, to_cat, to_self, to_ann, by_cat, by_bob, by_ann]

    await ann.mute(cat)
    assert await ann.home() == [own, to_self, to_ann, by_bob, by_ann]


@pytest.mark.parametrize("how", ["mute", "block", "be blocked", "protect", "suspend", "delete"])
async def test_a_hidden_author_does_not_come_back_through_a_repost(api, cast, how):
    ann, bob, _, _, eve = cast
    repost = await bob.repost(await eve.post("original"))
    assert await settled_home(ann) == [repost]

    await {
        "mute": lambda: ann.mute(eve),
        "block": lambda: ann.block(eve),
        "be blocked": lambda: eve.block(ann),
        "protect": eve.protect,
        "suspend": lambda: api.service.suspend(eve),
        "delete": eve.delete_account,
    }[how]()

    assert await ann.home() == []
    assert await settled_home(ann) == []


async def test_show_reposts_hides_reposts_and_nothing_else(cast):
    ann, bob, cat, _, eve = cast
    original = await eve.post("original")
    by_bob, by_cat = await bob.repost(original), await cat.repost(original)
    quote = await bob.quote(original, "look")
    assert await settled_home(ann) == [quote, by_bob]

    await ann.follow(bob, show_reposts=False)

    assert await ann.home() == [quote, by_cat]


async def test_three_reposts_show_once_and_the_next_takes_over_when_one_is_undone(cast):
    ann, bob, cat, dan, eve = cast
    original = await eve.post("original")
    by_bob = await bob.repost(original)
    between = await bob.post("a page boundary falls here")
    by_cat, by_dan = await cat.repost(original), await dan.repost(original)
    assert await settled_home(ann) == [between, by_bob]

    assert await bob.undo_repost(original) == by_bob
    assert await ann.home() == await settled_home(ann) == [by_cat, between]

    await cat.undo_repost(original)
    assert await settled_home(ann) == [by_dan, between]


async def test_undoing_a_repost_never_removes_the_original(cast):
    ann, bob, cat, _, _ = cast
    original = await bob.post("original")
    await cat.repost(original)
    assert await settled_home(ann) == [original]

    await cat.undo_repost(original)

    assert await settled_home(ann) == [original]


@pytest.mark.parametrize(("minutes", "shown"), [(355, False), (365, True)])
async def test_a_repost_shows_again_six_hours_after_its_original(api, cast, minutes, shown):
    ann, bob, cat, _, _ = cast
    (original,) = await api.add_old_posts(bob, age=timedelta(minutes=minutes))
    assert await ann.home() == [original]

    repost = await cat.repost(original)

    assert await settled_home(ann) == ([repost, original] if shown else [original])


async def test_deleting_an_original_takes_its_reposts_and_leaves_the_cursor_working(cast):
    ann, bob, cat, _, eve = cast
    original = await eve.post("original")
    older = await bob.post("older")
    repost = await bob.repost(original)
    await cat.repost(original)
    newer = await bob.post("newer")
    assert await settled_home(ann) == [newer, repost, older]
    at_repost = (await ann.page(first=2))["pageInfo"]["endCursor"]

    await eve.delete(original)

    assert await ann.home() == await settled_home(ann) == [newer, older]
    assert nodes(await ann.page(after=at_repost)) == [older]
    assert nodes(await ann.page(last=5, before=at_repost)) == [newer]
    assert await bob.read_post(repost) is None


async def test_a_page_is_full_however_much_is_hidden_in_the_middle(api, cast):
    ann, bob, cat, _, eve = cast
    older = await api.add_old_posts(bob, 5, age=timedelta(hours=3))
    await api.add_old_posts(cat, 1000, age=timedelta(hours=2))
    (strangers,) = await api.add_old_posts(eve, age=timedelta(hours=4))
    await api.add_old_posts(bob, 1000, age=timedelta(hours=1), reply_to=strangers)
    newer = [await bob.post("visible") for _ in range(5)]
    await ann.mute(cat)
    await api.settle()

    for _ in "cold", "warm":
        page = await ann.page(first=10)
        assert nodes(page) == (older + newer)[::-1]
        assert not page["pageInfo"]["hasNextPage"]
    oldest = page["pageInfo"]["endCursor"]
    assert nodes(await ann.page(last=9, before=oldest)) == nodes(page)[:9]


async def test_protection_keeps_followers_and_suspension_can_be_undone(api, cast):
    ann, bob, _, _, eve = cast
    post = await bob.post("for followers")
    await bob.protect()
    await eve.follow(bob)
    assert (await settled_home(ann), await eve.home()) == ([post], [])

    await bob.approve(eve)
    assert await eve.home() == [post]

    await api.service.suspend(bob)
    assert await ann.home() == []
    await api.service.suspend(bob, False)
    assert await ann.home() == [post]
