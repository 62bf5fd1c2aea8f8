"""How fields are declared.

A post or a user is a record together with a `View`: who is looking, and what was loaded for them.
Each of its fields says in one line how its value follows from those two. The kind of field says the
rest: what has to be loaded first, and whether the value is the same for every viewer.

    fixed      from the record alone
    personal   from the record and the viewer
    detail     a count or a viewer flag
    link       another record, if the viewer may see it
    parts      records inside this one
"""

from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar, cast

import strawberry
from strawberry.types.base import StrawberryContainer
from strawberry.types.field import StrawberryField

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


@dataclass(frozen=True, eq=False)
class Source(Generic[Record]):
    """Where links lead."""

    fetch: Callable[[Viewpoint, Collection[Any]], Awaitable[Mapping[Any, Record]]]
    """Has to find the same records whoever asks, because live viewers share them."""
    admits: Callable[[Viewpoint, Record], bool] | None = None
    """Whether a viewer may see one of them, unless everyone may."""


class View(NamedTuple):
    viewpoint: Viewpoint
    linked: Mapping[Source[Any], Mapping[Hashable, Any]]
    """Whoever may see them. None stands for a record that does not exist."""
    details: Details


@dataclass(kw_only=True, eq=False)
class Presented(Generic[Record]):
    """The base of a type whose fields `Fields` declares."""

    record: strawberry.Private[Record]
    view: strawberry.Private[View]


class Value:
    """A field, as an attribute that is worked out when it is read."""

    field: StrawberryField

    def __init__(self, of: Callable[..., Any]) -> None:
        self.of = of

    def __get__(self, source: Presented[Any] | None, owner: type) -> Any:
        return self if source is None else self.read(source.record, source.view)

    def read(self, record: Any, view: View) -> Any:
        return self.of(record, view.viewpoint)

    @cached_property
    def target(self) -> type:
        """The type that the field's annotation names."""
        named: Any = self.field.type
        while isinstance(named, StrawberryContainer):
            named = named.of_type
        return cast(type, named)


class Fixed(Value):
    def read(self, record: Any, view: View) -> Any:
        return self.of(record)


class Detail(Value):
    def read(self, record: Any, view: View) -> Any:
        return self.of(view.details, record.id)


class Link(Value):
    def __init__(self, source: Source[Any], key: Callable[[Any], Hashable | None]) -> None:
        super().__init__(key)
        self.source = source

    def read(self, record: Any, view: View) -> Any:
        key = self.of(record)
        linked = None if key is None else view.linked[self.source][key]
        admits = self.source.admits
        if linked is None or (admits and not admits(view.viewpoint, linked)):
            return None
        return self.target(record=linked, view=view)


class Parts(Value):
    def read(self, record: Any, view: View) -> Any:
        return [self.target(record=part, view=view) for part in self.of(record)]


class Fields(Generic[Record]):
    """Declares the fields of a `Presented[Record]`."""

    def fixed(self, description: str, value: Callable[[Record], T]) -> T:
        return cast(T, _declare(description, Fixed(value)))

    def personal(self, description: str, value: Callable[[Record, Viewpoint], T]) -> T:
        return cast(T, _declare(description, Value(value)))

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
