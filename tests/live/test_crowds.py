"""Many sockets, many posts, and clients that do not read."""

from fanline.base.ids import global_post_id
from fanline.feeds.live import audience
from fanline.stores.postgres.pools import DatabaseUnavailable
from fanline.usecases.likes import like
from fanline.usecases.mutes_and_blocks import block
from fanline.usecases.reposts import repost
from tests.live.scene import eventually
from tests.live.sockets import events_query

BODY = """text likeCount viewerHasLiked idempotencyKey author { handle viewerFollowState }
    entities { user { handle } }"""
RICH = f"{BODY} quoteOf {{ {BODY} }} repostOf {{ {BODY} quoteOf {{ {BODY} }} }}"
# Each copy of the text makes an event larger, so that few of them fill the buffers.
BULKY = " ".join(f"copy{number}: text" for number in range(40))


async def test_queries_for_a_post_do_not_grow_with_the_sockets(served):
    world, redis = served.world, served.world.cache_redis
    star, stranger = await world.accounts("star stranger")
    sockets, costs = [], []
    for crowd in (2, 2, 16):
        while len(sockets) < crowd:
            fan = await world.account(f"fan{len(sockets)}")
            await served.follow(fan, star)
            sockets.append(await served.socket(await served.token(fan)))
            await sockets[-1].listen(RICH)
        quoted = await world.post(stranger, "hello @star")
        original = await world.post(stranger, "look, @fan0", quote_of_id=quoted)
        _, shared = await repost(served.services, star, original)
        await world.drain()
        for socket in sockets:
            await socket.post()

        await redis.config_resetstat()
        with served.counting_queries() as statements:
            await served.announce(star, shared, original)
            for socket in sockets:
                entity = (await socket.post())["repostOf"]["quoteOf"]["entities"][0]
                assert entity["user"] == {"handle": "star"}
        stats = await redis.info("commandstats")
        reads = sum(stat["calls"] for name, stat in stats.items() if "xrange" in name)
        costs.append((len(statements), reads))

    assert costs[1] == costs[2]
    assert all(costs[2])


async def test_sockets_that_share_an_event_each_get_their_own_view(served):
    world = served.world
    star, rude, liker, other, blocked = await world.accounts("star rude liker other blocked")
    await block(served.services, rude, blocked)
    for fan in (liker, other, blocked):
        await served.follow(fan, star)
    sockets = {}
    parent = await world.post(rude, "rude words")
    await served.settle()
    for who in (liker, other, blocked, star):
        sockets[who] = await served.socket(await served.token(who))
        await sockets[who].listen(RICH)

    quote = await world.post(star, "well", quote_of_id=parent, idempotency_key="mine")
    await like(served.services, liker, quote)
    await served.settle()
    posts = {who: await socket.post() for who, socket in sockets.items()}
    assert {
        who: (post["viewerHasLiked"], bool(post["quoteOf"]), post["idempotencyKey"])
        for who, post in posts.items()
    } == {
        liker: (True, True, None),
        other: (False, True, None),
        blocked: (False, False, None),
        star: (False, True, "mine"),
    }


async def test_an_outage_while_presenting_closes_the_socket_before_its_cursor_moves(
    served, monkeypatch
):
    reader, ann = await served.reader_and("ann")
    token = await served.token(reader)
    socket = await served.socket(token)
    (caught_up,) = await socket.listen("likeCount")

    async def fail(*_):
        raise DatabaseUnavailable

    with monkeypatch.context() as patch:
        patch.setattr(audience, "query_details_for_viewers", fail)
        post = await served.world.post(ann)
        await served.settle()
        assert await socket.close_code() == 1013
    added, _ = await (await served.socket(token)).listen("likeCount", caught_up["liveCursor"])
    assert added["edge"]["node"]["id"] == global_post_id(post)


async def test_a_burst_of_500_posts_drops_no_healthy_client(served):
    reader, ann = await served.reader_and("ann")
    socket = await served.socket(await served.token(reader))
    await socket.listen()
    await served.world.post(ann)
    await served.settle()
    await socket.post()
    rows = await served.world.sql(
        """INSERT INTO posts (id, author_id, text)
           SELECT next_post_id(false), :ann, 'burst' FROM generate_series(1, 500) RETURNING id""",
        ann=ann,
    )

    for row in rows:
        await served.announce(ann, row.id)
    assert [(await socket.post())["id"] for _ in rows] == [global_post_id(row.id) for row in rows]


async def test_a_client_that_stops_reading_is_dropped_delays_nobody_and_resumes(make_scene):
    served = await make_scene(served=True, live_queue_limit=5)
    reader, ann = await served.reader_and("ann")
    token = await served.token(reader)
    healthy, stalled = await served.socket(token), await served.socket(token, narrow=True)
    await healthy.listen()
    await stalled.listen(BULKY)

    posts = set()
    (viewer,) = served.hub.routes.of_viewers()
    while len(viewer.streams) == 2:
        post = global_post_id(await served.world.post(ann, "猫" * 280))
        await served.settle()
        assert (await healthy.post())["id"] == post
        posts.add(post)
        assert len(posts) < 100, "The server buffers without limit."

    messages, code = await stalled.read_to_end()
    assert code == 1013
    events = [message["payload"]["data"]["homeTimelineEvents"] for message in messages]
    assert 0 < len(events) < len(posts)
    events += await (await served.socket(token)).listen(since=events[-1]["liveCursor"])
    assert {event["edge"]["node"]["id"] for event in events[:-1]} == posts


async def test_a_client_that_never_reads_again_is_cut_off(make_scene):
    served = await make_scene(served=True, live_ping_seconds=0.5)
    reader, ann = await served.reader_and("ann")
    token = await served.token(reader)
    page = await (await served.socket(token)).run("{ homeTimeline { liveCursor } }")
    for _ in range(20):
        await served.world.post(ann, "猫" * 280)
    await served.settle()
    before = set(served.server.server_state.connections)

    stalled = await served.socket(token, narrow=True)
    (connection,) = served.server.server_state.connections - before
    await stalled.start(events_query(BULKY), since=page["data"]["homeTimeline"]["liveCursor"])
    await eventually(lambda: connection.transport.get_write_buffer_size())
    await eventually(lambda: connection.disconnected and not served.hub.routes)


async def test_an_unanswered_ping_closes_with_a_code_after_which_clients_reconnect(make_scene):
    served = await make_scene(served=True, live_ping_seconds=0.3)
    socket = await served.socket(await served.token(await served.world.account("reader")))
    socket.connection.transport.pause_reading()
    await eventually(lambda: not served.process.connections)
    socket.connection.transport.resume_reading()
    assert await socket.close_code() == 1013


async def test_a_mention_is_the_viewers_own_only_for_the_one_mentioned(served):
    star, *fans = await served.world.accounts("star ann bob cat")
    sockets = []
    for fan in fans:
        await served.follow(fan, star)
        sockets.append(await served.socket(await served.token(fan)))
        await sockets[-1].listen("entities { user { isViewer } }")

    for mentioned, handle in enumerate(["ann", "bob", "cat"]):
        await served.world.post(star, f"hello @{handle}")
        await served.settle()
        seen = [(await socket.post())["entities"][0]["user"]["isViewer"] for socket in sockets]
        assert seen == [number == mentioned for number in range(3)]
