"""Rows cached by key: in Redis, filled under a lease, and in the process (see memory.py).

A reader writes a unique lease into the key, reads PostgreSQL, and stores the row only if its lease
is still there. An invalidation deletes the key and so the lease: a row read before a change is
never stored after it.
"""

import secrets
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from fanline.stores.cache.backend import Run, Script
from fanline.stores.cache.client import Cache, CacheUnavailable
from fanline.stores.cache.memory import SWELLING
from fanline.stores.postgres.database import Database

Id = TypeVar("Id")
Record = TypeVar("Record")

# Anyone can ask for ids that do not exist, so their absence must not fill the cache.
_ABSENCE_SECONDS = 300
SETS_OF_IDS = 30
"""The `swelling` of a record that is mostly such sets."""
_STORE = Script("store_records.lua")
_encode = msgspec.msgpack.Encoder().encode


class Stores(Protocol):
    @property
    def cache(self) -> Cache: ...
    @property
    def database(self) -> Database: ...


class RecordCache(Generic[Id, Record]):
    """A value is (stamp, record), with no record for a missing row. A lease has a stamp below 0."""

    def __init__(
        self,
        record_type: type[Record],
        key: Callable[[Id], bytes],
        select: Callable[[Database, list[Id]], Awaitable[Mapping[Id, Record]]],
        swelling: int = SWELLING,
    ) -> None:
        self._swelling = swelling
        value_type: Any = tuple[int, record_type | None]  # type: ignore[valid-type]
        self._decode = msgspec.msgpack.Decoder(value_type).decode
        self._key = key
        self._select = select

    async def get(
        self, stores: Stores, ids: Collection[Id], *, fill: bool = True, as_of: int | None = None
    ) -> dict[Id, Record]:
        """The records that exist. Without `fill`, those read from PostgreSQL are not cached.

        They are no older than the moment `as_of`, which is now unless given. With an earlier one,
        records that are in memory need no trip.
        """
        if not ids:
            return {}
        cache = stores.cache
        kept: dict[Id, Record] = cache.memory.tables[self]
        found: dict[Id, Record] = {}
        if as_of is None or not cache.has_caught_up(as_of):
            as_of = cache.reads
            known = [each for each in ids if each in kept]
            found = await self._fetch(stores, [each for each in ids if each not in kept], fill)
            if not cache.has_caught_up(as_of):
                return found | await self._fetch(stores, known, fill)
            ids = known
        held = {each: record for each in ids if (record := kept.get(each)) is not None}
        if len(held) < len(ids) and (missing := [each for each in ids if each not in kept]):
            held |= await self._fetch(stores, missing, fill)
        return found | held if found else held

    async def get_one(
        self, stores: Stores, record_id: Id, *, as_of: int | None = None
    ) -> Record | None:
        return (await self.get(stores, (record_id,), as_of=as_of)).get(record_id)

    async def _fetch(self, stores: Stores, ids: list[Id], fill: bool) -> dict[Id, Record]:
        """Makes a trip even for no ids, which brings the memory up to date."""
        cache, memory = stores.cache, stores.cache.memory
        if not ids:
            await cache.get(())
            return {}
        keys = list(map(self._key, ids))
        with memory.watching(keys) as unchanged:
            if (values := await cache.get(keys)) is None:
                return dict(await self._select(stores.database, ids))
            epoch, decode = cache.epoch, self._decode
            found: dict[Id, Record] = {}
            encoded = dict(zip(ids, values, strict=True))
            to_fill: list[Id] = []
            only_to_read: list[Id] = []
            for record_id, value in encoded.items():
                stamp, record = (0, None) if value is None else decode(value)
                if stamp < epoch:
                    (only_to_read if stamp < 0 or not fill else to_fill).append(record_id)
                elif record is not None:
                    found[record_id] = record
            if to_fill or only_to_read:
                found.update(await self._fill(stores, to_fill, only_to_read))
                encoded |= {each: _encode(found.get(each)) for each in to_fill + only_to_read}
            if fill and memory.is_on:
                for key, record_id in zip(keys, ids, strict=True):
                    if key in unchanged:
                        size_bytes = self._swelling * len(encoded[record_id] or b"")
                        memory.keep(key, self, record_id, found.get(record_id), size_bytes)
        return found

    async def _fill(
        self, stores: Stores, to_fill: list[Id], only_to_read: list[Id]
    ) -> Mapping[Id, Record]:
        cache, stamp = stores.cache, stores.cache.epoch
        lease = _encode((-1 - secrets.randbits(62), None))
        is_leased = await cache.lease(list(map(self._key, to_fill)), lease)
        rows = await self._select(stores.database, to_fill + only_to_read)
        if is_leased:
            max_age = cache.max_age_seconds
            for ids, seconds in (
                ([each for each in to_fill if each in rows], max_age),
                ([each for each in to_fill if each not in rows], min(max_age, _ABSENCE_SECONDS)),
            ):
                values = [_encode((stamp, rows.get(each))) for each in ids]
                with suppress(CacheUnavailable):
                    await cache.run(Run(_STORE, [*map(self._key, ids)], (lease, seconds), values))
        return rows
