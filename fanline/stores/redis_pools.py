"""Pools of Redis connections on which a lost server is always a ConnectionError."""

from functools import cache
from typing import Any

from redis.asyncio import BlockingConnectionPool
from redis.asyncio.connection import AbstractConnection, SSLConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError


class _Guard(AbstractConnection):
    async def send_packed_command(self, command: Any, check_health: bool = True) -> None:
        try:
            await super().send_packed_command(command, check_health)
        except RuntimeError as error:
            # What uvloop raises for a write to a socket that it has just found closed.
            raise RedisConnectionError(str(error)) from error


@cache
def _guarded(kind: type) -> type:
    """The URL's scheme picks the class: plain, TLS or a Unix socket."""
    return type(kind.__name__, (_Guard, kind), {})


def make_pool(url: str, **options: Any) -> BlockingConnectionPool:
    pool = BlockingConnectionPool.from_url(
        url,
        # One more try, because a pooled connection may have died in a restart.
        retry=Retry(NoBackoff(), 1, supported_errors=(RedisConnectionError,)),
        retry_on_error=[RedisConnectionError],
        **options,
    )
    if issubclass(pool.connection_class, SSLConnection):
        # redis-py would accept a certificate made for any host. Python cannot check only the name.
        given = pool.connection_kwargs
        given.setdefault("ssl_check_hostname", given.get("ssl_cert_reqs") != "none")
    plain: type = pool.connection_class
    pool.connection_class = _guarded(plain)
    return pool
