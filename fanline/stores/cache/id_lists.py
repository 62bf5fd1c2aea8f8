"""Lists of post ids, each one Redis string. A list is absent, or complete above its floor.

    header   R for ready or L for a lease, the stamp, the floor, the note's length
    note     whatever the list was built from; for a lease, a random token
    ids      8 bytes each, little-endian, ascending
    slack    empty slots, so that most pushes overwrite a few bytes and Redis never over-allocates
    trailer  the newest id, where the ids end, the number of empty slots

Filling works as for records, except that a lease is itself a list: it collects what is pushed
while its holder reads PostgreSQL.
"""

import secrets
import struct
from array import array
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from fanline.stores.cache.backend import Run, Script
from fanline.stores.cache.client import Cache, CacheUnavailable

_HEADER = struct.Struct("<cqqI")
_TRAILER = struct.Struct("<qIH")
_READY, _LEASE = b"R", b"L"
_MAX_SLACK = 64
# The slack, and the view of the ids.
_SPARE_BYTES = 8 * _MAX_SLACK + 400
_PUSH = Script("id_list.lua", "push_id.lua")
_STORE = Script("id_list.lua", "store_lists.lua")


class IdList(NamedTuple):
    ids: Sequence[int]
    """Ascending. May name posts that have been deleted since."""
    floor: int
    note: bytes = b""


Owner = TypeVar("Owner")
Select = Callable[[list[Owner], int], Awaitable[Mapping[Owner, IdList]]]
"""Builds the lists of the given owners from PostgreSQL, with at most so many ids in each."""


def from_newest(descending_ids: Sequence[int], size: int, note: bytes = b"") -> IdList:
    """Makes a list from a query that asked for one id more than `size`, to learn the floor."""
    floor = descending_ids[size] if len(descending_ids) > size else 0
    return IdList(array("q", descending_ids[:size][::-1]), floor, note)


class IdLists(Generic[Owner]):
    """One kind of list, of which each owner may have one."""

    def __init__(self, cache: Cache, key: Callable[[Owner], bytes], cap: int) -> None:
        self._cache = cache
        self._key = key
        self._cap = cap
        self._slack = min(_MAX_SLACK, cap // 3)

    async def peek(self, owner: Owner) -> IdList | None:
        """The list if it is cached. Fills nothing."""
        values = await self._cache.get((self._key(owner),))
        return self._unpack(values[0]) if values else None

    async def get_shared(
        self, owners: Sequence[Owner], select: Select[Owner], as_of: int | None = None
    ) -> Collection[IdList]:
        """For lists that many read, so processes keep them. A push has to `outdate` its list."""
        cache, memory = self._cache, self._cache.memory
        kept: dict[Owner, IdList] = memory.tables[self._key]
        if as_of is None or not cache.has_caught_up(as_of):
            as_of = cache.reads
            if any(each in kept for each in owners):
                await cache.get(())
        lists = [*filter(None, map(kept.get, owners))] if cache.has_caught_up(as_of) else []
        if len(lists) == len(owners):
            return lists
        missing = {self._key(each): each for each in owners if not lists or each not in kept}
        with memory.watching(missing) as unchanged:
            found = await self.get([*missing.values()], select)
            for key in unchanged:
                id_list = found[missing[key]]
                memory.keep(
                    key, self._key, missing[key], id_list, 8 * len(id_list.ids) + _SPARE_BYTES
                )
        return [*lists, *found.values()]

    async def get(self, owners: Sequence[Owner], select: Select[Owner]) -> dict[Owner, IdList]:
        if not owners:
            return {}
        values = await self._cache.get(list(map(self._key, owners)))
        found: dict[Owner, IdList] = {}
        to_fill: list[Owner] = []
        only_to_read: list[Owner] = []
        for owner, value in zip(owners, values or [None] * len(owners), strict=True):
            if id_list := self._unpack(value):
                found[owner] = id_list
            else:
                (only_to_read if value and value[:1] == _LEASE else to_fill).append(owner)
        if to_fill or only_to_read:
            found.update(await self._fill(to_fill, only_to_read, select))
        return found

    async def push(self, owners: Sequence[Owner], post_id: int) -> None:
        """Inserts the id in order, once, into those of the lists that exist."""
        arguments = (self._cap, self._slack, post_id.to_bytes(8, "little"))
        await self._cache.run(Run(_PUSH, list(map(self._key, owners)), arguments))

    def pushing(self, pushes: Sequence[tuple[Owner, int]]) -> Run:
        """As `push`, with an id for each list, for the caller to run."""
        keys = [self._key(owner) for owner, _ in pushes]
        ids = [post_id.to_bytes(8, "little") for _, post_id in pushes]
        return Run(_PUSH, keys, (self._cap, self._slack, b""), ids)

    async def drop(self, owners: Sequence[Owner]) -> None:
        await self._cache.delete(list(map(self._key, owners)), outdate=())

    async def _fill(
        self, to_fill: list[Owner], only_to_read: list[Owner], select: Select[Owner]
    ) -> Mapping[Owner, IdList]:
        cache, stamp = self._cache, self._cache.epoch
        keys, token = list(map(self._key, to_fill)), secrets.token_bytes(16)
        is_leased = await cache.lease(keys, _pack(_LEASE, stamp, IdList((), 0, token), 0))
        lists = await select(to_fill + only_to_read, self._cap - self._slack)
        if is_leased:
            shared = (self._cap, self._slack, token, cache.max_age_seconds)
            values = [_pack(_READY, stamp, lists[each], self._slack) for each in to_fill]
            with suppress(CacheUnavailable):
                await cache.run(Run(_STORE, keys, shared, values))
        return lists

    def _unpack(self, value: bytes | None) -> IdList | None:
        if value is None:
            return None
        state, stamp, floor, note_length = _HEADER.unpack_from(value)
        if state != _READY or stamp < self._cache.epoch:
            return None
        ids_start = _HEADER.size + note_length
        _, ids_end, _ = _TRAILER.unpack_from(value, -_TRAILER.size)
        # A view, not a copy: a page looks at a few dozen of the ids.
        ids = memoryview(value)[ids_start:ids_end].cast("q")
        return IdList(ids, floor, value[_HEADER.size : ids_start])


def _pack(state: bytes, stamp: int, id_list: IdList, free_slots: int) -> bytes:
    ids, floor, note = id_list
    body = _HEADER.pack(state, stamp, floor, len(note)) + note + struct.pack(f"<{len(ids)}q", *ids)
    newest = ids[-1] if ids else floor
    return body + bytes(8 * free_slots) + _TRAILER.pack(newest, len(body), free_slots)
