"""/healthz, /readyz, /metrics and the figures of `fanline status`."""

import asyncio

import httpx
import msgspec
import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.routing import Router

from fanline.base.errors import CommandFailed
from fanline.edge.metrics import reports
from fanline.edge.metrics.health import health_routes
from fanline.edge.metrics.status import read_status
from fanline.tools.local.ports import HOST, free_port
from fanline.workers.metrics import worker_metrics
from tests.support.deployment import until

TOKEN = "a-token-for-prometheus"


async def get(world, path, *, address=HOST, headers=None):
    transport = httpx.ASGITransport(Router(health_routes(world.services)), client=(address, 1))
    async with httpx.AsyncClient(transport=transport, base_url="http://fanline") as client:
        return await client.get(path, headers=headers)


async def samples(world, name, path="/metrics"):
    families = text_string_to_metric_families((await get(world, path)).text)
    return [sample for family in families for sample in family.samples if sample.name == name]


async def report_as(world, process, recent=(), seconds=60):
    report = reports.own_report(world.services, "worker")
    report.process, report.recent = process, dict(recent)
    report.valid_until_microseconds = world.services.state.time_microseconds() + seconds * 10**6
    await world.services.queue.redis.hset(reports.KEY, process, msgspec.msgpack.encode(report))


def buckets(histogram, counts):
    return {(f"{histogram}_bucket", (("le", bound),)): count for bound, count in counts.items()}


async def test_a_process_is_ready_with_postgres_alone(make_world):
    await make_world()
    nowhere = f"{HOST}:{free_port()}"
    world = await make_world(
        cache_url=f"redis://:secret@{nowhere}",
        queue_url=f"redis://:secret@{nowhere}",
        opensearch_url=f"http://{nowhere}",
    )
    ready = await get(world, "/readyz", address="203.0.113.5")
    assert ready.status_code == (await get(world, "/healthz")).status_code == 200
    assert ready.json() == {
        "status": "degraded",
        "stores": {"database": "up", "cache": "down", "queue": "down", "search": "down"},
    }
    assert len(await samples(world, "timeline_cache_hit_total")) == 1
    assert "The queue is not answering." in (await read_status(world.services)).problems()


@pytest.mark.parametrize(
    ("token", "address", "headers", "status"),
    [
        (None, HOST, {}, 200),
        (None, "203.0.113.5", {}, 403),
        (None, "203.0.113.5", {"x-forwarded-for": HOST}, 403),
        (None, HOST, {"x-forwarded-for": "203.0.113.5"}, 403),
        (TOKEN, HOST, {}, 401),
        (TOKEN, HOST, {"authorization": f"Bearer {TOKEN[:-1]}"}, 401),
        (TOKEN, HOST, {"authorization": "Bearer 猫".encode()}, 401),
        (TOKEN, "203.0.113.5", {"authorization": f"Bearer {TOKEN}"}, 200),
    ],
)
async def test_who_may_read_metrics(make_world, token, address, headers, status):
    world = await make_world(metrics_token=token)
    response = await get(world, "/metrics", address=address, headers=headers)
    assert response.status_code == status
    assert ("fanout_queue_depth" in response.text) == (status == 200)


async def test_the_backlog_is_counted_in_the_log(world):
    ann = await world.account("ann")
    await world.drain()
    for _ in range(3):
        await world.post(ann)
    await world.sql("UPDATE pending_events SET created_at = now() - interval '10 minutes'")
    assert (await samples(world, "fanout_queue_depth"))[0].value == 3
    assert 600 <= (await samples(world, "search_index_lag_seconds"))[0].value < 900
    assert (await read_status(world.services)).problems()[-2:] == [
        "Fan-out takes over 30 s.",
        "The search index is over 300 s behind.",
    ]
    await world.drain()
    assert (await samples(world, "fanout_queue_depth"))[0].value == 0
    bounds = {
        sample.labels["le"] for sample in await samples(world, "fanout_latency_seconds_bucket")
    }
    assert bounds >= {"0.1", "0.5", "1.0", "5.0", "10.0", "30.0"}


async def test_a_killed_process_drops_out(world):
    await report_as(world, "running:1")
    await report_as(world, "killed:2", seconds=-1)
    listed = {sample.labels["process"] for sample in await samples(world, "fanline_process")}
    assert "running:1" in listed
    assert "killed:2" not in listed
    assert await world.services.queue.redis.hkeys(reports.KEY) == [b"running:1"]
    assert len(await samples(world, "fanline_process", "/metrics?scope=process")) == 1
    assert (await get(world, "/metrics?scope=galaxy")).status_code == 400


async def test_status_adds_up_the_processes_before_it_judges(world):
    fetches = "timeline_fetch_latency_seconds"
    hits, misses = ("timeline_cache_hit_total", ()), ("timeline_cache_miss_total", ())
    quick = buckets(fetches, {"0.01": 990, "0.2": 990, "+Inf": 990})
    await report_as(world, "warm:1", {hits: 990} | quick)
    await report_as(world, "cold:2", {misses: 10} | buckets(fetches, {"0.2": 10, "+Inf": 10}))
    status = await read_status(world.services)
    assert (status.cache_hit_rate, status.timeline_p99_seconds) == (0.99, 0.01)
    assert status.fanout_p99_seconds is None

    await report_as(world, "cold:2", {misses: 330} | buckets(fetches, {"0.2": 330, "+Inf": 330}))
    assert (await read_status(world.services)).problems()[-2:] == [
        "The cache hit rate is under 80%.",
        "Timeline p99 is over 100 ms.",
    ]


async def test_status_forgets_what_is_no_longer_recent(make_world, monkeypatch):
    world = await make_world(metrics_report_seconds=0.02)

    async def pages():
        return (await read_status(world.services)).pages

    async def is_forgotten():
        return not await pages()

    async with reports.reporting(world.services, "api"):
        await world.page(await world.account("ann"))
        await until(pages, "the page to be reported")
        monkeypatch.setattr(reports, "RECENT_SECONDS", 0.1)
        await until(is_forgotten, "the page to be forgotten")
    assert await reports.read_reports(world.services) == []


async def test_a_worker_says_when_its_port_is_taken(make_world):
    world = await make_world(worker_metrics_port=(port := free_port()))
    async with await asyncio.start_server(print, HOST, port):
        with pytest.raises(CommandFailed, match=f"FANLINE_WORKER_METRICS_PORT {port}"):
            await worker_metrics(world.services).__aenter__()
