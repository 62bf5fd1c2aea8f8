"""Objects whose fields are worked out when they are read. `schema/fields.py` declares them.

Such an object is a record together with a `View`: who is looking, and what was loaded for them.
"""

from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar, cast

import strawberry
from strawberry.types.base import StrawberryContainer
from strawberry.types.field import StrawberryField

from fanline.model.details import Details
from fanline.model.viewpoint import Viewpoint
from fanline.stores.cache.memory import Memory

Record = TypeVar("Record")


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
    memory: Memory


@dataclass(kw_only=True, eq=False)
class Presented(Generic[Record]):
    record: strawberry.Private[Record]
    view: strawberry.Private[View]


@dataclass(slots=True)
class Edges:
    """Stands for a list of edges. The compiled executor renders it without making them."""

    edge: Callable[..., object]
    node: type[Presented[Any]]
    records: Sequence[Any]
    view: View
    cursor_of: Callable[[int], str]
    """Takes a record's id."""

    def __iter__(self) -> Iterator[object]:
        for record in self.records:
            node = self.node(record=record, view=self.view)
            yield self.edge(cursor=self.cursor_of(record.id), node=node)


class Value:
    """A field, as a property."""

    field: StrawberryField

    def __init__(self, of: Callable[..., Any]) -> None:
        self.of = of

    def __get__(self, source: Presented[Any] | None, owner: type) -> Any:
        return self if source is None else self.read(source.record, source.view)

    def read(self, record: Any, view: View) -> Any:
        raise NotImplementedError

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


class Personal(Value):
    def read(self, record: Any, view: View) -> Any:
        return self.of(record, view.viewpoint)


class Detail(Value):
    def read(self, record: Any, view: View) -> Any:
        return self.of(view.details, record.id)


class Link(Value):
    def __init__(self, source: Source[Any], key: Callable[[Any], Hashable | None]) -> None:
        super().__init__(key)
        self.source = source

    def read(self, record: Any, view: View) -> Any:
        key, source = self.of(record), self.source
        linked = None if key is None else view.linked[source][key]
        if linked is None or (source.admits and not source.admits(view.viewpoint, linked)):
            return None
        return self.target(record=linked, view=view)


class Parts(Value):
    def read(self, record: Any, view: View) -> Any:
        return [self.target(record=part, view=view) for part in self.of(record)]
