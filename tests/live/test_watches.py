"""The live badge and live counts."""

import asyncio
import json
import time
from unittest.mock import AsyncMock, patch

import httpx
import pytest

from fanline.base.ids import global_post_id
from fanline.feeds.bell import mark_notifications_read
from fanline.usecases import groups
from fanline.usecases.external import set_suspended
from fanline.usecases.likes import like, unlike
from fanline.usecases.moderation import set_hidden
from fanline.usecases.mutes_and_blocks import block, mute, unmute
from fanline.usecases.post_deletion import delete_post
from fanline.usecases.reposts import repost
from fanline.usecases.sessions import revoke_sessions

BELL = """subscription {
  notificationUpdates { unreadCount edge { node { kind actors { handle } post { text } } } } }"""
ACTIVITY = """subscription ($ids: [ID!]!) {
  postActivity(postIds: $ids) { id likeCount replyCount repostCount viewerHasLiked } }"""


async def next_value(socket):
    (value,) = (await socket.receive())["payload"]["data"].values()
    return value


async def watch(scene, account, *posts):
    socket = await scene.socket(account and await scene.token(account))
    await socket.start(ACTIVITY, ids=list(map(global_post_id, posts)))
    return socket


async def test_the_badge_starts_with_the_count_and_follows_every_change(served):
    services = served.services
    ann, bob = await served.world.accounts("ann bob")
    own = await served.world.post(ann, "mine")
    await like(services, bob, own)
    await served.settle()
    socket = await served.socket(await served.token(ann))
    await socket.start(BELL)
    assert await next_value(socket) == {"unreadCount": 1, "edge": None}

    reply = await served.world.post(bob, "hi", reply_to_id=own)
    await served.settle()
    arrived = {"kind": "REPLY", "actors": [{"handle": "bob"}], "post": {"text": "hi"}}
    assert await next_value(socket) == {"unreadCount": 2, "edge": {"node": arrived}}
    for change, count in (
        (mute(services, ann, bob), 0),
        (unmute(services, ann, bob), 2),
        (set_suspended(services, bob, True), 0),
        (set_suspended(services, bob, False), 2),
        (set_hidden(services, None, reply, True), 1),
        (set_hidden(services, None, reply, False), 2),
        (delete_post(services, bob, reply), 1),
        (mark_notifications_read(services, ann, 2**62), 0),
    ):
        await change
        await served.settle()
        assert await next_value(socket) == {"unreadCount": count, "edge": None}


async def test_closing_a_group_takes_its_mentions_off_an_outsiders_badge(served):
    ann, bob = await served.world.accounts("ann bob")
    await groups.upsert_group(served.services, bob, "g", {}, may_create=True)
    await served.world.post(bob, "@ann", group_key="g")
    await served.settle()
    socket = await served.socket(await served.token(ann))
    await socket.start(BELL)
    assert (await next_value(socket))["unreadCount"] == 1

    await groups.upsert_group(served.services, bob, "g", {"is_closed": True}, may_create=False)

    assert (await next_value(socket))["unreadCount"] == 0


async def test_counts_come_at_once_and_end_true_even_if_no_announcement_comes(served):
    services = served.services
    ann, bob, cy = await served.world.accounts("ann bob cy")
    post, unseen = await served.world.post(ann), await served.world.post(cy)
    await block(services, cy, bob)
    await served.settle()
    socket = await watch(served, bob, unseen, post, post)
    assert list((await next_value(socket)).values()) == [global_post_id(post), 0, 0, 0, False]

    with patch.object(services.queue, "announce", AsyncMock()):
        await like(services, ann, unseen)
        for fan in (ann, bob):
            await like(services, fan, post)
        await unlike(services, ann, post)
        await repost(services, cy, post)
        await served.world.post(cy, reply_to_id=post)
        await served.settle()

    assert list((await next_value(socket)).values()) == [global_post_id(post), 1, 1, 1, True]


async def test_a_block_stops_a_posts_counts(served):
    ann, bob, cy = await served.world.accounts("ann bob cy")
    lost, kept = await served.world.post(ann), await served.world.post(cy)
    socket = await watch(served, bob, lost, kept)
    for _ in range(2):
        await next_value(socket)

    await block(served.services, ann, bob)
    for count, fan in enumerate((ann, cy), 1):
        for post in (lost, kept):
            await like(served.services, fan, post)
        await served.settle()
        sent = await next_value(socket)
        assert (sent["id"], sent["likeCount"]) == (global_post_id(kept), count)


async def test_loads_and_frames_grow_with_neither_likes_nor_sockets(served):
    ann, *fans = await served.world.accounts(" ".join(f"fan{number}" for number in range(31)))
    post = await served.world.post(ann)
    await served.settle()
    sockets = [await watch(served, fan, post) for fan in fans]
    for socket in sockets:
        await next_value(socket)

    async def frames_until_all_like(socket):
        frames = 1
        while (await next_value(socket))["likeCount"] < len(fans):
            frames += 1
        return frames

    started = time.monotonic()
    with served.counting_queries() as statements:
        for fan in fans:
            await like(served.services, fan, post)
            await served.world.deliver()
        frames = await asyncio.gather(*map(frames_until_all_like, sockets))

    turns = time.monotonic() - started + 1
    assert max(frames) <= turns
    assert 1 <= sum("reaction_counts" in each and "likes" in each for each in statements) <= turns


@pytest.mark.parametrize("query", [BELL, ACTIVITY])
async def test_an_event_stream_starts_with_the_state_and_ends_with_its_token(served, query):
    ann = await served.world.account("ann")
    request = {"query": query, "variables": {"ids": [global_post_id(await served.world.post(ann))]}}
    headers = {"accept": "text/event-stream", "authorization": f"Bearer {await served.token(ann)}"}
    async with (
        httpx.AsyncClient(timeout=30) as http,
        http.stream("POST", served.url, json=request, headers=headers) as response,
    ):
        events = (
            json.loads(line[5:]) async for line in response.aiter_lines() if line[5:7] == " {"
        )
        assert "errors" not in await anext(events)
        await revoke_sessions(served.services, ann)
        assert (await anext(events))["errors"][0]["extensions"]["code"] == "UNAUTHENTICATED"


async def test_too_many_posts_and_a_visitors_bell_are_refused(served):
    assert await (await watch(served, None, *range(1, 102))).error_code() == "BAD_USER_INPUT"
    visitor = await served.socket()
    await visitor.start(BELL)
    assert await visitor.error_code() == "UNAUTHENTICATED"
