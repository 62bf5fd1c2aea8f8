"""How fields are declared.

A field of a post or a user says in one line where its value comes from. Its kind says the rest:
what has to be loaded first, and whether the value can be rendered once for every viewer.

    fixed      from the record alone
    personal   from the record and the viewer
    detail     a count or a viewer flag
    link       another record, if the viewer may see it
    parts      records inside this one
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar, cast

import strawberry
from strawberry.types.field import StrawberryField

from fanline.edge.execution.presented import Detail, Fixed, Link, Parts, Personal, Source, Value
from fanline.model.details import Details
from fanline.model.viewpoint import Viewpoint

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
Record = TypeVar("Record")


def resolver(description: str) -> Callable[[F], F]:
    """Makes a method a field. Given a description, Strawberry's own decorator loses its type."""
    return cast(Callable[[F], F], strawberry.field(description=description))


def subscription(description: str) -> Callable[[F], F]:
    return cast(Callable[[F], F], strawberry.subscription(description=description))


class Fields(Generic[Record]):
    """Declares the fields of a `Presented[Record]`."""

    def fixed(self, description: str, value: Callable[[Record], T]) -> T:
        return cast(T, _declare(description, Fixed(value)))

    def personal(self, description: str, value: Callable[[Record, Viewpoint], T]) -> T:
        return cast(T, _declare(description, Personal(value)))

    def detail(self, description: str, value: Callable[[Details, int], T]) -> T:
        """`value` is given the record's id."""
        return cast(T, _declare(description, Detail(value)))

    def link(
        self, description: str, source: Source[Any], key: Callable[[Record], Hashable | None]
    ) -> Any:
        return _declare(description, Link(source, key))

    def parts(self, description: str, records: Callable[[Record], Sequence[object]]) -> Any:
        return _declare(description, Parts(records))


def _declare(description: str, value: Value) -> StrawberryField:
    # A dataclass leaves the default on the class, where it acts as a property.
    field: StrawberryField = strawberry.field(description=description, default=value)
    field.init = field.repr = field.compare = False
    value.field = field
    return field
