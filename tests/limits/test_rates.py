import asyncio
import sys
import uuid
from contextlib import AsyncExitStack

import pytest
from redis.asyncio import Redis

from fanline.base.errors import RateLimited
from fanline.edge.limits import counters
from fanline.edge.limits.rates import RateLimiter
from fanline.settings import Settings
from fanline.settings.rates import Action
from fanline.tools.local.redis import RedisServer

ANOTHER_PROCESS = """
import asyncio, sys
from redis.asyncio import Redis
from fanline.base.errors import RateLimited
from fanline.edge.limits import counters
from fanline.edge.limits.rates import Action, RateLimiter
from fanline.settings import Settings

async def main(url, account):
    counters.TIMEOUT_SECONDS = 30
    limiter = RateLimiter(Settings(rate_limits="post=10/1h"), Redis.from_url(url))
    for _ in range(7):
        await limiter.spend(Action.POST, int(account), None)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture
def alice():
    return uuid.uuid4().int >> 80


@pytest.fixture
def office():
    return f"office-{uuid.uuid4()}"


@pytest.fixture
async def make_limiter(queue_url, monkeypatch):
    # A busy machine must not look like a frozen Redis.
    monkeypatch.setattr(counters, "TIMEOUT_SECONDS", 30)
    async with AsyncExitStack() as stack:

        def make(rate_limits, url=queue_url):
            redis = Redis.from_url(url)
            stack.push_async_callback(redis.aclose)
            return RateLimiter(Settings(rate_limits=rate_limits), redis)

        yield make


async def allowed(limiter, *what):
    try:
        await limiter.spend(*what)
    except RateLimited:
        return False
    return True


async def count_allowed(tries, limiter, *what):
    return sum([await allowed(limiter, *what) for _ in range(tries)])


async def test_a_refusal_says_when_to_come_back(make_limiter, alice):
    limiter = make_limiter("post.account=3/1h")
    assert await count_allowed(3, limiter, Action.POST, alice, None) == 3
    with pytest.raises(RateLimited, match="posts for this account: the limit is 3") as refusal:
        await limiter.spend(Action.POST, alice, None)
    assert 3500 < refusal.value.extensions["retryAfterSeconds"] <= 3600
    assert await allowed(limiter, Action.POST, alice + 1, None)
    assert await allowed(limiter, Action.SEARCH, alice, None)


async def test_processes_share_a_limit(make_limiter, queue_url, alice):
    other = await asyncio.create_subprocess_exec(
        sys.executable, "-c", ANOTHER_PROCESS, queue_url, str(alice)
    )
    assert await other.wait() == 0
    assert await count_allowed(10, make_limiter("post=10/1h"), Action.POST, alice, None) == 3


async def test_blocks_add_up_to_exactly_the_limit_under_a_burst(make_limiter, alice):
    limiters = [make_limiter("request=503/1h") for _ in range(3)]
    burst = [allowed(each, Action.REQUEST, alice, None) for _ in range(600) for each in limiters]
    assert sum(await asyncio.gather(*burst)) == 503


async def test_few_requests_and_no_refusals_reach_redis(make_limiter, server_folder, alice):
    with RedisServer(server_folder / "redis") as server:
        limiter = make_limiter("request=1000/1h", server.url)
        assert await count_allowed(3000, limiter, Action.REQUEST, alice, None) == 1000
        async with Redis.from_url(server.url) as redis:
            assert (await redis.info("commandstats"))["cmdstat_incrby"]["calls"] == 50


async def test_many_accounts_share_their_address(make_limiter, alice, office):
    limiter = make_limiter("post.account=2/1h,post.address=5/1h")
    posted = [await count_allowed(9, limiter, Action.POST, alice + n, office) for n in range(4)]
    assert posted == [2, 2, 1, 0]


async def test_guesses_at_one_handle_add_up_across_addresses(make_limiter, office):
    limiter = make_limiter("sign_in.account=3/1h")
    guesses = [await allowed(limiter, Action.SIGN_IN, office, f"{office}-{n}") for n in range(5)]
    assert guesses == [True, True, True, False, False]


async def test_allowance_comes_back_when_the_window_ends(make_limiter, alice):
    limiter = make_limiter("search=1/1s")
    while await allowed(limiter, Action.SEARCH, alice, None):
        pass
    await asyncio.sleep(1.01)
    assert await allowed(limiter, Action.SEARCH, alice, None)


async def test_off_allows_everything(make_limiter, alice, office):
    assert await count_allowed(100, make_limiter("off"), Action.SIGN_UP, alice, office) == 100


@pytest.mark.parametrize("fault", ["stop", "pause"])
async def test_without_redis_each_process_limits_by_itself_until_it_is_back(
    make_limiter, server_folder, monkeypatch, alice, fault
):
    with RedisServer(server_folder / "redis") as server:
        limiter, other = (make_limiter("post=100/1h", server.url) for _ in range(2))
        assert await allowed(limiter, Action.POST, alice + 1, None)
        monkeypatch.setattr(counters, "TIMEOUT_SECONDS", 0.3)
        monkeypatch.setattr(counters, "PAUSE_SECONDS", 1)
        getattr(server, fault)()
        # Waiting for Redis each time would take half a minute.
        async with asyncio.timeout(15):
            assert await count_allowed(110, limiter, Action.POST, alice, None) == 100

        server.resume() if fault == "pause" else server.start()
        monkeypatch.setattr(counters, "TIMEOUT_SECONDS", 30)
        await asyncio.sleep(counters.PAUSE_SECONDS)
        assert await count_allowed(60, limiter, Action.POST, alice + 2, None) == 60
        assert await count_allowed(60, other, Action.POST, alice + 2, None) == 40
