"""Two API processes and two workers, behind PgBouncer in transaction mode."""

import json

import httpx
import pytest

from fanline.tools.local.ports import HOST, free_port
from tests.support.crowd import crowd_of
from tests.support.deployment import stores, together, until
from tests.support.pgbouncer import PgBouncer
from tests.support.processes import worker

pytestmark = pytest.mark.slow

SERVER_CONNECTIONS = 4
WORKER_PORT = free_port()


@pytest.fixture(scope="module")
async def crowd():
    async with stores() as deployment:
        bouncer = PgBouncer(deployment.folder / "bouncer", deployment.postgres, SERVER_CONNECTIONS)
        await together(deployment.own(bouncer).start)
        deployment.settings |= {"database_url": bouncer.url, "database_pgbouncer": True}
        with_port = worker(deployment.settings, worker_metrics_port=WORKER_PORT)
        deployment.workers.append(deployment.own(with_port))
        await deployment.start_parts(apis=2, workers=1)
        async with crowd_of(deployment, listeners=4) as crowd:
            yield crowd


async def test_they_share_the_work_over_a_few_connections(crowd):
    async def both_workers_have_fanned_out():
        counts = [
            sample.value
            for sample in await crowd.gateway.samples()
            if sample.name == "fanout_latency_seconds_count" and sample.labels["role"] == "worker"
        ]
        return len(counts) == 2 and all(counts)

    async with crowd.busy(steps_per_second=60):
        await crowd.progress(60)
        await until(both_workers_have_fanned_out, "both workers")
    assert crowd.own_posts_missed == []
    await crowd.check()
    others = """SELECT count(*) FROM pg_stat_activity
                WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""
    assert await crowd.deployment.value(others) <= SERVER_CONNECTIONS


async def test_any_process_gives_the_metrics_of_all(crowd):
    deployment, gateway = crowd.deployment, crowd.gateway
    pages = sum(
        [
            await gateway.metric("timeline_fetch_latency_seconds_count", api, "process")
            for api in deployment.apis
        ]
    )
    posts = await deployment.value("SELECT count(*) FROM events WHERE kind = 'PostCreated'")
    expected = {
        "timeline_fetch_latency_seconds_count": pages,
        "fanout_latency_seconds_count": posts,
        "open_sockets": 4,
        "fanline_process": 4,
    }

    async def agree():
        return all(
            [
                await gateway.metric(name, api) == value
                for api in deployment.apis
                for name, value in expected.items()
            ]
        )

    await until(agree, f"both APIs to report {expected}")
    async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
        own = await client.get(f"http://{HOST}:{WORKER_PORT}/metrics?scope=process")
    assert 'role="worker"' in own.text
    assert 'role="api"' not in own.text

    status = json.loads((await deployment.command("status", "--json")).stdout)
    assert status["processes"] == {"api": 2, "worker": 2}
    assert status["open_sockets"] == 4
    assert status["fanout_p99_seconds"] > 0
    assert 0 < status["cache_hit_rate"] < 1


async def test_a_rolling_restart_loses_nothing(crowd):
    deployment = crowd.deployment
    async with crowd.busy():
        for api, its_worker in zip(deployment.apis, deployment.workers, strict=True):
            await together(api.restart, its_worker.restart)
            await crowd.progress()
    await crowd.check(allowed_errors={"NO_CONNECTION"})
