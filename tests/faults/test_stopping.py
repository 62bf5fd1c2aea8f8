"""A worker stops when it is told to."""

import asyncio
from contextlib import suppress

import pytest

from fanline.workers import runner


async def test_a_loop_that_swallowed_its_cancellation_still_ends(monkeypatch):
    monkeypatch.setattr(runner, "_INSIST_SECONDS", 0.05)
    stop, steps = asyncio.Event(), []

    async def deaf_loop():
        stop.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        steps.append("swallowed")
        await asyncio.Event().wait()

    async def work():
        async with asyncio.TaskGroup() as loops:
            loops.create_task(deaf_loop())

    await asyncio.wait_for(runner.run_until(stop, work()), 30)
    assert steps == ["swallowed"]


async def test_a_crash_ends_the_worker_unasked():
    async def work():
        raise LookupError

    with pytest.raises(LookupError):
        await runner.run_until(asyncio.Event(), work())
