"""What a process keeps in its own memory is never older than the last acknowledged change."""

import gc
import random
import tracemalloc

import pytest

from benchmarks.queries import WEB_PAGE
from fanline.stores.cache import keys
from fanline.stores.cache.backend import Node
from fanline.stores.cache.memory import Memory
from tests.support.people import refusal

PAGE = """{ homeTimeline { edges { node {
  id text likeCount replyCount repostCount viewerHasLiked viewerHasReposted viewerHasBookmarked
  author { displayName } repostOf { text likeCount } } } } }"""


@pytest.fixture
async def pair(start_api):
    """Two processes."""
    return await start_api(), await start_api()


async def lose_journal(redis):
    await redis.delete(keys.JOURNAL)


async def overrun_journal(redis):
    for _ in range(3):
        await redis.xadd(keys.JOURNAL, {"other": b"\x90"}, maxlen=2, approximate=False)


async def keep_journal(redis):
    pass


@pytest.mark.parametrize("mishap", [keep_journal, lose_journal, overrun_journal])
async def test_a_change_through_one_process_is_never_missed_by_the_other(pair, mishap):
    one, other = pair
    ann, bob = await one.people("ann", "bob")
    await bob.follow(ann)
    posts = [await ann.post("#first") for _ in range(3)]
    await one.settle()
    reader = other.client(bob.token)

    async def after(change):
        await reader.get(PAGE)
        await reader.feed("tag:first")
        await change
        await mishap(one.world.cache_redis)
        return [edge["node"] for edge in (await reader.get(PAGE))["edges"]]

    assert (await after(ann.edit(posts[2], text="edited")))[0]["text"] == "edited"
    assert await reader.feed("tag:first") == posts[1::-1]
    assert (await after(ann.update_profile(displayName="A")))[0]["author"] == {"displayName": "A"}
    liked = (await after(bob.like(posts[2])))[0]
    assert (liked["likeCount"], liked["viewerHasLiked"]) == (1, True)
    assert (await after(bob.on_post("bookmark", posts[2])))[0]["viewerHasBookmarked"]
    assert (await after(bob.repost(posts[2])))[0]["viewerHasReposted"]
    assert len(await after(ann.delete(posts[0]))) == 2
    assert len(await after(one.service.hide(posts[1]))) == 1
    await after(ann.edit(posts[2], text="#first"))
    assert await reader.feed("tag:first") == [posts[2]]
    assert await after(ann.block(bob)) == []
    assert (
        await refusal(after(bob.get("mutation { signOut { __typename } }")))
    ).code == "UNAUTHENTICATED"


@pytest.mark.parametrize("page", [PAGE, WEB_PAGE], ids=["plain", "web client"])
async def test_a_warm_page_takes_no_sql_and_two_trips(api, monkeypatch, page):
    ann, bob = await api.people("ann", "bob")
    await bob.follow(ann)
    await bob.follow_tag("cats")
    await bob.like(await ann.post("hello"))
    await ann.repost(await (await api.person("cy")).post("#cats"))
    await api.settle()
    await bob.get(page)
    trips, ask = [], Node._ask
    monkeypatch.setattr(Node, "_ask", lambda *given: trips.append(given) or ask(*given))

    with api.sql() as statements:
        assert len((await bob.get(page))["edges"]) == 3

    assert (statements, len(trips)) == ([], 2)


async def test_flags_are_right_below_what_is_cached_of_them(api, monkeypatch):
    monkeypatch.setattr("fanline.model.details.NEWEST_REACTIONS", 2)
    ann = await api.person("ann")
    posts = [await ann.post("p") for _ in range(6)]
    for post in posts[1:]:
        await ann.like(post)

    flags = [(await ann.read_post(post, "viewerHasLiked"))["viewerHasLiked"] for post in posts]

    assert flags == [False] + [True] * 5


async def test_statements_for_each_mutation(api):
    ann, bob = await api.people("ann", "bob")
    post = await ann.post("warms what the others share")
    await bob.read_post(post)
    counts = {}
    for name, mutation in {
        "post": ann.post("#hello @bob", idempotencyKey="k"),
        "like": bob.on_post("like", post),
        "unlike": bob.on_post("unlike", post),
        "reply": bob.reply(post, "r"),
        "bookmark": bob.on_post("bookmark", post),
        "repost": bob.on_post("repost", post),
        "follow": bob.follow(ann),
        "unfollow": bob.unfollow(ann),
        "edit": ann.edit(post, text="e"),
        "hide": api.service.hide(post),
        "delete": ann.delete(post),
        "mute": bob.mute(ann),
        "block": bob.block(ann),
        "unblock": bob.unblock(ann),
        "followTag": bob.follow_tag("cats"),
        "createList": bob.create_list("mine"),
        "upsertGroup": ann.upsert_group("club", name="Club"),
        "joinGroup": bob.join("club"),
        "leaveGroup": bob.leave("club"),
        "updateProfile": bob.update_profile(bio="b"),
    }.items():
        with api.sql() as statements:
            await mutation
        counts[name] = len(statements)

    assert counts == {
        "post": 1,
        "like": 1,
        "unlike": 3,
        "reply": 4,
        "bookmark": 4,
        "repost": 7,
        "follow": 4,
        "unfollow": 4,
        "edit": 7,
        "hide": 4,
        "delete": 6,
        "mute": 4,
        "block": 8,
        "unblock": 4,
        "followTag": 5,
        "createList": 4,
        "upsertGroup": 9,
        "joinGroup": 7,
        "leaveGroup": 7,
        "updateProfile": 4,
    }


@pytest.mark.parametrize("asked", ["ALIAS: text", "author { ALIAS: id }"])
async def test_what_a_dropped_document_held_goes_without_a_full_collection(start_api, asked):
    api = await start_api(document_cache_bytes=600_000)
    ann = await api.person("ann")
    post = await ann.post("stays in memory")

    async def ask(number):
        await ann.read_post(post, asked.replace("ALIAS", f"{'a' * 70_000}{number}"))
        # As in a server: whatever is still cached gets too old for the frequent collections.
        gc.collect(1)

    await ask(0)
    tracemalloc.start()
    gc.disable()
    try:
        for number in range(1, 41):
            await ask(number)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        gc.enable()
        tracemalloc.stop()

    assert held < 15 * 70_000


async def test_memory_stays_within_its_setting_whatever_is_asked(start_api):
    api = await start_api(memory_cache_bytes=300_000, document_cache_bytes=2_000_000)
    ann = await api.person("ann")
    await api.add_old_posts(ann, 400)
    await ann.home(100)
    api.world.services.cache.memory.clear()
    tracemalloc.start()
    try:
        await ann.home(100)
        for number in range(30):
            await ann.get(
                f"{{ homeTimeline {{ edges {{ node {{ {'a' * 900}{number}: text }} }} }} }}"
            )
        gc.collect()
        full, _ = tracemalloc.get_traced_memory()
        api.world.services.cache.memory.clear()
        gc.collect()
        empty, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert 50_000 < full - empty < 300_000


def test_a_full_memory_turns_most_records_away_but_not_one_that_is_read_often():
    random.seed(1)
    memory = Memory(max_bytes=100_000, max_age_seconds=60)
    kept, admitted, misses = memory.tables["posts"], 0, 0
    for number in range(5000):
        memory.keep(b"%d" % number, "posts", number, object(), 250)
        admitted += number in kept
        if number > 1000 and "popular" not in kept:
            misses += 1
            memory.keep(b"popular", "posts", "popular", object(), 250)
    assert len(kept) == 100
    assert admitted < 500
    assert 0 < misses < 200
