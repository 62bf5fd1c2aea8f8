"""What Relay's conventions ask of every object and connection."""

from typing import Annotated

import strawberry

First = Annotated[
    int | None, strawberry.argument(description="The page size: 0 to 100, and 20 if left out.")
]
After = Annotated[
    str | None,
    strawberry.argument(description="Start past this cursor, usually the last page's `endCursor`."),
]
ID_DESCRIPTION = (
    "A string that no other object of any type has. "
    "Post ids are all the same length, and comparing them as strings orders them by time."
)


@strawberry.interface(description="Something that `node` can fetch again by its id.")
class Node:
    id: strawberry.ID = strawberry.field(description=ID_DESCRIPTION)


@strawberry.type(description="Where a page lies in its list. Only the last page is ever short.")
class PageInfo:
    has_next_page: bool = strawberry.field(description="Whether the list goes on past this page.")
    has_previous_page: bool = strawberry.field(
        description="Whether the list has entries ahead of this page. "
        "Outside feeds, it only says that `after` was given."
    )
    start_cursor: str | None = strawberry.field(
        description="The first edge's cursor, or null on an empty page."
    )
    end_cursor: str | None = strawberry.field(
        description="The last edge's cursor, or null on an empty page."
    )
