"""Records that a process keeps in its own memory, and the journal that says when to drop them.

Deleting keys from the cache also appends them to the journal, a capped Redis stream. Every read of
the cache brings the journal's new entries with it, and the process drops what they name. A process
that cannot find the last entry it read has missed something, and drops everything. So what it
still holds after a read is no older than what Redis would have answered.
"""

import secrets
import time
from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from random import random
from typing import Any

import msgspec

from fanline.stores.cache.backend import Command
from fanline.stores.cache.keys import JOURNAL

JOURNAL_ENTRIES = 4096
"""A process that reads the cache less often than this many changes are made keeps nothing."""
SWELLING = 4
"""How many times its stored size a usual record takes once it is decoded."""
# Every read repeats the last entry, so that one has to be small.
_KEYS_PER_ENTRY = 32
# Nothing depends on it, but it keeps deleted text from lingering in an idle corner.
_MAX_AGE_SECONDS = 300
# Keeping a record that is never read again costs more than fetching it. A popular one soon gets in.
_ADMITTED_WHEN_FULL = 1 / 16
# The key, the bookkeeping and the record's own header, as tracemalloc measures them.
_BYTES_PER_RECORD = 750
# With its share of a dict that does not shrink, and that outlives the document it was made for.
_BYTES_PER_RENDERING = 500

_encode_entry = msgspec.msgpack.Encoder().encode
_decode_entry = msgspec.msgpack.Decoder(list[bytes]).decode

Entry = list[Any]
"""As XRANGE gives it: an id, and a list of one name and its value."""


def appending(keys: Sequence[bytes]) -> list[Command]:
    """The commands that name keys in the journal."""
    # The random name tells apart two entries that got the same id, before and after a flush.
    return [
        (
            *("XADD", JOURNAL, "MAXLEN", "~", JOURNAL_ENTRIES, "*", secrets.token_bytes(8)),
            _encode_entry(keys[start : start + _KEYS_PER_ENTRY]),
        )
        for start in range(0, len(keys), _KEYS_PER_ENTRY)
    ]


class _Kept(msgspec.Struct, gc=False):
    table: dict[Any, Any]
    id: Hashable
    record: object
    expires_at: float
    size_bytes: int
    rendered_in: tuple[dict[int, Any], ...] = ()


class Memory:
    """When it is full, what came first goes first: finding a record then costs one lookup."""

    def __init__(self, max_bytes: int, max_age_seconds: int) -> None:
        self._max_bytes = max_bytes
        self._max_age_seconds = min(max_age_seconds, _MAX_AGE_SECONDS)
        self._epoch = 0
        self._last_entry: Entry | None = None
        self._watched: dict[int, set[bytes]] = {}
        self._by_key: OrderedDict[bytes, _Kept] = OrderedDict()
        self._by_identity: dict[int, _Kept] = {}
        self.is_on = max_bytes > 0
        self.size_bytes = 0
        self.tables: dict[Hashable, dict[Any, Any]] = defaultdict(dict)
        """For each kind of record, those that are kept, by id. None is one known not to exist."""

    @contextmanager
    def watching(self, keys: Iterable[bytes]) -> Iterator[set[bytes]]:
        """Fetch inside this, and keep only what is still in the set: the rest changed meanwhile."""
        unchanged = set(keys)
        self._watched[id(unchanged)] = unchanged
        try:
            yield unchanged
        finally:
            del self._watched[id(unchanged)]

    def keep(
        self, key: bytes, kind: Hashable, id_: Hashable, record: object, size_bytes: int
    ) -> None:
        self._drop(key)
        if self._admits(size_bytes := size_bytes + _BYTES_PER_RECORD):
            table, expires_at = self.tables[kind], time.monotonic() + self._max_age_seconds
            table[id_] = record
            self._by_key[key] = _Kept(table, id_, record, expires_at, size_bytes)
            self._by_identity[id(record)] = self._by_key[key]
            self._grow(size_bytes)

    def _admits(self, size_bytes: int) -> bool:
        if self.size_bytes + size_bytes <= self._max_bytes:
            return True
        return size_bytes <= self._max_bytes and random() < _ADMITTED_WHEN_FULL

    def hold(self, record: object) -> None:
        """Keeps a record only for its renderings' sake. No read will find it."""
        if self.is_on and id(record) not in self._by_identity:
            size_bytes = SWELLING * len(_encode_entry(record))
            self.keep(b"held:%d" % id(record), Memory, id(record), record, size_bytes)

    def keep_rendering(
        self, renderings: dict[int, Any], record: object, rendering: object, size_bytes: int
    ) -> None:
        """Puts it in `renderings` under the record's `id()`, for as long as that is kept."""
        if kept := self._by_identity.get(id(record)):
            renderings[id(record)] = rendering
            kept.rendered_in += (renderings,)
            # Each also takes a place in that tuple, which has to be copied to grow.
            size_bytes += _BYTES_PER_RENDERING + 8 * len(kept.rendered_in)
            kept.size_bytes += size_bytes
            self._grow(size_bytes)

    def reading_journal(self) -> Command:
        """The command whose reply `catch_up` takes. Only one may be under way."""
        return ("XRANGE", JOURNAL, self._last_entry[0] if self._last_entry else "-", "+")

    def catch_up(self, entries: list[Entry], epoch: int) -> None:
        if not entries or entries[0] != self._last_entry or epoch != self._epoch:
            self.clear()
        elif len(entries) > 1:
            self._forget({key for _, (_, keys) in entries[1:] for key in _decode_entry(keys)})
        self._last_entry, self._epoch = entries[-1] if entries else None, epoch
        now = time.monotonic()
        while self._by_key and next(iter(self._by_key.values())).expires_at <= now:
            self._drop(next(iter(self._by_key)))

    def _forget(self, keys: set[bytes]) -> None:
        for key in filter(self._by_key.__contains__, keys):
            self._drop(key)
        for unchanged in self._watched.values():
            unchanged -= unchanged & keys

    def _grow(self, size_bytes: int) -> None:
        self.size_bytes += size_bytes
        while self.size_bytes > self._max_bytes:
            self._drop(next(iter(self._by_key)))

    def _drop(self, key: bytes) -> None:
        if kept := self._by_key.pop(key, None):
            del kept.table[kept.id]
            self._by_identity.pop(id(kept.record), None)
            for renderings in kept.rendered_in:
                renderings.pop(id(kept.record), None)
            self.size_bytes -= kept.size_bytes

    def clear(self) -> None:
        for key in list(self._by_key):
            self._drop(key)
        for unchanged in self._watched.values():
            unchanged.clear()
