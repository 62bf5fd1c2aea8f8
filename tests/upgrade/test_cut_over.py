"""The moment at which one release's processes have to stop, and the next takes over their work."""

import asyncio
import time

import asyncpg
import msgspec
import pytest

from fanline.base.ids import parse_post_id
from fanline.base.text.tags import tag_id
from fanline.model.events import decode_event
from fanline.model.topics import topics_of_post
from tests.support.deployment import until
from tests.support.people import refusal
from tests.support.processes import run_fanline
from tests.upgrade.conftest import connected, migrate_to

_PARKED = """
    SELECT consumer, kind FROM batches JOIN events ON position = first_position
    WHERE parked_at IS NOT NULL AND last_error IS NOT NULL ORDER BY 1, 2
"""
# Release 1's own: what lets it read, and what it does with any change, a like and an unlike.
RELEASED_STATEMENTS = [
    "SELECT generation, cache_epoch FROM system_state",
    "INSERT INTO outbox (consumer, account_id, event) VALUES ('timeline', 1, '{}')",
    "INSERT INTO post_counts (post_id, likes) VALUES (1, 1)",
    "UPDATE post_counts SET likes = likes - 1",
    "SELECT version_num FROM alembic_version",
]


async def test_release_1_runs_until_the_long_steps_are_over_and_then_only_fails(restore):
    url = await restore()
    async with connected(url) as connection:
        await migrate_to(url, "0008")
        for statement in RELEASED_STATEMENTS:
            await connection.execute(statement)

        started = time.monotonic()
        await migrate_to(url)

        assert time.monotonic() - started > 2, "Its last poll lets it serve from the cache so long"
        for statement in RELEASED_STATEMENTS:
            with pytest.raises(asyncpg.UndefinedTableError):
                await connection.execute(statement)


async def test_parked_entries_stay_parked(old):
    expected = [
        ("search", "PostCreated"),
        ("search", "PostDeleted"),
        ("timeline", "PostCreated"),
        ("timeline", "PostDeleted"),
        ("upkeep", "ReactionErasureDue"),
    ]
    assert await old.world.sql(_PARKED) == expected


async def test_moved_events_are_as_this_release_writes_them(old):
    rows = await old.world.sql("SELECT position, CAST(body AS text) FROM events ORDER BY 1")
    events = {position: decode_event(body) for position, body in rows}
    created = {
        event.post_id: event.topics
        for event in events.values()
        if type(event).__name__ == "PostCreated"
    }
    post = {name: parse_post_id(post_id) for name, post_id in vars(old.posts).items()}
    bob, gus = 2, 7

    assert created == {
        post["parked"]: topics_of_post(bob, [tag_id("river")]),
        post["unfinished"]: topics_of_post(bob, [tag_id("river")]),
        post["unfinished_reply"]: topics_of_post(bob, root_id=post["first"]),
        post["unfinished_repost"]: topics_of_post(gus, is_repost=True),
    }
    # 26 entries, of which five are a post's second. No field, such as a handle, is left over.
    assert list(events) == list(range(1, 21 + 1))
    for position, body in rows:
        assert msgspec.json.decode(body) == msgspec.json.decode(
            msgspec.json.encode(events[position])
        )
    filed = {(topic, at) for at, each in events.items() for topic in getattr(each, "topics", ())}
    assert set(await old.world.sql("SELECT topic, position FROM event_topics")) == filed


async def test_a_process_that_is_too_old_says_so_and_turns_unready(old, upgraded_settings):
    async def is_unready():
        return (await old.http.get("/readyz")).status_code == 503

    assert not await is_unready()

    await old.world.sql("UPDATE deployment_state SET oldest_release = oldest_release + 1")

    await until(is_unready, "the process to notice")
    for request in (old.people.ann.page(), old.service.suspend(old.people.bob)):
        refused = await refusal(request)
        assert (refused.code, "too old" in refused.message) == ("SERVICE_UNAVAILABLE", True)
    assert await old.world.sql("SELECT is_suspended FROM users WHERE handle = 'bob'") == [(False,)]
    started = await asyncio.to_thread(run_fanline, upgraded_settings, "worker")
    assert started.returncode == 1
    assert "too old" in started.stderr
    assert "Traceback" not in started.stderr
