"""The sections that measure posting."""

import asyncio
import statistics
from itertools import cycle, islice

from redis.asyncio import Redis

from benchmarks.contenders import Fanline, Textbook, textbook_store
from benchmarks.drivers import percentiles, timed
from benchmarks.plan import Plan
from benchmarks.queries import NEW_TEXT
from benchmarks.reading import Figures, cpu_seconds, one_round
from benchmarks.stack import THRESHOLDS, Stack, say
from fanline.base.errors import CommandFailed
from fanline.feeds.fanout import TIMELINE
from fanline.feeds.kinds.home import read_home_list
from fanline.stores import event_log
from fanline.stores.cache import keys
from fanline.stores.services import Services
from fanline.usecases.consumers import Dispatcher
from fanline.usecases.posting import Draft, create_post

# A list is rewritten once in so many pushes, and a fair mean has to include that.
_PUSHES_PER_CYCLE = 65
_COPY = "for _, key in ipairs(KEYS) do redis.call('COPY', ARGV[1], key, 'REPLACE') end"


async def _copy(redis: Redis, source: bytes | str, targets: list[bytes] | list[str]) -> None:
    for start in range(0, len(targets), 1000):
        batch = targets[start : start + 1000]
        await redis.eval(_COPY, len(batch), *batch, source)


async def _give_full_timelines(stack: Stack, services: Services, followers: int) -> None:
    """Copies of one reader's: what a push costs depends on a list's size, not on what it holds."""
    reader = stack.dataset.cold_readers(stack.dataset.cold_follows[0])[0]
    await read_home_list(services, reader)
    async with Redis.from_url(stack.cache.url) as redis:
        targets = list(map(keys.home_list, range(1, followers + 1)))
        await _copy(redis, keys.home_list(reader), targets)


async def _job_seconds(services: Services, author: int) -> tuple[int, float]:
    """Posts, and plays the worker: from logging the event to announcing it."""
    post_id = await create_post(services, author, Draft(NEW_TEXT))

    async def job() -> None:
        await event_log.append_pending(services.database)
        await Dispatcher(services, TIMELINE).run_new()

    return post_id, await timed(job())


async def fan_out(stack: Stack, plan: Plan) -> Figures:
    followers = plan.warm_followers
    say(f"Fan-out to {followers:,} warm followers")
    author, ours, theirs = stack.dataset.probes[followers], [], []
    await stack.start_afresh("push")
    async with stack.services() as services, textbook_store(stack) as textbook:
        await _give_full_timelines(stack, services, followers)
        reader = stack.dataset.cold_readers(stack.dataset.cold_follows[0])[0]
        await textbook.build_timeline(reader)
        await _copy(textbook.redis, f"home:{reader}", [f"home:{n + 1}" for n in range(followers)])
        cache_cpu = cpu_seconds([stack.cache])
        for number in range(min(_PUSHES_PER_CYCLE, plan.samples)):
            post_id, seconds = await _job_seconds(services, author)
            ours.append(seconds)
            if number % 4 == 0:
                theirs.append(await timed(textbook.fan_out(author, post_id)))
        cache_cpu = cpu_seconds([stack.cache]) - cache_cpu
        [newest] = await textbook.redis.zrevrange(f"home:{followers}", 0, 0)
        if not int(newest) == post_id == (await services.home_lists.peek(followers)).ids[-1]:
            raise CommandFailed("The last post did not reach the last follower.")
    return {
        "followers": followers,
        "redis_cpu_us_per_insert": cache_cpu / len(ours) / followers * 1e6,
        Fanline.name: statistics.mean(ours) * 1000,
        Textbook.name: statistics.mean(theirs) * 1000,
    }


async def create_posts(stack: Stack, plan: Plan) -> Figures:
    """By the least and the most followed probes in turn, with the worker running."""
    say("createPost")
    probes = stack.dataset.probes
    seconds: dict[int, list[float]] = {min(probes): [], max(probes): []}
    async with Fanline(stack) as fanline:
        await fanline.warm([probes[followers] for followers in seconds])
        await fanline.keep_posting(50, 0.5)
        await stack.drained()
        groups = {"server": fanline.children[:1], "worker": fanline.children[1:]}
        groups["postgres"] = [stack.postgres]
        before = {name: cpu_seconds(group) for name, group in groups.items()}
        for _ in range(plan.samples // 2):
            for followers, taken in seconds.items():
                taken.append(await timed(fanline.writer.send(fanline.post(probes[followers]))))
                # Lets the worker finish, so that no post is charged for the one before it.
                await asyncio.sleep(0.03)
        cpu = {
            f"{name}_cpu_us": (cpu_seconds(group) - before[name]) / (plan.samples // 2 * 2) * 1e6
            for name, group in groups.items()
        }
    return cpu | {"by_followers": {count: percentiles(taken) for count, taken in seconds.items()}}


async def strategies(stack: Stack, plan: Plan) -> Figures:
    """Pure push, pure pull and hybrid: what a post costs, and what its followers' pages do."""
    figures, probes = {}, stack.dataset.probes
    viewers = plan.viewers[: len(plan.viewers) // 2]
    for strategy in THRESHOLDS:
        say(f"Fanline as {strategy}")
        await stack.start_afresh(strategy)
        write_ms, read_ms = {}, {}
        async with Fanline(stack) as fanline:
            await fanline.warm(viewers)
            requests = list(map(fanline.page, viewers))
            pages = await one_round(fanline, requests, plan)
            for followers, author in probes.items():
                readers = [each for each in viewers if each <= followers] or [followers]
                await fanline.writer.send(fanline.post(author))
                await stack.drained()
                await fanline.warm(readers[:100])
                sampled = islice(cycle(readers[:100]), plan.samples // 2)
                taken = [await timed(fanline.reader.send(fanline.page(each))) for each in sampled]
                read_ms[followers] = statistics.median(taken) * 1000
        async with stack.services() as services:
            await _give_full_timelines(stack, services, 10 * plan.warm_followers)
            for followers, author in probes.items():
                repeats = 1 if followers > 10 * plan.warm_followers else 5
                taken = [(await _job_seconds(services, author))[1] for _ in range(repeats)]
                write_ms[followers] = statistics.median(taken) * 1000
        figures[strategy] = pages | {"write_ms": write_ms, "read_ms": read_ms}
    return figures
