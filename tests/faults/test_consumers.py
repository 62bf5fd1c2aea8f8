"""Events that always fail, events that are handled again, and events that are old."""

import pytest

from fanline.feeds.fanout import TIMELINE
from tests.support.crowd import crowd_of
from tests.support.deployment import stores, together, until


@pytest.fixture(scope="module")
async def crowd():
    async with stores() as deployment:
        await deployment.start_parts()
        async with crowd_of(deployment) as crowd:
            yield crowd


async def test_an_event_that_always_fails_is_parked_shown_and_replayed(crowd):
    deployment, worker = crowd.deployment, crowd.deployment.workers[0]
    author, reader = await crowd.newcomer(), await crowd.newcomer()
    await reader.follow(author)
    await deployment.drained()
    assert await reader.home() == []

    worker.pause()
    stuck = await author.post("No worker can read this one's event")
    await deployment.sql("""
        UPDATE pending_events SET body = jsonb_set(body, '{lost}', body -> 'post_id') - 'post_id'
        WHERE kind = 'PostCreated'""")
    worker.resume()

    async def is_parked():
        # Cuts the back-off short, which would otherwise add up to two minutes.
        await deployment.sql("UPDATE batches SET due_at = now() WHERE last_error IS NOT NULL")
        parked = await deployment.sql("SELECT consumer FROM batches WHERE parked_at IS NOT NULL")
        return {row["consumer"] for row in parked} >= {"timeline", "search"}

    async with crowd.busy():
        later = await author.post("This one overtakes it")
        await until(is_parked, "the event to be parked")
    await deployment.drained()
    assert await reader.home() == [later]
    assert await crowd.streams_behind() == []
    [(position, attempts)] = await deployment.sql(
        "SELECT first_position, attempts FROM batches WHERE consumer = 'timeline'"
    )
    assert attempts > len(TIMELINE.retry_seconds)
    assert await crowd.gateway.metric("outbox_parked_entries", consumer="timeline") == 1
    assert await crowd.gateway.metric("fanout_queue_depth") == 0
    status = await deployment.command("status")
    assert status.returncode == 1
    assert f"Parked: entry {position} for timeline" in status.stdout
    assert "missing required field `post_id`" in status.stdout

    mend = "UPDATE events SET body = body || jsonb_build_object('post_id', body -> 'lost')"
    await deployment.sql(f"{mend} WHERE position = $1", position)
    assert (await deployment.command("replay", "--parked")).returncode == 0
    await deployment.drained()
    assert await reader.home() == [later, stuck]
    assert all("event failed" in line for line in deployment.crashes())
    worker.log.write_text("")
    await crowd.check()


async def test_replaying_everything_twice_changes_nothing(crowd):
    deployment = crowd.deployment
    async with crowd.busy():
        await crowd.progress(20)
        for _ in range(2):
            posts = await deployment.value("SELECT count(*) FROM events WHERE kind = 'PostCreated'")
            replayed = await deployment.command("replay", "--since", "2020-01-01T00:00:00Z")
            assert replayed.returncode == 0, replayed.stderr
            assert int(replayed.stdout.split()[0].replace(",", "")) > posts
    await crowd.check()


async def test_finished_events_are_pruned_after_seven_days(crowd):
    deployment = crowd.deployment
    author = await crowd.newcomer()
    for _ in range(3):
        await author.post("Soon to be old")
    await deployment.drained()
    recent = await deployment.value("SELECT head FROM log_state")
    parked = recent - 2
    await deployment.sql(
        """INSERT INTO batches (consumer, first_position, last_position, parked_at)
           VALUES ('search', $1, $1, now())""",
        parked,
    )
    age = "UPDATE events SET created_at = now() - $1::text::interval WHERE position <= $2"
    await deployment.sql(age, "6 days 23 hours", recent)
    await deployment.sql(age, "7 days 1 hour", recent - 1)

    async def remaining(table="events"):
        return {row["position"] for row in await deployment.sql(f"SELECT position FROM {table}")}

    async def is_pruned():
        return recent - 1 not in await remaining()

    await together(deployment.workers[0].restart)
    await until(is_pruned, "the pruning")
    assert await remaining() == await remaining("event_topics") == {recent, parked}
