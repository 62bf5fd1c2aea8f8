"""The few commands that the cache needs, on a single Redis."""

import asyncio
import hashlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple, Protocol

from hiredis import pack_command
from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import NoScriptError, ReadOnlyError, ResponseError

from fanline.stores.cache.strangers import Empty
from fanline.stores.redis_pools import make_pool

Argument = bytes | int
Command = tuple[Argument | str, ...]
Values = list[bytes | None]
MeetNode = Callable[[str, Empty], Awaitable[None]]

_SECTIONS = ("server", "replication", "cluster")


class Script:
    """Lua that treats each key alone. ARGV is the shared arguments, then one for each key."""

    def __init__(self, *file_names: str) -> None:
        folder = files("fanline.stores.cache")
        self.source = "\n".join((folder / name).read_text() for name in file_names)
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()


class Run(NamedTuple):
    script: Script
    keys: Sequence[bytes]
    shared: Sequence[Argument]
    per_key: Sequence[Argument] = ()


def joined(runs: Iterable[Run]) -> list[Run]:
    """As few runs as do the same, since a script treats each key alone."""
    parts: dict[tuple[Script, tuple[Argument, ...]], tuple[list[bytes], list[Argument]]] = {}
    for run in runs:
        keys, per_key = parts.setdefault((run.script, tuple(run.shared)), ([], []))
        keys += run.keys
        per_key += run.per_key
    return [
        Run(script, keys, shared, own) for (script, shared), (keys, own) in parts.items() if keys
    ]


class Backend(Protocol):
    async def get(self, keys: Sequence[bytes], of_journal: Command) -> tuple[Values, Any]:
        """The values, and the reply to a command on the journal, in one trip."""

    async def write(
        self, runs: Sequence[Run], keys: Sequence[bytes], of_journal: Sequence[Command] = ()
    ) -> None:
        """Runs the scripts, then deletes the keys, and then runs the commands on the journal."""

    async def check_nodes(self) -> None:
        """Meets every primary again, or raises if one does not answer."""

    async def close(self) -> None: ...


class Witness:
    """Stands in for `master_replid`, which some services hide: a connection that is kept open.

    While it lasts the server is the same one. Once it is lost, the server may be any.
    """

    def __init__(self, pool: ConnectionPool) -> None:
        self._connection = pool.make_connection()
        self._connection.redis_connect_func = None
        self._asking = asyncio.Lock()
        self._has_connected = False
        self._token = ""

    async def token(self) -> str:
        async with self._asking:
            if self._connection.is_connected:
                with suppress(RedisConnectionError):
                    await _ask_on(self._connection, "PING")
                    return self._token
            await self._connection.connect()
            if self._has_connected:
                self._token = secrets.token_hex(8)
            self._has_connected = True
            return self._token

    async def close(self) -> None:
        await self._connection.disconnect(nowait=True)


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
        # A cluster's pipelines then give the journal's entries as raw as `_ask` does.
        del self.redis.response_callbacks["XRANGE"]
        self._witness = Witness(pool)

    async def _on_connect(self, connection: AbstractConnection) -> None:
        try:
            await connection.on_connect()
            info = await self._info(connection, *_SECTIONS)
            if info.get("cluster_enabled") and not self._may_be_clustered:
                raise PartOfCluster
            # A cluster's replica may be asked for the map of slots, and refuses keys by itself.
            if _is_primary(info) or not self._may_be_clustered:
                await self._meet(connection, info)
        except BaseException:
            # redis-py would keep a connection whose check was cut short.
            await connection.disconnect(nowait=True)
            raise

    async def _info(self, connection: AbstractConnection, *sections: str) -> dict[str, Any]:
        parse: Any = self.redis.response_callbacks["INFO"]
        return dict(parse(await _ask_on(connection, "INFO", *sections)))

    async def _meet(self, connection: AbstractConnection, info: dict[str, Any]) -> None:
        if not _is_primary(info):
            # New connections look the name up again, and so find the successor.
            await connection.disconnect(nowait=True)
            await self.redis.connection_pool.disconnect(inuse_connections=False)
            raise ReadOnlyError("The cache's address leads to a replica.")
        # It changes when a Redis restarts or is promoted: the two ways it can go back in time.
        history = info.get("master_replid") or f"{self.address}{await self._witness.token()}"
        await self._meet_node(f"{info.get('run_id')}/{history}", partial(self._empty, connection))

    async def _empty(self, connection: AbstractConnection) -> bool:
        try:
            # Only such a policy says that nobody keeps anything here which must not be lost.
            policy = (await self._info(connection, "memory")).get("maxmemory_policy", "")
            if not policy.startswith("allkeys-"):
                return False
            await _ask_on(connection, "FLUSHDB", "ASYNC")
        except ResponseError:
            return False
        return True

    async def empty(self) -> bool:
        async with self._borrowed() as connection:
            return await self._empty(connection)

    @asynccontextmanager
    async def _borrowed(self) -> AsyncIterator[AbstractConnection]:
        connection = await self.redis.connection_pool.get_connection()
        try:
            yield connection
        finally:
            await self.redis.connection_pool.release(connection)

    async def get(self, keys: Sequence[bytes], of_journal: Command) -> tuple[Values, Any]:
        if not keys:
            return [], (await self._ask(of_journal))[0]
        values, reply = await self._ask(("MGET", *keys), of_journal)
        return values, reply

    async def write(
        self, runs: Sequence[Run], keys: Sequence[bytes], of_journal: Sequence[Command] = ()
    ) -> None:
        then = [("DEL", *keys), *of_journal] if keys else of_journal
        calls = [
            (run.script, (len(run.keys), *run.keys, *run.shared, *run.per_key)) for run in runs
        ]
        try:
            await self._ask(*(("EVALSHA", script.sha, *given) for script, given in calls), *then)
        except NoScriptError:
            await self._ask(*(("EVAL", script.source, *given) for script, given in calls), *then)

    async def _ask(self, *commands: Command) -> list[Any]:
        """`execute_command`, for the commands of every page.

        That packs each key in Python, and spends a turn of the loop on polling the connection.
        """
        pool = self.redis.connection_pool
        packed = b"".join(map(pack_command, commands))  # type: ignore[arg-type]  # A wrong stub.
        is_free = pool.can_get_connection()
        connection = pool.get_available_connection() if is_free else await pool.get_connection()
        try:
            # A failure closes the connection, and sending opens it again.
            with suppress(RedisConnectionError):
                return await _exchange(connection, packed, len(commands))
            return await _exchange(connection, packed, len(commands))
        finally:
            await pool.release(connection)

    async def check_nodes(self) -> None:
        async with self._borrowed() as connection:
            try:
                info = await self._info(connection, *_SECTIONS)
            except RedisConnectionError:
                # It may have died in a restart. Sending opens it again.
                info = await self._info(connection, *_SECTIONS)
            await self._meet(connection, info)

    async def close(self) -> None:
        await self._witness.close()
        await self.redis.aclose()


def _is_primary(info: dict[str, Any]) -> bool:
    return bool(info.get("role", "master") == "master")


async def _exchange(connection: AbstractConnection, packed: bytes, replies: int) -> list[Any]:
    await connection.send_packed_command(packed, check_health=False)
    try:
        return [await connection.read_response() for _ in range(replies)]
    except ResponseError:
        # Or the next command would get the replies that are left.
        if replies > 1:
            await connection.disconnect(nowait=True)
        raise


async def _ask_on(connection: AbstractConnection, *command: str) -> object:
    await connection.send_command(*command)
    return await connection.read_response()
