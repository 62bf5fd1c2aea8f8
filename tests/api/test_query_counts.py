"""What a page costs in SQL does not depend on its size."""

import gc

import pytest

from fanline.model.loaded import Loaded

USER = "id handle followerCount viewerFollowState followsViewer viewerHasMuted"
POST = f"id text likeCount replyCount viewerHasLiked viewerHasReposted author {{ {USER} }}"
PLAIN = "id text createdAt media { url } author { handle displayName avatarUrl }"


def with_neighbours(fields):
    return f"{fields} replyTo {{ {fields} }} quoteOf {{ {fields} }} repostOf {{ {fields} }}"


@pytest.fixture(params=[10_000, 0], ids=["pushed", "pulled"])
async def reader(request, start_api):
    """Ann, whose timeline has a post, a reply, a quote and a repost by each of four people."""
    api = await start_api(celebrity_threshold=request.param)
    ann, eve, *friends = await api.people("ann", "eve", "bob", "cat", "dan", "fay")
    await ann.follow(*friends)
    for friend in friends:
        original = await eve.post("hello @ann")
        await ann.like(original)
        await friend.reply(await friend.post("hi @eve and @nobody"), "and more")
        await friend.quote(original, "look")
        await friend.repost(original)
    await api.settle()
    return ann


async def warm_costs(reader, fields):
    """SQL statements for a warm page of 4 posts, and for one of 16."""
    query = f"query ($n: Int) {{ homeTimeline(first: $n) {{ edges {{ node {{ {fields} }} }} }} }}"
    costs = []
    for size in 4, 16:
        cold = await reader.get(query, n=size)
        with reader.api.sql() as statements:
            assert await reader.get(query, n=size) == cold
        assert len(cold["edges"]) == size
        costs.append(len(statements))
    return costs


async def test_a_warm_page_needs_no_sql_but_one_query_for_counts_and_flags(reader):
    assert await warm_costs(reader, with_neighbours(PLAIN)) == [0, 0]
    assert await warm_costs(reader, "entities { user { handle } }") == [0, 0]
    assert await warm_costs(reader, with_neighbours(POST)) == [1, 1]
    deep = f"likeCount repostOf {{ quoteOf {{ {POST} }} entities {{ user {{ {USER} }} }} }}"
    assert await warm_costs(reader, deep) == [1, 1]


async def test_nested_lists_are_batched(reader):
    for fields in [
        f"ancestors {{ {POST} }}",
        f"replies(first: 2) {{ edges {{ node {{ {POST} }} }} }}",
        f"author {{ posts(first: 2) {{ edges {{ node {{ {POST} }} }} }} }}",
        f"author {{ followers(first: 2) {{ edges {{ node {{ {USER} }} }} }} }}",
    ]:
        small, large = await warm_costs(reader, fields)
        assert 1 <= small == large <= 2, fields


async def test_turning_protected_and_leaving_do_not_touch_followers(api):
    quiet, famous = await api.people("quiet", "famous")
    for fan in await api.people(*(f"fan{number}" for number in range(8))):
        await fan.follow(famous)
        await fan.page()

    costs = []
    for person in quiet, famous:
        await person.page()
        with api.sql() as statements:
            await person.protect()
            await person.delete_account()
        assert not [statement for statement in statements if " follows" in statement]
        costs.append(len(statements))

    assert costs[0] == costs[1]


async def test_what_a_page_loaded_is_freed_without_the_garbage_collector(reader):
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Loaded for each in gc.get_objects())
        await warm_costs(reader, with_neighbours(POST))
        assert sum(type(each) is Loaded for each in gc.get_objects()) <= before
    finally:
        gc.enable()
