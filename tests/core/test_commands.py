import asyncio

from fanline.base.ids import global_post_id
from fanline.stores.cache import keys
from fanline.usecases.follows import follow
from fanline.usecases.sessions import authenticate
from tests.support.processes import run_fanline


async def fanline(world, *arguments):
    return await asyncio.to_thread(run_fanline, world.settings, *arguments)


async def test_verify_finds_a_corrupt_list_and_a_cache_reset_mends_it(world):
    alice, bob = await world.accounts("alice bob")
    await follow(world.services, bob, alice)
    await world.page(bob)
    before_the_post = await world.cache_redis.get(keys.home_list(bob))
    post = await world.post(alice)
    await world.drain()
    await world.cache_redis.set(keys.home_list(bob), before_the_post)

    corrupt = await fanline(world, "verify")
    await fanline(world, "cache", "reset")
    mended = await fanline(world, "verify")

    assert corrupt.returncode == 1
    assert f"@bob: 1 missing, such as {global_post_id(post)}" in corrupt.stdout
    assert mended.returncode == 0
    assert "Compared 8 timelines with 8 posts: no difference." in mended.stdout


async def test_token_prints_a_working_token_or_says_why_not(world):
    alice = await world.account("alice")

    found, unknown = await asyncio.gather(
        fanline(world, "token", "@Alice"), fanline(world, "token", "nobody")
    )

    caller = await authenticate(world.services, f"Bearer {found.stdout.strip()}")
    assert caller.account_id == alice
    assert (unknown.returncode, unknown.stderr) == (
        1,
        "Error: No account has the handle 'nobody'.\n",
    )


async def test_replay_names_the_formats_of_time_that_it_takes(world):
    refused = await fanline(world, "replay", "--since", "last Tuesday")

    assert refused.returncode == 1
    assert "2026-01-31T09:00:00Z" in refused.stderr
