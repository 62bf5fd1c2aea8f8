"""Entries that always fail, entries that are run again, and entries that are old."""

import json

import pytest

from fanline.stores.event_log import MAX_ATTEMPTS
from tests.support.crowd import crowd_of
from tests.support.deployment import stores, together, until


@pytest.fixture(scope="module")
async def crowd():
    async with stores() as deployment:
        await deployment.start_parts()
        async with crowd_of(deployment) as crowd:
            yield crowd


async def test_an_entry_that_always_fails_is_parked_shown_and_replayed(crowd):
    deployment, worker = crowd.deployment, crowd.deployment.workers[0]
    author, reader = await crowd.newcomer(), await crowd.newcomer()
    await reader.follow(author)
    await deployment.drained()
    assert await reader.home() == []

    worker.pause()
    stuck = await author.post("No worker can read this one's entry")
    entry = await deployment.value("""
        UPDATE outbox SET event = event || '{"kind": "Unheard"}'
        WHERE consumer = 'timeline' AND finished_at IS NULL RETURNING id""")
    worker.resume()

    async def is_parked():
        # Cuts the back-off short, which would otherwise add up to two minutes.
        hurry = "UPDATE outbox SET due_at = now() WHERE id = $1 AND last_error IS NOT NULL"
        await deployment.sql(hurry, entry)
        return await deployment.value("SELECT parked_at FROM outbox WHERE id = $1", entry)

    async with crowd.busy():
        later = await author.post("This one overtakes it")
        await until(is_parked, "the entry to be parked")
    await deployment.drained()
    assert await reader.home() == [later]
    assert await crowd.streams_behind() == []
    assert (
        await deployment.value("SELECT attempts FROM outbox WHERE id = $1", entry) >= MAX_ATTEMPTS
    )
    assert await crowd.gateway.metric("outbox_parked_entries", consumer="timeline") == 1
    assert await crowd.gateway.metric("fanout_queue_depth") == 0
    status = await deployment.command("status")
    assert status.returncode == 1
    assert f"Parked: entry {entry} for timeline" in status.stdout
    assert "Unheard" in status.stdout

    mend = "UPDATE outbox SET event = event || $2::jsonb WHERE id = $1"
    await deployment.sql(mend, entry, json.dumps({"kind": "PostCreated"}))
    assert (await deployment.command("replay", "--parked")).returncode == 0
    await deployment.drained()
    assert await reader.home() == [later, stuck]
    assert all("outbox entry failed" in line for line in deployment.crashes())
    worker.log.write_text("")
    await crowd.check()


async def test_replaying_everything_twice_changes_nothing(crowd):
    deployment = crowd.deployment
    async with crowd.busy():
        await crowd.progress(20)
        for _ in range(2):
            began = await deployment.value("SELECT now()")
            replayed = await deployment.command("replay", "--since", "2020-01-01T00:00:00Z")
            assert replayed.returncode == 0, replayed.stderr
            assert not await deployment.sql("SELECT FROM outbox WHERE finished_at < $1", began)
    await crowd.check()


async def test_finished_entries_are_pruned_after_seven_days(crowd):
    deployment = crowd.deployment
    age = """
        INSERT INTO outbox (consumer, account_id, event, created_at, finished_at, parked_at)
        VALUES ('upkeep', 0, '{}', now() - interval '30 days', now() - $1::text::interval,
                now() - $2::text::interval)
        RETURNING id"""
    old = await deployment.value(age, "7 days 1 hour", None)
    recent = await deployment.value(age, "6 days 23 hours", None)
    parked = await deployment.value(age, None, "29 days")

    async def remaining():
        rows = await deployment.sql("SELECT id FROM outbox WHERE account_id = 0")
        return {row["id"] for row in rows}

    async def is_pruned():
        return old not in await remaining()

    await together(deployment.workers[0].restart)
    await until(is_pruned, "the pruning")
    assert await remaining() == {recent, parked}
