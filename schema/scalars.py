"""The custom scalars. A schema takes `SCALARS` as its `scalar_map`."""

from typing import NewType

import strawberry
from graphql import GraphQLString
from msgspec import Raw
from strawberry.scalars import JSON
from strawberry.types.scalar import ScalarDefinition

# Already text, so that execution only copies it. No argument has this type.
DateTime = NewType("DateTime", str)
# Resolvers read it, so that a malformed one is BAD_USER_INPUT like any other bad argument.
FeedKey = NewType("FeedKey", str)


def stored_json(stored: str | None) -> JSON | None:
    """Not parsed, which could take twenty times the memory in each place that shows it."""
    return JSON(Raw(stored)) if stored else None


SCALARS: dict[object, ScalarDefinition] = {
    DateTime: strawberry.scalar(
        name="DateTime",
        description="An RFC 3339 time in UTC, to the millisecond: `2026-01-31T09:30:00.000Z`.",
    ),
    FeedKey: strawberry.scalar(
        name="FeedKey",
        description="A string that names a feed: `home`, `public`, `user:USER_ID`, `tag:NAME`, "
        "`conversation:POST_ID`, `list:LIST_ID` or `group:KEY`.",
        parse_value=GraphQLString.coerce_input_value,
    ),
    JSON: strawberry.scalar(
        name="JSON",
        description="Any JSON value, sent and received as itself and not inside a string.",
    ),
}
