"""Renders a record's JSON once for each selection, with gaps for what depends on the viewer.

A rendering is kept for as long as the process keeps its record. A response fills in the gaps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Raw

from fanline.edge.execution.presented import Edges, View
from fanline.edge.execution.responses import encode

Render = Callable[[Any, View], bytes]
"""Takes a record."""
Rendering = tuple[bytes, tuple[Render, ...]]
"""A format for the % operator, and what fills its gaps."""
Sketch = Callable[[Any, View], Rendering]
"""Renders what is the same in every view of a record."""

# Anything longer was asked for with aliases, and would push out what ordinary pages need.
_MOST_BYTES_KEPT = 64 * 1024
_BYTES_PER_GAP_IN_PART = 80


class OutOfRoomError(Exception):
    pass


class Room:
    """The bytes that the response being completed may still take."""

    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = 0

    def take(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise OutOfRoomError


def fixed(json: bytes) -> Rendering:
    return json.replace(b"%", b"%%"), ()


def gap(render: Render) -> Rendering:
    return b"%b", (render,)


def labels(keys: Sequence[str]) -> list[bytes]:
    """An object's keys, each with the punctuation before and after."""
    return [b"%b%b:" % (b"," if place else b"", encode(key)) for place, key in enumerate(keys)]


class Template:
    """One selection on one type of record."""

    def __init__(self, fields: dict[str, Sketch], room: Room) -> None:
        self._fields = list(zip(labels(list(fields)), fields.values(), strict=True))
        self._room = room
        self._renderings: dict[int, Rendering] = {}
        """By the record's identity. One without gaps is plain JSON."""

    def __del__(self) -> None:
        # The records outlive the document, and the gaps in their renderings would keep all of it.
        self._renderings.clear()

    def render(self, record: Any, view: View) -> bytes:
        room = self._room
        left = room.left
        json, gaps = self._renderings.get(id(record)) or self._render_anew(record, view)
        if gaps:
            json %= (*[render(record, view) for render in gaps],)
        # What is inside it has taken its room meanwhile, and is now counted as part of this.
        room.left = left = left - len(json)
        if left < 0:
            raise OutOfRoomError
        return json

    def sketch_parts(self, parts: Sequence[Any], view: View) -> Rendering:
        """A list of records that lie inside another, to become part of its rendering."""
        formats, gaps = [], list[Render]()
        for part in parts:
            json, own_gaps = self._sketch(part, view)
            self._room.take(len(json) // 2)  # At least that much is left once it is formatted.
            formats.append(json)
            gaps += [_GapInPart(render, part) for render in own_gaps]
        return b"[%b]" % b",".join(formats), tuple(gaps)

    def _sketch(self, record: Any, view: View) -> Rendering:
        pieces, gaps = [b"{"], list[Render]()
        for label, sketch in self._fields:
            json, own_gaps = sketch(record, view)
            pieces += label, json
            gaps += own_gaps
        return b"".join(pieces) + b"}", tuple(gaps)

    def _render_anew(self, record: Any, view: View) -> Rendering:
        left = self._room.left
        json, gaps = self._sketch(record, view)
        self._room.left = left
        rendering = (json if gaps else json % (), gaps)
        size = len(json) + sum(_BYTES_PER_GAP_IN_PART if type(n) is _GapInPart else 8 for n in gaps)
        if size <= _MOST_BYTES_KEPT:
            view.memory.keep_rendering(self._renderings, record, rendering, size)
        return rendering


@dataclass(frozen=True, slots=True)
class _GapInPart:
    render: Render
    part: Any

    def __call__(self, _: Any, view: View, /) -> bytes:
        return self.render(self.part, view)


class EdgesTemplate:
    """One selection on a page's edges. A field is a node's template, None for a cursor, or JSON."""

    def __init__(self, fields: dict[str, Template | bytes | None], room: Room) -> None:
        values = [each if isinstance(each, bytes) else b"%b" for each in fields.values()]
        self._format = b"{%b}" % b"".join(map(bytes.__add__, labels(list(fields)), values))
        self._columns = [each for each in fields.values() if not isinstance(each, bytes)]
        self._own_bytes = len(self._format) - len(b"%b") * len(self._columns)
        self._room = room

    def render(self, edges: Edges) -> Raw:
        records, view = edges.records, edges.view
        self._room.take(self._own_bytes * len(records))
        columns = [
            [each.render(record, view) for record in records] if each else self._cursors(edges)
            for each in self._columns
        ]
        rows = zip(*columns, strict=True) if columns else [()] * len(records)
        return Raw(b"[%b]" % b",".join(map(self._format.__mod__, rows)))

    def _cursors(self, edges: Edges) -> list[bytes]:
        cursors = [encode(edges.cursor_of(record.id)) for record in edges.records]
        self._room.take(sum(map(len, cursors)))
        return cursors
