import random

import pytest

from fanline.base.ids import MAX_ID
from fanline.feeds.sources import pull_ids
from fanline.model.topics import TopicKind
from fanline.stores.cache import keys
from fanline.stores.cache.id_lists import IdLists, from_newest

# Neighbours up here are one and the same double, and the low half of the id wraps among them.
BASE = (1 << 62) + (1 << 32) - 100


def holding(descending_ids):
    async def select(account_ids, size):
        return {
            each: from_newest(descending_ids[: size + 1], size, b"note") for each in account_ids
        }

    return select


@pytest.mark.parametrize("cap", [1, 2, 3, 10, 200])
async def test_a_list_stays_complete_above_its_floor_whatever_the_order_of_pushes(world, cap):
    chance = random.Random(cap)
    lists = IdLists(world.services.cache, keys.home_list, cap)
    everything = set(chance.sample(range(BASE, BASE + 50), 5))
    await lists.get([1], holding(sorted(everything, reverse=True)))

    for step in range(300):
        post_id = BASE + 50 + step + chance.choice([0, 0, 0, -1, -7, -50, -250])
        everything.add(post_id)
        await lists.push([1], post_id)

        ids, floor, note = await lists.peek(1)
        assert list(ids) == sorted(each for each in everything if each > floor)
        assert min(len(everything), cap * 2 // 3) <= len(ids) <= cap
        assert note == b"note"


async def test_neither_reads_nor_pushes_extend_a_lists_life(world):
    lists = IdLists(world.services.cache, keys.home_list, 3)
    await lists.get([1], holding([BASE]))
    expiry = await world.cache_redis.pexpiretime(keys.home_list(1))

    for step in range(1, 9):
        await lists.push([1], BASE + step)
        await lists.get([1], holding([]))

    assert await world.cache_redis.pexpiretime(keys.home_list(1)) == expiry > 0


async def test_pulling_many_authors_equals_sorting_all_their_posts(world):
    chance = random.Random(1)
    authors = list(range(1, 21))
    posts = {
        post_id: chance.choices(authors, [1 / author**2 for author in authors])[0]
        for post_id in range(1, 1500)
    }
    await world.sql(
        "INSERT INTO post_index SELECT * FROM unnest(CAST(:by AS int[]), CAST(:ids AS int[]))",
        by=list(posts.values()),
        ids=list(posts),
    )

    for _ in range(60):
        some = chance.sample(authors, chance.choice([1, 3, 20]))
        cursor, limit = chance.choice([0, 700, 1490, MAX_ID]), chance.choice([1, 21, 800])
        theirs = [post_id for post_id, author in posts.items() if author in some]
        topics = {TopicKind.AUTHOR: some}
        older = await pull_ids(world.services.database, topics, cursor, limit)
        newer = await pull_ids(world.services.database, topics, cursor, limit, newer=True)
        assert older == [each for each in reversed(theirs) if each < cursor][:limit]
        assert newer == [each for each in theirs if each > cursor][:limit]
