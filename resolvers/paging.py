"""Page sizes, and the `pageInfo` of a page."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from fanline.base.errors import BadUserInput
from fanline.edge.execution.cost import DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE
from fanline.schema.relay import PageInfo

T = TypeVar("T")


def page_size(asked: int | None, argument: str = "first") -> int:
    if asked is None:
        return DEFAULT_PAGE_SIZE
    if not 0 <= asked <= MAX_PAGE_SIZE:
        raise BadUserInput(argument, f"`{argument}` must be 0 to {MAX_PAGE_SIZE}, not {asked}.")
    return asked


def page_info(
    entries: Sequence[T], cursor_of: Callable[[T], str], *, has_next: bool, has_previous: bool
) -> PageInfo:
    return PageInfo(
        has_next_page=has_next,
        has_previous_page=has_previous,
        start_cursor=cursor_of(entries[0]) if entries else None,
        end_cursor=cursor_of(entries[-1]) if entries else None,
    )
