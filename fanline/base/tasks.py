"""Ending background tasks."""

import asyncio
from collections.abc import AsyncIterator, Collection, Coroutine
from contextlib import asynccontextmanager


async def stop_tasks(tasks: Collection[asyncio.Task[None]], retry_seconds: float = 1) -> None:
    # Cancelling is repeated because drivers swallow a cancellation that meets a time-out.
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=retry_seconds)


@asynccontextmanager
async def in_background(*loops: Coroutine[None, None, None]) -> AsyncIterator[None]:
    """Runs the loops for the length of the block."""
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        yield
    finally:
        await stop_tasks(tasks)
        for task in tasks:
            if not task.cancelled():
                task.result()
