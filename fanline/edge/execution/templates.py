"""Renders a record's JSON once for each selection, with gaps for what depends on the viewer.

A rendering is kept for as long as the process keeps its record. A response fills in the gaps.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from fanline.edge.execution.presented import View

Render = Callable[[Any, View], bytes]
"""Takes a record."""

# Anything longer was asked for with aliases, and would push out what ordinary pages need.
_MOST_BYTES_KEPT = 64 * 1024


class OutOfRoomError(Exception):
    pass


class Room:
    """The bytes that the response being completed may still take."""

    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = 0


class RecordField(NamedTuple):
    label: bytes
    """Its key, with the punctuation before and after."""
    render: Render
    is_fixed: Callable[[Any], bool]


class Template:
    """One selection on one type of record."""

    def __init__(self, fields: list[RecordField], room: Room) -> None:
        self._fields = fields
        self._room = room
        self._renderings: dict[int, tuple[bytes, tuple[int, ...]]] = {}
        """By record: a format, and the fields that fill its gaps."""
        self._renders = [field.render for field in fields]

    def is_fixed(self, record: Any) -> bool:
        return all(field.is_fixed(record) for field in self._fields)

    def render(self, record: Any, view: View) -> bytes:
        room = self._room
        left = room.left
        json, gaps = self._renderings.get(id(record)) or self._render_fixed(record, view)
        if gaps:
            renders = self._renders
            json %= (*[renders[gap](record, view) for gap in gaps],)
        # What is inside it has taken its room meanwhile, and is now counted as part of this.
        room.left = left = left - len(json)
        if left < 0:
            raise OutOfRoomError
        return json

    def _render_fixed(self, record: Any, view: View) -> tuple[bytes, tuple[int, ...]]:
        parts, gaps = [b"{"], []
        for place, (label, render, is_fixed) in enumerate(self._fields):
            if is_fixed(record):
                parts += label, render(record, view).replace(b"%", b"%%")
            else:
                parts += label, b"%b"
                gaps.append(place)
        json = b"".join(parts) + b"}"
        rendering = (json if gaps else json % (), tuple(gaps))
        if len(json) <= _MOST_BYTES_KEPT:
            view.memory.keep_rendering(self._renderings, record, rendering, len(json))
        return rendering
