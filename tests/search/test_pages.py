"""Whose posts a search shows, in what order, and how its pages join up."""

from datetime import timedelta

import pytest

from fanline.base.ids import parse_user_id
from tests.search.searching import index, indexed_ids, search
from tests.support.people import refusal


async def test_hidden_posts_never_show_and_pages_stay_full_while_the_index_is_behind(site):
    ann, bob = await site.people("ann", "bob")
    hidden = await site.people("muted", "blocked", "blocker", "private", "suspended", "gone")
    muted, blocked, blocker, private, suspended, gone = hidden
    await bob.follow(private)
    shown, deleted, privates = [], [], []
    for _ in range(5):
        shown.insert(0, await bob.post("news"))
        deleted += [await bob.post("news") for _ in range(2)]
        privates.insert(0, [await person.post("news") for person in hidden][3])
    await index(site)

    await ann.mute(muted)
    await ann.block(blocked)
    await blocker.block(ann)
    await private.protect()
    await site.service.suspend(suspended)
    await gone.delete_account()
    for post in deleted:
        await bob.delete(post)

    assert len(await indexed_ids(site)) == 45
    for order in ("NEWEST", "RELEVANCE"):
        assert await search(ann, "news", first=2, order=order) == shown
    assert await search(ann, "from:muted") == []
    assert await search(site.visitor, "from:private") == []
    assert await search(bob, "from:private") == await search(private, "from:private") == privates


async def test_a_flood_from_a_hidden_author_costs_one_more_request(site, monkeypatch):
    ann, spammer = await site.people("ann", "spammer")
    wanted = await site.add_old_posts(ann, age=timedelta(minutes=2))
    await site.add_old_posts(spammer, 600, age=timedelta(minutes=1))
    await site.service.suspend(spammer)
    await index(site)
    client, requests = site.world.services.search, []
    request = client.request
    monkeypatch.setattr(client, "request", lambda *a, **k: requests.append(a) or request(*a, **k))
    assert await search(ann, "old") == wanted
    assert len(requests) == 2


async def test_following_covers_accounts_up_to_the_follow_cap(site):
    ann, bob, cat = await site.people("ann", "bob", "cat")
    posts = [await person.post("news") for person in (ann, bob, cat)]
    await site.world.sql(
        "INSERT INTO follows SELECT :ann, 1000000 + n FROM generate_series(2, :cap) AS n",
        ann=parse_user_id(ann.id),
        cap=site.world.settings.follow_cap,
    )
    await ann.follow(bob)
    await index(site)
    assert await search(ann, "news", scope="FOLLOWING") == [posts[1]]
    assert await search(cat, "news", scope="FOLLOWING") == []
    refused = await refusal(search(site.visitor, "news", scope="FOLLOWING"))
    assert refused.code == "UNAUTHENTICATED"


async def test_relevance_prefers_words_side_by_side_then_short_posts_then_new_ones(site):
    ann = await site.person("ann")
    best = await ann.post("a red fox ran")
    older, newer = await ann.post("fox in red"), await ann.post("fox in red")
    worst = await ann.post("a fox, and much else that is of no interest, and a red car")
    await index(site)
    assert await search(ann, "red fox", order="RELEVANCE") == [best, newer, older, worst]


@pytest.mark.parametrize("order", ["NEWEST", "RELEVANCE"])
async def test_cursors_neither_repeat_nor_skip_while_posts_arrive(site, order):
    ann = await site.person("ann")
    for number in range(12):
        await ann.post("fox " * (number % 2 + 1) + "and " * (number % 3) + "red")
    await index(site)
    before = await search(ann, "red fox", order=order)

    async def post_more():
        # Each of these would change a score that depended on how common the words are.
        for text in ("red fox", "fox " * 40, "nothing to do with it " * 9):
            await ann.post(text)
        await index(site)

    walked = await search(ann, "red fox", first=3, order=order, between_pages=post_more)
    assert len(before) == 12
    assert len(set(walked)) == len(walked)
    assert [post for post in walked if post in before] == before


async def test_each_search_counts_against_the_rate_limit(start_api):
    api = await start_api(rate_limits="search.account=2/1h")
    ann = await api.person("ann")
    users = '{ searchUsers(query: "ann") { edges { cursor } } }'
    await ann.get(users)
    assert (await refusal(search(ann, "news"))).code == "SEARCH_UNAVAILABLE"
    assert (await refusal(search(ann, "news"))).code == "RATE_LIMITED"
    assert (await refusal(ann.get(users))).code == "RATE_LIMITED"
