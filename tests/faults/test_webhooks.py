import asyncio
import time
from contextlib import AsyncExitStack
from email.utils import formatdate

import pytest
from aiohttp import web
from pydantic import ValidationError

from fanline.base.tasks import in_background
from fanline.edge.metrics.status import read_status
from fanline.settings import Settings
from fanline.stores import batches, event_log
from fanline.usecases.webhooks import RETRY_SECONDS
from fanline.workers.main import work
from tests.support.deployment import until
from tests.support.receiver import NEXT_SECRET, SECRET, receiving

WAITS = "SELECT extract(epoch FROM due_at - now()) FROM batches WHERE consumer = 'webhooks'"


@pytest.fixture
async def start(start_api):
    async with AsyncExitStack() as stack:

        async def start(**settings):
            receiver = await stack.enter_async_context(receiving())
            hooks = {"webhook_url": receiver.url, "webhook_secret": SECRET}
            api = await start_api(**hooks | settings)
            await batches.register(api.world.services.database, ["webhooks"])
            stack.push_async_callback(
                api.world.sql, "DELETE FROM consumers WHERE name = 'webhooks'"
            )
            return api, receiver

        yield start


async def try_once(api):
    await event_log.append_pending(api.world.services.database)
    await api.world.sql("UPDATE batches SET due_at = now()")
    await api.world.dispatchers()["webhooks"].run_all()


async def test_each_event_comes_signed_with_both_secrets_as_the_query_gives_it(start):
    api, receiver = await start(
        webhook_secret=f"{NEXT_SECRET},{SECRET}", webhook_kinds="liked, NOTIFIED"
    )
    ann, bob = await api.people("ann", "bob")
    await bob.like(await ann.post("猫"))
    await api.settle()

    events, _ = await api.service.events(kinds=["LIKED", "NOTIFIED"])

    assert len(events) == 2
    assert receiver.accepted == {
        event["id"]: {"type": event["kind"], "timestamp": event["occurredAt"], "data": event}
        for event in events
    }


async def test_retries_slow_down_for_three_days_and_then_the_event_is_parked(start):
    api, receiver = await start()

    async def redirect(_):
        return web.Response(status=307, headers={"location": "/elsewhere"})

    receiver.answer = redirect
    await api.person("ann")

    for wait in RETRY_SECONDS:
        await try_once(api)
        [(left,)] = await api.world.sql(WAITS)
        assert wait - 5 < left <= wait
    await try_once(api)

    assert (RETRY_SECONDS[:2], sum(RETRY_SECONDS) // 86_400) == ((1, 5), 3)
    assert receiver.paths == {"/hooks"}
    [parked] = (await read_status(api.world.services)).parked
    assert "307" in parked["last_error"]


@pytest.mark.parametrize(
    ("header", "wait"),
    [
        (lambda: "120", 120),
        (lambda: formatdate(time.time() + 600, usegmt=True), 600),
        (lambda: "9" * 30, 86_400),
        (lambda: "soon", 1),
    ],
)
async def test_retry_after_is_honoured(start, header, wait):
    api, receiver = await start()

    async def busy(_):
        return web.Response(status=429, headers={"retry-after": header()})

    receiver.answer = busy
    await api.person("ann")
    await api.world.sql("UPDATE pending_events SET created_at = now() - interval '1 hour'")
    await try_once(api)

    [(left,)] = await api.world.sql(WAITS)
    assert wait - 5 < left <= wait
    assert "Webhooks are over 300 s behind." in (await read_status(api.world.services)).problems()
    assert "webhook_lag_seconds 36" in (await api.http.get("/metrics")).text


async def test_events_that_hang_or_are_refused_hold_up_nothing_else(start):
    api, receiver = await start(webhook_timeout_seconds=600)

    async def fussy(message):
        if message["type"] == "LIKED":
            await asyncio.Event().wait()
        return web.Response(status=500 if message["type"] == "FOLLOWED" else 200)

    receiver.answer = fussy
    ann, bob = await api.people("ann", "bob")
    await bob.follow(ann)
    await bob.home()

    async with in_background(work(api.world.services)):
        for _ in range(10):
            post = await ann.post("hello")
            await bob.like(post)

            async def has_arrived(post=post):
                heard = [each["data"]["post"] for each in receiver.accepted.values()]
                return {"id": post, "externalId": None} in heard and post in await bob.home()

            await until(has_arrived, "the post")
        await until(lambda: max(map(len, receiver.tries.values())) > 1, "a retry")


@pytest.mark.parametrize(
    "settings",
    [
        {"webhook_secret": ""},
        {"webhook_secret": SECRET.removeprefix("whsec_")},
        {"webhook_secret": "whsec_c2hvcnQ="},
        {"webhook_secret": "whsec_" + "!" * 44},
        {"webhook_kinds": "LIKES"},
        {"webhook_url": "ftp://127.0.0.1/"},
    ],
)
def test_unusable_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Settings(**{"webhook_url": "http://127.0.0.1:1/", "webhook_secret": SECRET} | settings)
