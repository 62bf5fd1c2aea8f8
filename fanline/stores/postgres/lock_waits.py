"""Waiting for a lock without holding a connection, or any other lock, meanwhile.

Inside `retrying_locks` a transaction that meets a lock soon rolls back, and the work starts again
after a pause. So those who wait for one row cannot fill the pool and hold up everybody else.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from fanline.base.errors import ServiceUnavailable

LOCK_TIMEOUT_MILLISECONDS = 25
"""Several commits long, so that ordinary contention is a short queue and not a retry."""
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.5

Result = TypeVar("Result")


class LockBusy(ServiceUnavailable):
    def __init__(self) -> None:
        super().__init__("Another change got in the way. Try again.")


@dataclass
class Attempt:
    task: object
    is_retry: bool = False
    has_committed: bool = False


_attempt: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


def repeatable_attempt() -> Attempt | None:
    """The attempt that the caller is part of, unless it has committed and so cannot start again."""
    attempt = _attempt.get()
    # A task inherits the variable from the one that started it, and may outlive that attempt.
    if attempt and attempt.task is asyncio.current_task() and not attempt.has_committed:
        return attempt
    return None


def note_commit() -> None:
    """The change itself is made. A step that only prepares for it, and can be repeated, is not."""
    if attempt := repeatable_attempt():
        attempt.has_committed = True


def has_committed() -> bool:
    attempt = _attempt.get()
    return attempt is not None and attempt.has_committed


def is_retry() -> bool:
    """Whether an earlier attempt has already done what comes before the transaction."""
    attempt = repeatable_attempt()
    return attempt is not None and attempt.is_retry


async def retrying_locks(work: Callable[[], Awaitable[Result]], seconds: float) -> Result:
    """Up to its first commit, `work` must be safe to repeat. Raises LockBusy after `seconds`."""
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE_SECONDS
    attempt = Attempt(asyncio.current_task())
    token = _attempt.set(attempt)
    try:
        while True:
            try:
                return await work()
            except LockBusy:
                if attempt.has_committed or time.monotonic() + pause > deadline:
                    raise
            await asyncio.sleep(random.uniform(pause / 2, pause))
            attempt.is_retry, pause = True, min(2 * pause, _LONGEST_PAUSE_SECONDS)
    finally:
        _attempt.reset(token)


GIVE_WAY = "(SELECT set_config('lock_timeout', :lock_timeout, true)) IS NOT NULL"
"""A condition for the first lock of a statement that has no transaction to set the limit in."""


def lock_timeout() -> str:
    """The parameter of GIVE_WAY."""
    return str(LOCK_TIMEOUT_MILLISECONDS if repeatable_attempt() else 0)
