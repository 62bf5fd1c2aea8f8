"""Measures a document before it is validated, and stops at the first limit that it passes.

The walk writes fragments out, but counts every step, so it is quick on any document. Type
conditions, `@skip` and `@include` are taken to hold, which can only overestimate.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLField,
    GraphQLInterfaceType,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLSchema,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
    VariableNode,
    get_named_type,
)

from fanline.base.errors import QueryTooComplex
from fanline.edge.execution.cost import Cost
from fanline.settings import Settings

# The introspection query that tools send is 15 deep, whatever limit suits the API's own fields.
INTROSPECTION_DEPTH = 20

_Parent = GraphQLNamedType | None


class TooDeep(QueryTooComplex):
    pass


@dataclass
class Measures:
    cost: Cost = field(default_factory=Cost)
    aliases: int = 0
    longest_alias: int = 0
    conditions: set[str] = field(default_factory=set)
    """The variables that directives read."""


class Measurer:
    """Serves one document, whose operations share the limit on selections."""

    def __init__(
        self,
        schema: GraphQLSchema,
        fragments: Mapping[str, FragmentDefinitionNode],
        settings: Settings,
    ) -> None:
        self._schema = schema
        self._fragments = fragments
        self._settings = settings
        self._measures = Measures()
        self.selections = 0

    def measure(self, operation: OperationDefinitionNode) -> Measures:
        self._measures = Measures()
        root = self._schema.get_root_type(operation.operation)
        self._walk(root, [operation.selection_set], self._measures.cost, 1)
        return self._measures

    def _walk(self, parent: _Parent, sets: list[SelectionSetNode], cost: Cost, depth: int) -> None:
        max_depth = self._settings.max_depth
        if parent is not None and parent.name.startswith("__"):
            max_depth = max(max_depth, INTROSPECTION_DEPTH)
        if depth > max_depth:
            raise TooDeep(f"Fields nest more than {max_depth} levels deep.")
        for (owner, _, name), nodes in self._collect(parent, sets).items():
            if nodes[0].alias:
                self._count_alias(nodes[0].alias.value)
            definition = self._definition(owner, name)
            inner = cost.add_field(nodes[0], definition, self._settings)
            if subsets := [node.selection_set for node in nodes if node.selection_set]:
                type_ = None if definition is None else get_named_type(definition.type)
                self._walk(type_, subsets, inner, depth + 1)

    def _collect(
        self, parent: _Parent, sets: Iterable[SelectionSetNode]
    ) -> dict[tuple[_Parent, str, str], list[FieldNode]]:
        """Groups the fields that execution would merge."""
        fields: dict[tuple[_Parent, str, str], list[FieldNode]] = {}
        repeats: Counter[str] = Counter()
        spread: set[str] = set()
        pending = [(parent, node) for selection_set in sets for node in selection_set.selections]
        while pending:
            owner, node = pending.pop()
            self._count_selection(node)
            fragment: InlineFragmentNode | FragmentDefinitionNode | None = None
            if isinstance(node, FieldNode):
                key = (node.alias or node.name).value
                fields.setdefault((owner, key, node.name.value), []).append(node)
                repeats[key] += 1
                if repeats[key] > (most := self._settings.max_field_repeats):
                    raise QueryTooComplex(f"`{key}` is selected over {most} times on one object.")
            elif isinstance(node, InlineFragmentNode):
                fragment = node
            elif isinstance(node, FragmentSpreadNode) and node.name.value not in spread:
                spread.add(node.name.value)
                fragment = self._fragments.get(node.name.value)
            if fragment is not None:
                if fragment.type_condition:
                    owner = self._schema.get_type(fragment.type_condition.name.value)
                pending.extend((owner, inner) for inner in fragment.selection_set.selections)
        return fields

    def _definition(self, owner: _Parent, name: str) -> GraphQLField | None:
        """None where the document is invalid, which validation goes on to report."""
        if isinstance(owner, GraphQLObjectType | GraphQLInterfaceType):
            return self._schema.get_field(owner, name)
        return None

    def _count_selection(self, node: Any) -> None:
        self.selections += 1
        for directive in node.directives or ():
            for argument in directive.arguments or ():
                self.selections += 1
                if isinstance(argument.value, VariableNode):
                    self._measures.conditions.add(argument.value.name.value)
        if self.selections > (most := self._settings.max_selections):
            raise QueryTooComplex(
                f"With its fragments written out, the document has over {most} selections."
            )

    def _count_alias(self, alias: str) -> None:
        self._measures.longest_alias = max(self._measures.longest_alias, len(alias))
        self._measures.aliases += 1
        if self._measures.aliases > (most := self._settings.max_aliases):
            raise QueryTooComplex(f"The operation has more than {most} aliases.")
