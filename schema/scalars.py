"""The two custom scalars. A schema takes `SCALARS` as its `scalar_map`."""

from typing import NewType

import strawberry
from msgspec import Raw
from strawberry.scalars import JSON
from strawberry.types.scalar import ScalarDefinition

# Already text, so that execution only copies it. No argument has this type.
DateTime = NewType("DateTime", str)


def stored_json(stored: str | None) -> JSON | None:
    """Not parsed, which could take twenty times the memory in each place that shows it."""
    return JSON(Raw(stored)) if stored else None


SCALARS: dict[object, ScalarDefinition] = {
    DateTime: strawberry.scalar(
        name="DateTime",
        description="An RFC 3339 time in UTC, to the millisecond: `2026-01-31T09:30:00.000Z`.",
    ),
    JSON: strawberry.scalar(
        name="JSON",
        description="Any JSON value, sent and received as itself and not inside a string.",
    ),
}
