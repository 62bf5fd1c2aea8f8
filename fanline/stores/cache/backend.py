"""The few commands that the cache needs, on a single Redis."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any, Protocol, cast

from hiredis import pack_command
from redis.asyncio import Redis
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import NoScriptError, ReadOnlyError

from fanline.stores.redis_pools import make_pool

Argument = bytes | int
MeetNode = Callable[[str], Awaitable[None]]

_SECTIONS = ("server", "replication", "cluster")


class Script:
    """Lua that treats each key alone. ARGV is the shared arguments, then one for each key."""

    def __init__(self, *file_names: str) -> None:
        folder = files("fanline.stores.cache")
        self.source = "\n".join((folder / name).read_text() for name in file_names)
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()


class Backend(Protocol):
    async def get(self, keys: Sequence[bytes]) -> list[bytes | None]: ...

    async def delete(self, keys: Sequence[bytes]) -> None: ...

    async def run(
        self,
        script: Script,
        keys: Sequence[bytes],
        shared: Sequence[Argument],
        per_key: Sequence[Argument],
    ) -> None: ...

    async def check_nodes(self) -> None:
        """Meets every primary again, or raises if one does not answer."""

    async def close(self) -> None: ...


def node_identity(info: dict[str, Any]) -> str:
    """Changes when a Redis restarts or is promoted: the two ways it can go back in time."""
    return f"{info['run_id']}/{info['master_replid']}"


class PartOfCluster(Exception):
    """The URL names a node of a cluster, which takes another backend."""


class Node:
    """One Redis. Given an `address`, it is a cluster's, and takes only credentials from the URL."""

    def __init__(
        self, url: str, meet_node: MeetNode, address: tuple[str, int] | None = None
    ) -> None:
        self._meet_node = meet_node
        self._may_be_clustered = address is not None
        pool = make_pool(
            url,
            max_connections=16,
            timeout=None,
            redis_connect_func=self._on_connect,
        )
        options = pool.connection_kwargs
        if address:
            options["host"], options["port"] = address
        self.address = (options.get("host", "localhost"), options.get("port", 6379))
        self.redis = Redis.from_pool(pool)

    async def _on_connect(self, connection: AbstractConnection) -> None:
        try:
            await connection.on_connect()
            await connection.send_command("INFO", *_SECTIONS)
            info: Any = self.redis.response_callbacks["INFO"](await connection.read_response())
            if info.get("cluster_enabled") and not self._may_be_clustered:
                raise PartOfCluster
            # A cluster's replica may be asked for the map of slots, and refuses keys by itself.
            if info["role"] == "master" or not self._may_be_clustered:
                await self._meet(info)
        except BaseException:
            # redis-py would keep a connection whose check was cut short.
            await connection.disconnect(nowait=True)
            raise

    async def _meet(self, info: dict[str, Any]) -> None:
        if info["role"] != "master":
            # New connections look the name up again, and so find the successor.
            await self.redis.connection_pool.disconnect(inuse_connections=False)
            raise ReadOnlyError("The cache's address leads to a replica.")
        await self._meet_node(node_identity(info))

    async def get(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return cast(list[bytes | None], await self._ask("MGET", *keys))

    async def delete(self, keys: Sequence[bytes]) -> None:
        await self._ask("DEL", *keys)

    async def run(
        self,
        script: Script,
        keys: Sequence[bytes],
        shared: Sequence[Argument],
        per_key: Sequence[Argument],
    ) -> None:
        arguments = (len(keys), *keys, *shared, *per_key)
        try:
            await self._ask("EVALSHA", script.sha, *arguments)
        except NoScriptError:
            await self._ask("EVAL", script.source, *arguments)

    async def _ask(self, *command: str | Argument) -> object:
        """`execute_command`, for the commands of every page.

        That packs each key in Python, and spends a turn of the loop on polling the connection.
        """
        pool = self.redis.connection_pool
        packed = pack_command(command)  # type: ignore[arg-type]  # Its stub says a 1-tuple.
        is_free = pool.can_get_connection()
        connection = pool.get_available_connection() if is_free else await pool.get_connection()
        try:
            # Both calls close the connection on any failure, and sending opens it again.
            with suppress(RedisConnectionError):
                await connection.send_packed_command(packed, check_health=False)
                return await connection.read_response()
            await connection.send_packed_command(packed, check_health=False)
            return await connection.read_response()
        finally:
            await pool.release(connection)

    async def check_nodes(self) -> None:
        await self._meet(await self.redis.execute_command("INFO", *_SECTIONS))

    async def close(self) -> None:
        await self.redis.aclose()
