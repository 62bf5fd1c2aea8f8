"""Looks ahead at what a query selects, so that it can be loaded in bulk before execution.

Aliases of a field are merged, and type conditions, `@skip` and `@include` are ignored. That can
only load too much, and makes a selection depend on the document alone, so it is worked out once.
"""

import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from graphql import FieldNode, FragmentDefinitionNode, FragmentSpreadNode, InlineFragmentNode
from strawberry import Info

T = TypeVar("T")


class Selection:
    """The fields selected on one field's result, by their GraphQL names."""

    def __init__(self, document: "_Document", nodes: Iterable[FieldNode]) -> None:
        self._document = document
        self._fields = document.fields_under(nodes)
        self._derived: dict[Callable[[Selection], Any], Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def __bool__(self) -> bool:
        return bool(self._fields)

    def __getitem__(self, name: str) -> "Selection":
        """What is selected under `name`: nothing, if `name` is not selected itself."""
        return self._document.selection(self._fields.get(name, []))

    def derive(self, work_out: Callable[["Selection"], T]) -> T:
        """`work_out(self)`, computed once for as long as the document is cached."""
        try:
            result: T = self._derived[work_out]
        except KeyError:
            result = self._derived[work_out] = work_out(self)
        return result


class _Document:
    """Shares selections by the identity of their nodes, so a fragment is not expanded per use."""

    def __init__(self, fragments: Mapping[str, FragmentDefinitionNode]) -> None:
        self._fragments = fragments
        self.selections: dict[tuple[int, ...], Selection] = {}

    def selection(self, nodes: list[FieldNode]) -> Selection:
        key = tuple(map(id, nodes))
        selection = self.selections.get(key)
        if selection is None:
            selection = self.selections[key] = Selection(self, nodes)
        return selection

    def fields_under(self, nodes: Iterable[FieldNode]) -> dict[str, list[FieldNode]]:
        fields: dict[str, list[FieldNode]] = {}
        spread: set[str] = set()
        pending = [node.selection_set for node in nodes if node.selection_set]
        while pending:
            for node in pending.pop().selections:
                if isinstance(node, FieldNode):
                    fields.setdefault(node.name.value, []).append(node)
                elif isinstance(node, InlineFragmentNode):
                    pending.append(node.selection_set)
                elif isinstance(node, FragmentSpreadNode) and node.name.value not in spread:
                    spread.add(node.name.value)
                    pending.append(self._fragments[node.name.value].selection_set)
        return fields


# By the operation's identity, since hashing a node walks its whole tree.
_documents: dict[int, _Document] = {}


def selection_of(info: Info[Any, Any]) -> Selection:
    """What is selected under the field being resolved."""
    raw = info._raw_info
    key = id(raw.operation)
    document = _documents.get(key)
    if document is None:
        document = _documents[key] = _Document(raw.fragments)
        weakref.finalize(raw.operation, _forget, key)
    return document.selection(raw.field_nodes)


def _forget(key: int) -> None:
    # Its selections point back at it, which would keep them until a full garbage collection.
    _documents.pop(key).selections.clear()
