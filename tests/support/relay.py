"""A TCP relay, for cutting Fanline off from a server that other tests share."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from fanline.tools.local.ports import HOST, free_port


class Relay:
    def __init__(self, url, rewrite=bytes):
        self._rewrite = rewrite
        self._target = urlsplit(url)
        self._port = free_port()
        self._connections = set()
        self.url = url.replace(
            f"{self._target.hostname}:{self._target.port}", f"{HOST}:{self._port}"
        )

    async def start(self):
        self._server = await asyncio.start_server(self._relay, HOST, self._port)

    async def stop(self):
        """Ends open connections, and refuses new ones."""
        # asyncio leaks a connection that it has accepted and, a few turns later, cannot hand over.
        for listener in self._server.sockets:
            asyncio.get_running_loop().remove_reader(listener.fileno())
        for _ in range(5):
            await asyncio.sleep(0)
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections)

    async def _relay(self, reader, writer):
        self._connections.add(task := asyncio.current_task())
        try:
            with suppress(OSError, asyncio.CancelledError):
                target = await asyncio.open_connection(self._target.hostname, self._target.port)
                await asyncio.gather(self._copy(reader, target[1]), self._copy(target[0], writer))
        finally:
            writer.close()
            self._connections.discard(task)

    async def _copy(self, reader, writer):
        try:
            with suppress(OSError):
                while chunk := await reader.read(65_536):
                    writer.write(self._rewrite(chunk))
                    await writer.drain()
        finally:
            writer.close()
