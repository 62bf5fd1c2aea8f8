"""Release 1's data opens whole, and what its clients hold still works."""

import asyncio
import time
from contextlib import ExitStack

import aiohttp

from fanline.base.ids import MAX_ID
from fanline.search import layout
from fanline.stores import event_log
from tests.support.deployment import together, until
from tests.support.gateway import Gateway
from tests.support.listener import Listener
from tests.support.people import Person, nodes, refusal
from tests.support.processes import run_fanline, serve, worker
from tests.upgrade.conftest import connected
from tests.upgrade.make_fixture import gist

STAGES = ("stopped", "worked", "replayed")
# As if another worker were rebuilding the search index, so that the old one goes on answering.
HOLD_RENEWAL = f"""
    INSERT INTO search_builds (id, state, layout, remaining_id, tended_at)
    VALUES (1, 'building', {layout.VERSION}, {MAX_ID}, 'infinity')
"""


async def assert_answers_as_released(gateway, story, stage, seconds=0):
    deadline = time.monotonic() + seconds
    for row in story.answers:
        asker, query, variables = row["question"]
        expected = [row[each] for each in STAGES[: STAGES.index(stage) + 1] if each in row][-1]
        while True:
            answer = gist(await gateway.send(story.queries[query], variables, story.tokens[asker]))
            if answer == expected or time.monotonic() > deadline:
                break
            await asyncio.sleep(0.1)
        assert answer == expected, (stage, row["question"])


async def test_it_answers_as_the_release_did_and_does_the_work_that_was_left(
    upgraded_settings, old_index, story
):
    async with connected(upgraded_settings.database_url) as database:
        await database.execute(HOLD_RENEWAL)
    with ExitStack() as cleanup:
        api, working = serve(upgraded_settings, **old_index), worker(upgraded_settings, **old_index)
        cleanup.callback(api.kill)
        cleanup.callback(working.kill)
        await together(api.start)
        async with aiohttp.ClientSession() as session:
            gateway = Gateway([api], session)
            await assert_answers_as_released(gateway, story, "stopped")

            # Her cursor is from before the last posts, which she must come to hold all the same.
            ann = Person(gateway, story.tokens["ann"])
            listener = Listener(gateway, ann, since=story.live_cursor)
            listening = asyncio.create_task(listener.keep_listening())
            cleanup.callback(listening.cancel)
            working.start()
            await assert_answers_as_released(gateway, story, "worked", seconds=90)
            await until(lambda: story.posts.unfinished_reply in listener.held, "the stream")
            listening.cancel()
            assert listener.events["TimelineReset"] >= 1
            assert "INVALID_CURSOR" not in gateway.errors

            replay = await asyncio.to_thread(run_fanline, upgraded_settings, "replay", "--parked")
            assert replay.stdout.startswith("5 "), replay.stdout + replay.stderr
            await assert_answers_as_released(gateway, story, "replayed", seconds=90)

            async with connected(upgraded_settings.database_url) as database:
                await database.execute(
                    "UPDATE search_builds SET tended_at = '-infinity' WHERE id = 1"
                )
            await until(lambda: "search uses the new index" in working.logs(), "the new index")
            await assert_answers_as_released(gateway, story, "replayed")
        assert "Traceback" not in api.logs() + working.logs()


async def feed(reader, key):
    query = "query ($key: FeedKey!) { timeline(feed: $key, first: 50) { edges { node { id } } } }"
    return nodes(await reader.get(query, key=key))


def newest_first(old, names):
    return sorted((getattr(old.posts, name) for name in names.split()), reverse=True)


async def test_old_posts_are_in_their_tag_feeds(old):
    for_anyone = "first korean imported imported_late parked unfinished"

    assert await feed(old.visitor, "tag:river") == newest_first(old, f"{for_anyone} muted")
    assert await feed(old.people.ann, "tag:River") == newest_first(old, for_anyone)
    assert await feed(old.visitor, "tag:散歩") == [old.posts.japanese]
    assert await feed(old.visitor, "tag:산책") == [old.posts.korean]


async def test_old_replies_are_in_their_conversations_even_under_deleted_posts(old):
    for post, replies in {
        old.posts.first: "reply deep_reply unfinished_reply",
        old.posts.orphan: "orphan",
        old.posts.imported_reply: "imported_reply imported_deep_reply imported_late_reply",
    }.items():
        assert await feed(old.visitor, f"conversation:{post}") == newest_first(old, replies)


async def test_an_old_mention_names_its_account(old):
    post = await old.visitor.read_post(old.posts.reply, "entities { user { id } }")

    assert post["entities"] == [{"user": None}, {"user": {"id": old.people.ann.id}}]


async def test_an_old_password_signs_in(old, story):
    sign_in = "mutation ($input: SignInInput!) { signIn(input: $input) { user { id } } }"

    session = await old.visitor.get(sign_in, input={"handle": "ann", "password": story.password})

    assert session["user"]["id"] == old.people.ann.id


async def test_an_old_idempotency_key_still_names_its_post(old):
    assert await old.people.ann.post("Sent once", idempotencyKey="once") == old.posts.keyed
    refused = await refusal(old.people.ann.post("Something else", idempotencyKey="once"))
    assert refused.code == "CONFLICT"


async def test_new_accounts_and_posts_take_their_place_beside_the_old(old, story):
    lee = await old.person("lee")
    await old.people.ann.follow(lee)
    reply = await lee.reply(old.posts.deep_reply, "I saw them too")

    assert lee.id not in story.users.values()
    assert reply in await old.people.ann.home()
    parent = await lee.read_post(old.posts.deep_reply, "replyCount")
    assert parent == {"replyCount": 2}


async def test_an_old_import_run_again_adds_nothing(old, upgraded_settings, tmp_path):
    file = tmp_path / "posts.csv"
    file.write_text("id,author,text,created_at\n1,bob,An old map,2019-03-04T05:06:07Z")
    before = await old.world.sql("SELECT id FROM posts ORDER BY id")

    imported = await asyncio.to_thread(run_fanline, upgraded_settings, "import", "posts", file)

    assert imported.returncode == 0, imported.stderr
    assert await old.world.sql("SELECT id FROM posts ORDER BY id") == before


async def test_an_old_post_can_be_edited_hidden_bookmarked_and_liked_again(old):
    ann, lee, post = old.people.ann, await old.person("lee"), old.posts.first
    likers = "likers { edges { node { id } } }"
    before = await lee.read_post(post, likers)
    assert len(nodes(before["likers"])) == 2

    await lee.like(post)
    await ann.on_post("bookmark", post)
    await old.service.edit(post, text="Now by the #lake")

    assert nodes((await lee.read_post(post, likers))["likers"]) == [
        lee.id,
        *nodes(before["likers"]),
    ]
    assert await feed(lee, "tag:lake") == await ann.bookmarks() == [post]
    assert post not in await feed(lee, "tag:river")
    await old.service.hide(post)
    assert await lee.read_post(post) is None


async def test_old_accounts_get_groups_notifications_and_events(old):
    ann, lee = old.people.ann, await old.person("lee")
    _, cursor = await old.service.events()
    await ann.upsert_group("club", access="CLOSED")
    await ann.set_role("club", lee)
    post = await lee.post("@ann hello", groupKey="club")
    await event_log.append_pending(old.world.services.database)
    await old.world.dispatchers()["notifications"].run_all()

    assert (await ann.home())[0] == post
    assert (await ann.bell())[0] == ("MENTION", post, ["lee"], True)
    events, _ = await old.service.events(cursor)
    kinds = [
        event["kind"] for event in events if lee.id == event["actor"]["id"] or event["groupKey"]
    ]
    assert kinds == ["GROUP_JOINED", "GROUP_JOINED", "POST_CREATED", "NOTIFIED"]
