"""Turns a response into JSON, unless it would be too large.

A response holds each alias, text and metadata once, however often it refers to them. Only its JSON
has every copy, so the size has to be known before that is made.
"""

import gc
from operator import length_hint
from typing import Any

import msgspec

from fanline.edge.execution import work
from fanline.edge.execution.work import Work

Response = dict[str, Any]

encode = msgspec.json.Encoder().encode

# A control character is written as \u0001.
_MOST_BYTES_PER_CHARACTER = 6
# A number, or the key of a field without an alias, and the punctuation around them.
_MOST_BYTES_PER_VALUE = 100


class _TooLarge(msgspec.Struct, gc=False):
    def __length_hint__(self) -> int:
        return 1 << 40


TOO_LARGE = _TooLarge()
"""Stands in a response for what could not be rendered within the limit."""


def encode_within(response: Response, limit: int, longest_alias: int, spent: Work) -> bytes | None:
    """None if the JSON has over `limit` bytes."""
    values, characters = _count(response)
    spent.done += values * work.RESPONSE_VALUE
    most = values * (_MOST_BYTES_PER_VALUE + longest_alias) + characters * _MOST_BYTES_PER_CHARACTER
    if most > limit and _is_larger(response, limit):
        spent.done += limit * work.RESPONSE_BYTE
        return None
    encoded = encode(response)
    spent.done += len(encoded) * work.RESPONSE_BYTE
    return encoded


def _count(response: Response) -> tuple[int, int]:
    """Its values, and their lengths. Every page pays for this, so the loops are left to C."""
    values = characters = 0
    level: list[Any] = [response]
    while level := gc.get_referents(*level):
        values += len(level)
        characters += sum(map(length_hint, level))
    return values, characters


def _is_larger(response: Response, limit: int) -> bool:
    size = 0
    pending: list[Any] = [response]
    while pending and size <= limit:
        value = pending.pop()
        if isinstance(value, dict):
            # Keys are names, so ASCII. Each has two quotes, a colon, and a comma or the last brace.
            size += 1 + (sum(map(len, value)) + 4 * len(value) or 1)
            pending += value.values()
        elif isinstance(value, list):
            size += 1 + (len(value) or 1)
            pending += value
        elif value is TOO_LARGE:
            return True
        else:
            size += len(encode(value))
    return size > limit
