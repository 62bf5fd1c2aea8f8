"""A stream says what a reload would show, and nothing that a reload would hide."""

import pytest

from fanline.feeds import feed, reach
from fanline.feeds.live import effects
from fanline.usecases.accounts import update_profile
from fanline.usecases.erasure import delete_account
from fanline.usecases.external import set_suspended
from fanline.usecases.follows import follow, unfollow
from fanline.usecases.mutes_and_blocks import block, mute
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.reposts import repost, undo_repost

RESET = ["RELATIONSHIPS_CHANGED"]


@pytest.fixture(params=["live", "replayed"])
def hear(request):
    """What a phone is told of whatever `act` does: as it happens, or on coming back."""

    async def hear(phone, act):
        if request.param == "live":
            await act
            return await phone.hear()
        await phone.reload()
        phone.drop()
        await act
        await phone.scene.settle()
        return [each for each in await phone.resume() if each != "caught up"]

    return hear


@pytest.mark.parametrize("threshold", [0, 1000], ids=["pulled", "pushed"])
async def test_posts_of_the_followed_and_ones_own_come_and_go(make_scene, threshold):
    scene = await make_scene(celebrity_threshold=threshold)
    reader, ann = await scene.reader_and("ann")
    stranger = await scene.world.account("stranger")
    phone = await scene.phone(reader)

    for author in (ann, reader):
        post = await scene.world.post(author)
        await scene.world.post(stranger)
        assert await phone.hear() == [("added", post)]
        await delete_post(scene.services, author, post)
        assert await phone.hear() == [("deleted", post)]


async def test_a_reply_shows_exactly_when_a_reload_shows_it(scene, hear):
    world = scene.world
    reader, ann, bob, muted = await scene.reader_and("ann bob muted")
    stranger = await world.account("stranger")
    await mute(scene.services, reader, muted)
    parents = [await world.post(author) for author in (reader, ann, bob, muted, stranger)]
    await scene.settle()
    phone, replies = await scene.phone(reader), []

    async def reply_to_each():
        replies.extend([await world.post(ann, reply_to_id=parent) for parent in parents])

    async def delete_each():
        for reply in replies:
            await delete_post(scene.services, ann, reply)

    assert sorted(await hear(phone, reply_to_each())) == [("added", r) for r in replies[:3]]
    assert await phone.is_up_to_date()
    assert sorted(await hear(phone, delete_each())) == [("deleted", r) for r in replies[:3]]


@pytest.mark.parametrize("few_rows", [1000, 0], ids=["few reposts", "many reposts"])
async def test_three_reposts_show_once_and_the_next_takes_over(scene, hear, few_rows, monkeypatch):
    monkeypatch.setattr(effects, "_FEW_ROWS", few_rows)
    services = scene.services
    reader, ann, bob, cat = await scene.reader_and("ann bob cat")
    original = await scene.world.post(await scene.world.account("stranger"))
    phone, made = await scene.phone(reader), []

    async def all_repost():
        made.extend([(await repost(services, who, original))[1] for who in (ann, bob, cat)])

    told = await hear(phone, all_repost())
    assert [each for each in told if each[0] == "added"] == [("added", made[0])]
    told = await hear(phone, undo_repost(services, ann, original))
    assert told == [("deleted", made[0]), ("added", made[1])]
    assert await hear(phone, undo_repost(services, cat, original)) == [("deleted", made[2])]
    assert await hear(phone, delete_post(services, None, original)) == [("deleted", made[1])]
    assert await phone.is_up_to_date()


async def test_a_repost_of_a_followed_post_shows_only_after_the_window(scene, monkeypatch):
    reader, ann, bob, cat = await scene.reader_and("ann bob cat")
    original = await scene.world.post(ann)
    await scene.settle()
    phone = await scene.phone(reader)

    await repost(scene.services, bob, original)
    assert await phone.hear() == []
    monkeypatch.setattr(feed, "REPOST_WINDOW_MILLISECONDS", 0)
    _, later = await repost(scene.services, cat, original)
    assert await phone.hear() == [("added", later)]


async def test_an_earlier_repost_that_is_delivered_late_hides_the_one_on_the_page(scene):
    reader, ann, bob = await scene.reader_and("ann bob")
    original = await scene.world.post(await scene.world.account("stranger"))
    await scene.settle()
    phone = await scene.phone(reader)
    _, first = await repost(scene.services, ann, original)
    _, second = await repost(scene.services, bob, original)
    phone.posts.add(second)

    assert await phone.hear() == [("added", first), ("hidden", second)]
    assert await phone.is_up_to_date()


@pytest.mark.parametrize("filtered", ["mute", "block", "blocked by", "no reposts"])
async def test_neither_a_hidden_repost_nor_its_removal_is_revealed(scene, hear, filtered):
    services = scene.services
    reader, ann = await scene.reader_and("ann")
    troll = await scene.world.account("troll")
    await {
        "mute": lambda: mute(services, reader, troll),
        "block": lambda: block(services, reader, troll),
        "blocked by": lambda: block(services, troll, reader),
        "no reposts": lambda: follow(services, reader, ann, show_reposts=False),
    }[filtered]()
    original = await scene.world.post(troll)
    await scene.settle()
    phone = await scene.phone(reader)

    assert await hear(phone, repost(services, ann, original)) == []
    assert await hear(phone, delete_post(services, troll, original)) == []


async def test_an_add_announced_after_its_removal_does_not_bring_the_post_back(scene):
    reader, ann = await scene.reader_and("ann")
    phone = await scene.phone(reader)
    post = await scene.world.post(ann)
    await delete_post(scene.services, ann, post)
    assert await phone.hear() == [("deleted", post)]

    await scene.announce(ann, post)
    assert await phone.hear() == []


@pytest.mark.parametrize("change", ["follow", "unfollow", "mute", "block", "blocked by"])
async def test_a_relationship_change_resets_at_once_and_only_once(scene, change):
    services = scene.services
    reader, ann = await scene.reader_and("ann")
    bob, bystander = await scene.world.accounts("bob bystander")
    phone, other = await scene.phone(reader), await scene.phone(bystander)
    await {
        "follow": lambda: follow(services, reader, bob),
        "unfollow": lambda: unfollow(services, reader, ann),
        "mute": lambda: mute(services, reader, ann),
        "block": lambda: block(services, reader, ann),
        "blocked by": lambda: block(services, ann, reader),
    }[change]()

    await scene.hub.settle()  # No worker has run.
    assert phone.read() == RESET
    assert await phone.resume() == RESET
    await phone.reload()
    assert await phone.resume() == ["caught up"]
    assert await phone.hear() == []
    assert other.read() == []


@pytest.mark.parametrize("change", ["suspend", "restore", "delete", "protect", "unprotect"])
@pytest.mark.parametrize("away", [False, True], ids=["live", "replayed"])
@pytest.mark.parametrize("max_topics", [1000, 0], ids=["few topics", "too many topics"])
async def test_hiding_or_showing_an_account_resets_only_those_affected(
    scene, change, away, max_topics, monkeypatch
):
    monkeypatch.setattr(reach, "MAX_TOPICS", max_topics)
    services = scene.services
    star, fan, via, muter, bystander, sharer = await scene.world.accounts(
        "star fan via muter bystander sharer"
    )
    await scene.follow(fan, star)
    await scene.follow(via, sharer)
    await scene.follow(muter, star, sharer)
    await mute(services, muter, star)
    await scene.follow(bystander, fan)
    await repost(services, sharer, await scene.world.post(star))
    acts = {
        "suspend": lambda: set_suspended(services, star, True),
        "restore": lambda: set_suspended(services, star, False),
        "delete": lambda: delete_account(services, star),
        "protect": lambda: update_profile(services, star, {"is_protected": True}),
        "unprotect": lambda: update_profile(services, star, {"is_protected": False}),
    }
    if before := {"restore": "suspend", "unprotect": "protect"}.get(change):
        await acts[before]()
    await scene.settle()
    phones = {
        who: await scene.phone(who, connected=not away) for who in (fan, via, muter, bystander)
    }

    await acts[change]()
    # An open stream hears of it without a worker.
    if away:
        await scene.world.deliver()
    await scene.hub.settle()
    told = {who: await phone.resume() if away else phone.read() for who, phone in phones.items()}
    was_reset = {who for who in phones if told[who] == RESET}
    assert was_reset == ({via} if "protect" in change else {via, fan})
    for who in phones.keys() - was_reset:
        assert await phones[who].is_up_to_date()


async def test_without_workers_a_suspension_does_not_reset_every_fresh_page(scene):
    reader, ann = await scene.reader_and("ann")
    await set_suspended(scene.services, ann, True)
    await scene.hub.settle()

    phone = await scene.phone(reader, connected=False)
    assert await phone.resume() == ["caught up"]
