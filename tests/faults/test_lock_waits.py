"""Something slow, such as an import, holds rows that a crowd wants to change."""

import asyncio
from contextlib import asynccontextmanager

import asyncpg
import pytest

from fanline.base.ids import parse_post_id, parse_user_id
from fanline.stores.postgres.lock_waits import LockBusy, retrying_locks
from tests.support.deployment import until
from tests.support.people import refusal

CROWD = 20
LOCK_ACCOUNT = "SELECT FROM users WHERE id = $1 FOR UPDATE"
LOCK_POST = "SELECT FROM posts WHERE id = $1 FOR UPDATE"


@asynccontextmanager
async def holding(api, statement, row_id):
    connection = await asyncpg.connect(api.world.settings.database_url)
    try:
        async with connection.transaction():
            assert await connection.execute(statement, row_id) == "SELECT 1"
            yield
    finally:
        await connection.close()


def transactions(statements):
    """Each begins by locking the account that acts."""
    return sum("FOR NO KEY UPDATE" in statement for statement in statements)


@pytest.mark.parametrize("change", ["follow", "like"])
async def test_those_who_wait_for_a_row_hold_up_nobody_else(start_api, change):
    api = await start_api(database_timeout_seconds=60)
    fans = await api.people(*(f"fan{number}" for number in range(CROWD)))
    star, stranger = await api.people("star", "stranger")
    post = await star.post("hello")
    await stranger.like(post)
    lock, row_id, target = {
        "follow": (LOCK_ACCOUNT, parse_user_id(star.id), star),
        "like": (LOCK_POST, parse_post_id(post), post),
    }[change]

    async with holding(api, lock, row_id):
        with api.sql() as statements:
            waiters = [asyncio.create_task(getattr(fan, change)(target)) for fan in fans]
        await until(lambda: transactions(statements) >= 2 * CROWD, "the crowd to try again")
        await stranger.post("Nothing to do with them")
        await fans[0].post("Nor has this")
        assert not any(waiter.done() for waiter in waiters)
    await asyncio.gather(*waiters)

    counts = await stranger.read_post(post, "likeCount author { followerCount }")
    assert counts["likeCount"] - 1 + counts["author"]["followerCount"] == CROWD


@pytest.mark.parametrize("deleted", ["account", "post", "group"])
async def test_erasure_holds_no_account_while_it_waits_for_another(start_api, deleted):
    api = await start_api(database_timeout_seconds=2)
    ann, gone, imported = await api.people("ann", "gone", "imported")
    post = await gone.post("hello")
    await gone.upsert_group("club", access="OPEN")
    for person in ann, imported:
        await person.follow(gone)
        await person.join("club")
        if deleted == "post":
            await person.repost(post)
    await api.settle()
    await {
        "account": gone.delete_account,
        "post": lambda: gone.delete(post),
        "group": lambda: gone.on_group("deleteGroup", "club"),
    }[deleted]()
    await api.world.deliver()

    async with holding(api, LOCK_ACCOUNT, parse_user_id(imported.id)):
        with api.sql() as statements:
            erasing = asyncio.create_task(api.world.dispatchers()["upkeep"].run_new())
        await until(lambda: transactions(statements) >= 4, "erasure to let go and try again")
        await ann.post("Nothing to do with it")
    await erasing

    async def is_finished():
        await api.world.dispatchers()["upkeep"].run_all()
        return not await api.world.sql("SELECT 1 FROM batches WHERE consumer = 'upkeep'")

    await until(is_finished, "erasure to finish")


async def test_a_change_that_waits_is_counted_against_its_rate_limit_once(start_api):
    api = await start_api(rate_limits="follow=2/1h")
    ann, star = await api.people("ann", "star")
    async with holding(api, LOCK_ACCOUNT, parse_user_id(star.id)):
        with api.sql() as statements:
            follow = asyncio.create_task(ann.follow(star))
        await until(lambda: transactions(statements) >= 3, "three tries")
    await follow
    await ann.follow(star)
    assert (await refusal(ann.follow(star))).code == "RATE_LIMITED"


async def test_the_wait_has_an_end(start_api):
    api = await start_api()
    ann, star = await api.people("ann", "star")
    impatient = await start_api(database_timeout_seconds=0.5)
    ann.api = impatient
    async with holding(api, LOCK_ACCOUNT, parse_user_id(star.id)):
        assert (await refusal(ann.follow(star))).code == "SERVICE_UNAVAILABLE"
    assert await api.visitor.read_user(star, "followerCount") == {"followerCount": 0}


async def test_work_that_has_committed_is_never_repeated(world):
    accounts = []

    async def work():
        accounts.append(await world.account(f"ann{len(accounts)}"))
        raise LockBusy

    with pytest.raises(LockBusy):
        await retrying_locks(work, 1)
    assert len(accounts) == 1
