"""The operations of one open WebSocket, each in a task that the socket awaits before it ends."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from graphql import OperationType

from fanline.base.errors import RateLimited, ServiceUnavailable
from fanline.base.metrics import REQUESTS
from fanline.base.tasks import stop_tasks
from fanline.edge.execution.errors import errors_of
from fanline.edge.execution.requests import read_request
from fanline.resolvers.context import Context
from fanline.server.runner import Runner
from fanline.server.socket_frames import (
    Close,
    CloseCode,
    Complete,
    ConnectionInit,
    Disconnected,
    Frames,
    Ping,
    Subscribe,
)
from fanline.settings import Settings

Task = asyncio.Task[None]


class SocketOperations:
    def __init__(
        self,
        settings: Settings,
        runner: Runner,
        frames: Frames,
        admit: Callable[[], Awaitable[Context]],
    ) -> None:
        self._limit = settings.max_socket_operations
        self._runner = runner
        self._frames = frames
        self._admit = admit
        self._running: dict[str, Task] = {}
        # A mutation that has begun runs to its end, even if nobody waits for the answer.
        self._mutations: set[Task] = set()
        self._closing: Task | None = None

    async def serve(self) -> None:
        """Ends by raising Disconnected or Close."""
        try:
            await self._frames.send_message("connection_ack")
            while True:
                await self._handle(await self._frames.receive())
        finally:
            others = {*self._running.values(), *filter(None, [self._closing])} - self._mutations
            self._running.clear()
            await stop_tasks(others)
            await asyncio.gather(*self._mutations)

    def end_session(self) -> None:
        """Subscriptions end by themselves, and a `signOut` on this socket still gets its answer."""
        self._close_after({*self._running.values()}, CloseCode.FORBIDDEN, "The session has ended.")

    async def _handle(self, message: object) -> None:
        match message:
            case Subscribe(id=id):
                await self._start(id, message.payload)
            case Complete(id=id):
                if (task := self._running.pop(id, None)) and task not in self._mutations:
                    await stop_tasks([task])
            case Ping():
                await self._frames.send_message("pong")
            case ConnectionInit():
                raise Close(CloseCode.SECOND_INIT, "Too many initialisation requests")

    async def _start(self, id: str, payload: dict[str, Any]) -> None:
        if id in self._running:
            raise Close(CloseCode.DUPLICATE_ID, f"Subscriber for {id} already exists")
        if len(self._mutations.union(self._running.values())) >= self._limit:
            error = RateLimited(f"Only {self._limit} operations may run at once on a socket.", 1)
            await self._frames.send_message("error", id=id, payload=errors_of(error))
        elif self._closing is None:
            self._running[id] = asyncio.create_task(self._run(id, payload))

    async def _run(self, id: str, payload: dict[str, Any]) -> None:
        start = f'{{"type":"next","id":{json.dumps(id)},"payload":'

        async def emit(response: bytes) -> None:
            if self._is_wanted(id):
                await self._frames.send(f"{start}{response.decode()}}}")

        REQUESTS.inc()
        ending: dict[str, Any] = {"kind": "complete"}
        try:
            context = await self._admit()
            operation = await self._runner.prepare(read_request(payload), context)
            # The document's text would otherwise be held for as long as the subscription lasts.
            payload.clear()
            if not self._is_wanted(id):
                return
            if operation.kind is OperationType.MUTATION:
                self._mutations.add(self._running[id])
                self._running[id].add_done_callback(self._mutations.discard)
            await self._runner.run(operation, context, emit)
        except Disconnected:
            return
        except ServiceUnavailable as error:
            # Clients subscribe again after this close code, but not after an error message.
            self._close_after(set(self._mutations), CloseCode.TRY_AGAIN, str(error))
            return
        except Exception as error:
            ending = {"kind": "error", "payload": errors_of(error)}
        if self._is_wanted(id):
            with suppress(Disconnected):
                await self._frames.send_message(id=id, **ending)
            self._running.pop(id, None)

    def _is_wanted(self, id: str) -> bool:
        """False once the client has completed the running operation, and perhaps reused its id."""
        return self._running.get(id) is asyncio.current_task()

    def _close_after(self, tasks: set[Task], code: CloseCode, reason: str) -> None:
        async def close() -> None:
            if tasks:
                await asyncio.wait(tasks)
            await self._frames.close(code, reason)

        self._closing = self._closing or asyncio.create_task(close())
