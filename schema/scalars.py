"""The two custom scalars. A schema takes `SCALARS` as its `scalar_map`."""

import json
from typing import NewType

import strawberry
from strawberry.scalars import JSON
from strawberry.types.scalar import ScalarDefinition

# Already text, so that execution only copies it. No argument has this type.
DateTime = NewType("DateTime", str)


def parse_json(stored: str | None) -> JSON | None:
    return JSON(json.loads(stored)) if stored else None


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
