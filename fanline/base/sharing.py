"""Lets many callers share one trip to a store."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class SharedCall(Generic[Item, Result]):
    """One call is in flight at a time, and the items that come meanwhile share the next.

    So the busier a process is, the less each costs, and no answer is older than its question.
    """

    def __init__(self, call: Callable[[list[Item]], Awaitable[Sequence[Result]]]) -> None:
        """`call` gives a result for each item, in order. What it raises, all its askers get."""
        self._call = call
        self._items: list[Item] = []
        self._answers: list[asyncio.Future[Result]] = []
        self._calling: asyncio.Task[None] | None = None

    def ask(self, item: Item) -> asyncio.Future[Result]:
        """The item is sent even if its asker is cancelled."""
        loop = asyncio.get_running_loop()
        if self._calling is None or self._calling.done():
            self._calling = loop.create_task(self._keep_calling())
        self._items.append(item)
        self._answers.append(answer := loop.create_future())
        return answer

    async def finish(self) -> None:
        if self._calling:
            await self._calling

    async def _keep_calling(self) -> None:
        while self._items:
            items, answers, self._items, self._answers = self._items, self._answers, [], []
            try:
                for answer, result in zip(answers, await self._call(items), strict=True):
                    if not answer.done():
                        answer.set_result(result)
            except Exception as error:
                for answer in answers:
                    if not answer.done():
                        answer.set_exception(error)
            except asyncio.CancelledError:
                for answer in (*answers, *self._answers):
                    answer.cancel()
                raise
            # Those just answered ask again in this turn of the loop.
            await asyncio.sleep(0)
