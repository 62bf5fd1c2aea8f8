"""A Redis that no process has met may hold old data, so it is emptied, or nothing is believed."""

from collections.abc import Awaitable, Callable

from sqlalchemy import text

from fanline.settings import Settings
from fanline.stores.postgres.pools import Pool

Empty = Callable[[], Awaitable[bool]]
"""Removes every key of one node. False if that is not allowed."""

_IS_KNOWN = text("SELECT EXISTS (SELECT FROM cache_nodes WHERE identity = :identity)")
_REMEMBER = text("INSERT INTO cache_nodes VALUES (:identity) ON CONFLICT DO NOTHING")


class Strangers:
    def __init__(self, settings: Settings, start_epoch: Callable[[str], Awaitable[None]]) -> None:
        self._settings = settings
        self._start_epoch_unless_known = start_epoch
        self._met: set[str] = set()

    async def meet(self, identity: str, empty: Empty | None = None) -> None:
        """A node that can be emptied costs only its own keys. Any other starts a new epoch."""
        if identity in self._met:
            return
        if empty:
            await self._empty_once(identity, empty)
        await self._start_epoch_unless_known(identity)
        self._met.add(identity)

    async def _empty_once(self, identity: str, empty: Empty) -> None:
        # A connection of its own, since the pools are busiest just when the cache is away.
        pool = Pool(self._settings.database_url, self._settings, 1)
        try:
            async with pool.connection() as connection:
                if not await connection.value(_IS_KNOWN, identity=identity) and await empty():
                    await connection.run(_REMEMBER, identity=identity)
        finally:
            await pool.close()
