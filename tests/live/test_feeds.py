"""Streams of every kind of feed, and frames that are built late."""

import asyncio

import pytest

from fanline.base.errors import InvalidCursor, NotFound
from fanline.base.ids import global_list_id, global_post_id, global_user_id
from fanline.feeds.kinds import read_key
from fanline.resolvers import live
from fanline.usecases import lists
from fanline.usecases.accounts import update_profile
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.tags import follow_tag
from tests.live.scene import eventually

RESET = ["RELATIONSHIPS_CHANGED"]
EVENTS = """subscription ($feed: FeedKey!, $since: String) {
  timelineEvents(feed: $feed, since: $since) {
    __typename liveCursor ... on PostAdded { edge { node { id text viewerHasLiked } } } } }"""


async def next_event(socket):
    return (await socket.receive())["payload"]["data"]["timelineEvents"]


@pytest.mark.parametrize("away", [False, True], ids=["live", "replayed"])
async def test_one_post_reaches_each_feed_that_holds_it_and_no_other(scene, away):
    services = scene.services
    reader, ann = await scene.world.accounts("reader ann")
    list_id = await lists.create_list(services, reader, "mine")
    await lists.add_to_list(services, reader, list_id, ann)
    await follow_tag(services, reader, "東京")
    first = await scene.world.post(reader)
    await scene.settle()
    own = ["home", f"list:{global_list_id(list_id)}"]
    user, thread = f"user:{global_user_id(ann)}", f"conversation:{global_post_id(first)}"
    phones = {
        key: await scene.phone(reader if key in own else None, key, connected=not away)
        for key in [*own, "public", "tag:東京", "tag:other", user, thread]
    }

    post = await scene.world.post(ann, "#東京")
    reply = await scene.world.post(ann, "#other", reply_to_id=first)
    await scene.settle()

    told = {key: (await p.resume())[:-1] if away else p.read() for key, p in phones.items()}
    assert {key: [post_id for _, post_id in each] for key, each in told.items()} == {
        **{key: [post] for key in ["home", "public", "tag:東京"]},
        **{key: [post, reply] for key in [own[1], user]},
        thread: [reply],
        "tag:other": [],
    }


async def test_a_protected_accounts_posts_are_not_revealed_even_by_their_deletion(scene):
    shy = await scene.world.account("shy")
    await update_profile(scene.services, shy, {"is_protected": True})
    await scene.settle()
    phone = await scene.phone(None, "public")

    await delete_post(scene.services, shy, await scene.world.post(shy))
    assert await phone.hear() == []


async def test_a_post_deleted_just_after_its_author_went_protected_still_leaves(scene):
    shy = await scene.world.account("shy")
    post = await scene.world.post(shy, "#cats")
    await scene.settle()
    phone = await scene.phone(None, "tag:cats", connected=False)

    await update_profile(scene.services, shy, {"is_protected": True})
    await delete_post(scene.services, shy, post)
    await scene.settle()
    assert await phone.resume() == [("deleted", post), "caught up"]


async def test_losing_the_right_to_read_resets_and_a_follow_leaves_public_alone(scene):
    services = scene.services
    reader, ann, bob = await scene.world.accounts("reader ann bob")
    list_id = await lists.create_list(services, reader, "mine")
    await scene.settle()
    keys = [f"user:{global_user_id(ann)}", f"list:{global_list_id(list_id)}", "public"]
    profile, of_list, public = [await scene.phone(reader, key) for key in keys]

    await update_profile(services, ann, {"is_protected": True})
    await lists.delete_list(services, reader, list_id)
    assert await profile.hear() == await of_list.hear() == RESET
    with pytest.raises(NotFound):
        await profile.resume()
    await scene.follow(reader, bob)
    assert await public.hear() == []
    with pytest.raises(InvalidCursor):
        await scene.hub.subscribe(public.caller, read_key("home"), public.position)


async def test_a_visitors_socket_gets_posts_and_clear_refusals(served):
    ann = await served.world.account("ann")
    await served.settle()
    socket, key = await served.socket(), f"user:{global_user_id(ann)}"
    await socket.start(EVENTS, feed=key)
    assert (await next_event(socket))["__typename"] == "CaughtUp"
    await served.world.post(ann, "안녕")
    await served.settle()
    added = await next_event(socket)
    assert added["edge"]["node"]["text"] == "안녕"

    await update_profile(served.services, ann, {"is_protected": True})
    assert (await next_event(socket))["__typename"] == "TimelineReset"
    socket = await served.socket()
    await socket.start(EVENTS, feed=key, since=added["liveCursor"])
    assert (await next_event(socket))["__typename"] == "TimelineReset"
    for code, variables in {
        "NOT_FOUND": {"feed": key},
        "BAD_USER_INPUT": {"feed": "nonsense"},
        "INVALID_CURSOR": {"feed": "public", "since": added["liveCursor"]},
    }.items():
        socket = await served.socket()
        await socket.start(EVENTS, **variables)
        assert (await socket.receive())["payload"][0]["extensions"]["code"] == code


async def test_a_post_deleted_while_its_frame_waits_is_never_sent(served, monkeypatch):
    reader, ann = await served.reader_and("ann")
    socket = await served.socket(await served.token(reader))
    await socket.start(EVENTS, feed="home")
    await next_event(socket)
    events, held, released = live._events, asyncio.Event(), asyncio.Event()

    async def to_a_slow_client(*arguments):
        async for event in events(*arguments):
            yield event
            if type(event).__name__ == "PostAdded":
                held.set()
                await released.wait()

    monkeypatch.setattr(live, "_events", to_a_slow_client)
    monkeypatch.setattr(live, "_KEPT_WAITING_SECONDS", 0)
    socket = await served.socket(await served.token(reader))
    await socket.start(EVENTS, feed="home")
    await next_event(socket)
    _, secret, _ = [await served.world.post(ann, words) for words in ("one", "secret", "three")]
    await served.settle()
    await eventually(held.is_set)
    await delete_post(served.services, ann, secret)
    released.set()

    texts = [(await next_event(socket))["edge"]["node"]["text"] for _ in range(2)]
    assert texts == ["one", "three"]
