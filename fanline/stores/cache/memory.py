"""Records that a process keeps in its own memory, and the journal that says when to drop them.

Deleting keys from the cache also appends them to the journal, a capped Redis stream. Every read of
the cache brings the journal's new entries with it, and the process drops what they name. A process
that cannot find the last entry it read has missed something, and drops everything. So what it
still holds after a read is no older than what Redis would have answered.
"""

import secrets
import time
from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from sys import getsizeof
from typing import Any

import msgspec
from msgspec.structs import astuple

from fanline.stores.cache.backend import Command
from fanline.stores.cache.keys import JOURNAL

JOURNAL_ENTRIES = 4096
"""A process that reads the cache less often than this many changes are made keeps nothing."""
# Every read repeats the last entry, so that one has to be small.
_KEYS_PER_ENTRY = 32
# Nothing depends on it, but it keeps deleted text from lingering in an idle corner.
_MAX_AGE_SECONDS = 300
# A `Kept`, its key, its empty dictionary and its places in two others.
_BYTES_PER_RECORD = 500
_BYTES_PER_DERIVED = 200
_BYTES_PER_MEMBER = 32
_SHARED_TYPES = frozenset({type(None), bool})
_FLAT_TYPES = frozenset({str, int, float, bytes})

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


class Kept:
    __slots__ = ("derived", "expires_at", "record", "size_bytes")

    def __init__(self, record: Any, expires_at: float) -> None:
        self.record = record
        self.expires_at = expires_at
        self.derived: dict[Hashable, Any] = {}
        """What follows from the record alone, and goes with it."""
        self.size_bytes = _BYTES_PER_RECORD + footprint(record)


class Memory:
    """When it is full, what came first goes first: finding a record then costs one lookup."""

    def __init__(self, max_bytes: int, max_age_seconds: int) -> None:
        self._max_bytes = max_bytes
        self._max_age_seconds = min(max_age_seconds, _MAX_AGE_SECONDS)
        self._epoch = 0
        self._last_entry: Entry | None = None
        self._watched: dict[int, set[bytes]] = {}
        self.size_bytes = 0
        self.by_key: OrderedDict[bytes, Kept] = OrderedDict()
        self.by_identity: dict[int, Kept] = {}
        """By the `id()` of the record."""

    @contextmanager
    def watching(self, keys: Iterable[bytes]) -> Iterator[set[bytes]]:
        """Fetch inside this, and keep only what is still in the set: the rest changed meanwhile."""
        unchanged = set(keys)
        self._watched[id(unchanged)] = unchanged
        try:
            yield unchanged
        finally:
            del self._watched[id(unchanged)]

    def keep(self, key: bytes, record: object) -> None:
        self._drop(key)
        kept = Kept(record, time.monotonic() + self._max_age_seconds)
        if kept.size_bytes <= self._max_bytes:
            self.by_key[key] = self.by_identity[id(record)] = kept
            self._grow(kept.size_bytes)

    def keep_derived(self, kept: Kept, name: Hashable, value: object) -> None:
        if self.by_identity.get(id(kept.record)) is kept:
            size_bytes = _BYTES_PER_DERIVED + footprint(value)
            kept.derived[name] = value
            kept.size_bytes += size_bytes
            self._grow(size_bytes)

    def reading_journal(self) -> Command:
        """The command whose reply `catch_up` takes. Only one may be under way."""
        return ("XRANGE", JOURNAL, self._last_entry[0] if self._last_entry else "-", "+")

    def catch_up(self, entries: list[Entry], epoch: int) -> None:
        if not entries or entries[0] != self._last_entry or epoch != self._epoch:
            self._drop_all()
        elif len(entries) > 1:
            self._forget({key for _, (_, keys) in entries[1:] for key in _decode_entry(keys)})
        self._last_entry, self._epoch = entries[-1] if entries else None, epoch
        now = time.monotonic()
        while self.by_key and next(iter(self.by_key.values())).expires_at <= now:
            self._drop(next(iter(self.by_key)))

    def _forget(self, keys: set[bytes]) -> None:
        for key in filter(self.by_key.__contains__, keys):
            self._drop(key)
        for unchanged in self._watched.values():
            unchanged -= unchanged & keys

    def _grow(self, size_bytes: int) -> None:
        self.size_bytes += size_bytes
        while self.size_bytes > self._max_bytes:
            self._drop(next(iter(self.by_key)))

    def _drop(self, key: bytes) -> None:
        if kept := self.by_key.pop(key, None):
            self.by_identity.pop(id(kept.record), None)
            self.size_bytes -= kept.size_bytes

    def _drop_all(self) -> None:
        self.by_key.clear()
        self.by_identity.clear()
        self.size_bytes = 0
        for unchanged in self._watched.values():
            unchanged.clear()


def footprint(value: Any) -> int:
    """The bytes that a value holds on to, erring on the high side."""
    size = getsizeof(value)
    parts: Collection[object] = ()
    if isinstance(value, msgspec.Struct):
        parts = astuple(value)
    elif isinstance(value, tuple | list):
        parts = value
    elif isinstance(value, dict):
        size += sum(map(len, value))
        parts = value.values()
    elif isinstance(value, frozenset):
        size += len(value) * _BYTES_PER_MEMBER
    elif isinstance(value, msgspec.Raw):
        size += len(value)
    for part in parts:
        if (kind := type(part)) in _FLAT_TYPES:
            size += part.__sizeof__()
        elif kind not in _SHARED_TYPES:
            size += footprint(part)
    return size
