"""The sections that show a cost staying flat as a group or a bell grows, and webhooks' rate."""

import asyncio
import statistics
import time

from aiohttp import web

from benchmarks.contenders import Fanline
from benchmarks.drivers import request, timed
from benchmarks.plan import Plan
from benchmarks.queries import NEW_TEXT
from benchmarks.reading import Figures
from benchmarks.stack import Stack, say
from fanline.base.errors import CommandFailed
from fanline.base.ids import parse_post_id
from tests.support.deployment import until
from tests.support.receiver import SECRET, receiving

_MAKE_GROUP = "mutation ($key: String!) { upsertGroup(input: {key: $key}) { group { id } } }"
_DELETE_GROUP = "mutation ($key: String!) { deleteGroup(key: $key) { deletedId } }"
_GROUP_POST = """mutation ($key: String!, $text: String!) {
    createPost(input: {text: $text, groupKey: $key}) { post { id } } }"""
_BELL = """{ viewer { unreadNotificationCount notifications { edges { node {
    kind actorCount isUnread actors { handle } post { text } } } } } }"""
_ADD_MEMBERS = """
    INSERT INTO group_members SELECT number, id FROM groups, generate_series(2, $2) AS number
    WHERE key = $1 AND deleted_at IS NULL
"""
# As the API would write them, so that the worker makes the notification.
_ADD_LIKES = """
    WITH liked AS (INSERT INTO likes SELECT $1, generate_series(11, 10 + $3) RETURNING user_id)
    INSERT INTO pending_events (kind, account_id, body)
    SELECT 'Liked', user_id, jsonb_build_object(
        'kind', 'Liked', 'account_id', user_id, 'other_id', $2::bigint, 'post_id', $1::bigint)
    FROM liked
"""
_ADD_EVENTS = """
    INSERT INTO pending_events (kind, account_id, body)
    SELECT 'Blocked', 1, '{"kind": "Blocked", "account_id": 1, "other_id": 2}'
    FROM generate_series(1, $1)
"""


async def group_size(stack: Stack, plan: Plan) -> Figures:
    """A post and a deletion, until each is answered."""
    say("Small and large groups")
    sizes = (10, plan.large_group)
    posting = {size: [] for size in sizes}
    async with Fanline(stack) as fanline:
        send = fanline.writer.send
        for size in (2, *sizes):
            await send(request(1, _MAKE_GROUP, key=str(size)))
            await stack.sql(_ADD_MEMBERS, str(size), size)
        await stack.sql("ANALYZE group_members")
        for _ in range(plan.samples // 2):
            for size in sizes:
                posting[size].append(
                    await timed(send(request(1, _GROUP_POST, key=str(size), text=NEW_TEXT)))
                )
                await asyncio.sleep(0.03)
        # Without a worker, so that one group's erasure does not slow the other's deletion.
        fanline.children[1].kill()
        deleting = {
            size: await timed(send(request(1, _DELETE_GROUP, key=str(size))))
            for size in (2, *sizes)
        }
    return {
        size: {
            "post_ms": statistics.median(posting[size]) * 1000,
            "delete_ms": deleting[size] * 1000,
        }
        for size in sizes
    }


async def bell(stack: Stack, plan: Plan) -> Figures:
    say("The bell, with few likes and with many")
    authors = {10: 1, plan.many_likes: 2}
    taken = {likes: [] for likes in authors}
    async with Fanline(stack) as fanline:
        for likes, author in authors.items():
            made = await fanline.writer.data(fanline.post(author))
            await stack.sql(
                _ADD_LIKES, parse_post_id(made["createPost"]["post"]["id"]), author, likes
            )
            await fanline.drained()
            [edge] = (await fanline.reader.data(request(author, _BELL)))["viewer"]["notifications"][
                "edges"
            ]
            if edge["node"]["actorCount"] != likes:
                raise CommandFailed(f"{likes} likes gave {edge}.")
        for _ in range(plan.samples):
            for likes, author in authors.items():
                taken[likes].append(await timed(fanline.reader.send(request(author, _BELL))))
    return {likes: {"read_ms": statistics.median(each) * 1000} for likes, each in taken.items()}


async def webhooks(stack: Stack, plan: Plan) -> Figures:
    """One worker, to a receiver on this machine that checks each signature and takes 20 ms."""
    say("Webhooks")

    async def slowly(_: object) -> web.Response:
        await asyncio.sleep(0.02)
        return web.Response(status=204)

    async with (
        receiving() as receiver,
        Fanline(stack, webhook_url=receiver.url, webhook_secret=SECRET),
    ):
        receiver.answer = slowly
        await until(
            lambda: stack.sql("SELECT FROM consumers WHERE name = 'webhooks'"), "the worker"
        )
        started = time.perf_counter()
        await stack.sql(_ADD_EVENTS, plan.crowd)
        await until(lambda: len(receiver.accepted) == plan.crowd, "every webhook")
        return {"per_second": plan.crowd / (time.perf_counter() - started)}
