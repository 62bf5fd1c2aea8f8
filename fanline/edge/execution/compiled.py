"""The compiled executor: turns selections of plain attributes into closures.

A closure handles only the case where all is well. On anything else (a field with a resolver, an
unexpected type, a null where none may be) it raises, and the stock executor does that value again.
Reading attributes has no effects, so nothing is done twice, and every error is the stock one.
Records, such as posts, go straight to JSON: see templates.py.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from types import NoneType
from typing import Any, NoReturn

from graphql import (
    GRAPHQL_MAX_INT,
    GRAPHQL_MIN_INT,
    GraphQLBoolean,
    GraphQLEnumType,
    GraphQLError,
    GraphQLField,
    GraphQLID,
    GraphQLInt,
    GraphQLInterfaceType,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLResolveInfo,
    GraphQLScalarType,
    GraphQLSchema,
    GraphQLString,
    OperationDefinitionNode,
    get_named_type,
    get_nullable_type,
)
from graphql.execution.collect_fields import (
    FieldDetailsList,
    FragmentDetails,
    collect_fields,
    collect_subfields,
)
from graphql.execution.values import VariableValues
from graphql.pyutils import Path
from msgspec import Raw
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.types.scalar import identity

from fanline.edge.execution.presented import (
    Detail,
    Edges,
    Fixed,
    Link,
    Parts,
    Presented,
    Value,
    View,
)
from fanline.edge.execution.responses import TOO_LARGE, encode
from fanline.edge.execution.roots import DEFINITION, RootField
from fanline.edge.execution.templates import (
    EdgesTemplate,
    OutOfRoomError,
    Rendering,
    Room,
    Sketch,
    Template,
    fixed,
    gap,
)

Complete = Callable[[Any], Any]

_NULL = fixed(b"null")
_JSON_TYPES: frozenset[type] = frozenset({str, int, float, bool, list, dict, Raw})
_TYPES_OF_SCALAR: dict[object, set[type]] = {
    GraphQLString: {str},
    GraphQLID: {str},
    GraphQLBoolean: {bool},
}


class NotCompiledError(Exception):
    """This value is for the stock executor."""


def _give_up(value: object) -> NoReturn:
    raise NotCompiledError


def _ready_types(type_: GraphQLOutputType) -> frozenset[type]:
    """The classes whose values are their own result, and so need no call."""
    ready: set[type] = set() if isinstance(type_, GraphQLNonNull) else {NoneType}
    inner = get_nullable_type(type_)
    if isinstance(inner, GraphQLScalarType) and inner.coerce_output_value is identity:
        return _JSON_TYPES | ready
    return frozenset(ready.union(_TYPES_OF_SCALAR.get(inner, ())))


def _complete_int(value: object) -> int:
    if type(value) is int and GRAPHQL_MIN_INT <= value <= GRAPHQL_MAX_INT:
        return value
    raise NotCompiledError


class Plan:
    """The closures of one operation, given the variables that its `@skip` and `@include` read.

    Plans are shared between viewers: they hold names and types, and never a value or a context.
    """

    def __init__(
        self,
        schema: GraphQLSchema,
        fragments: dict[str, FragmentDetails],
        operation: OperationDefinitionNode,
        conditions: VariableValues,
    ) -> None:
        self._schema = schema
        self._fragments = fragments
        self._operation = operation
        self._conditions = conditions
        self._compiled: dict[tuple[int, ...], Complete] = {}
        self._room = Room()
        self._templates: dict[tuple[int, ...], Template | None] = {}

    @cached_property
    def root(self) -> RootField | None:
        """None unless the operation has just one, and that is not introspection."""
        schema, operation = self._schema, self._operation
        parent: Any = schema.get_root_type(operation.operation)
        try:
            [(key, fields)] = collect_fields(
                schema, self._fragments, self._conditions, parent, operation
            ).grouped_field_set.items()
            field = parent.fields[fields[0].node.name.value]
        except (GraphQLError, ValueError, KeyError):
            return None
        nodes = [each.node for each in fields]
        fragments = {name: each.definition for name, each in self._fragments.items()}
        path = Path(None, key, parent.name)
        place = (nodes[0].name.value, nodes, field.type, parent, path, schema, fragments)
        return RootField(
            key, field, nodes[0], (*place, None, operation), self.completer(field.type, fields)
        )

    def completer(self, type_: GraphQLOutputType, fields: FieldDetailsList) -> Complete:
        # By the nodes' identity, so that a fragment is compiled once however often it is spread.
        key = (id(type_), *[id(field.node) for field in fields])
        complete = self._compiled.get(key)
        if complete is None:
            complete = self._compiled[key] = self._compile(type_, fields)
        return complete

    def complete(self, complete: Complete, value: object, room: int) -> tuple[Any, int]:
        """The result of one of its closures, and the room left. Given too little, TOO_LARGE."""
        self._room.left = room
        try:
            return complete(value), self._room.left
        except OutOfRoomError:
            return TOO_LARGE, 0

    def _compile(self, type_: GraphQLOutputType, fields: FieldDetailsList) -> Complete:
        if isinstance(type_, GraphQLNonNull):
            return self._compile_present(type_.of_type, fields)
        complete = self._compile_present(type_, fields)
        return lambda value: None if value is None else complete(value)

    def _compile_present(self, type_: GraphQLOutputType, fields: FieldDetailsList) -> Complete:
        """Each of these closures checks its value's class, and so gives up on None."""
        if type_ is GraphQLInt:
            return _complete_int
        if isinstance(type_, GraphQLScalarType):
            coerce = type_.coerce_output_value
            return lambda value: coerce(value) if type(value) in _JSON_TYPES else _give_up(value)
        if isinstance(type_, GraphQLEnumType):
            enum = (
                type_.extensions[DEFINITION].wrapped_cls if DEFINITION in type_.extensions else ()
            )
            names = {id(member): type_.coerce_output_value(member) for member in enum}
            return lambda value: names[id(value)]
        if isinstance(type_, GraphQLList):
            return self._compile_list(type_.of_type, fields)
        if isinstance(type_, GraphQLInterfaceType):
            by_class = {
                possible.extensions[DEFINITION].origin: self._compile_object(possible, fields)
                for possible in self._schema.get_possible_types(type_)
            }
            return lambda value: by_class[type(value)](value)
        if isinstance(type_, GraphQLObjectType) and DEFINITION in type_.extensions:
            return self._compile_object(type_, fields)
        return _give_up

    def _select(
        self, type_: GraphQLObjectType, fields: FieldDetailsList
    ) -> tuple[dict[str, Any], list[tuple[str, GraphQLField, FieldDetailsList]]] | None:
        """Every key in its order, with `__typename` filled in, and the other fields.

        None unless they are all attributes.
        """
        try:
            selected = collect_subfields(
                self._schema, self._fragments, self._conditions, self._operation, type_, fields
            ).grouped_field_set
        except GraphQLError:
            return None
        blank, attributes = dict.fromkeys(selected), []
        for key, subfields in selected.items():
            if (name := subfields[0].node.name.value) == "__typename":
                blank[key] = type_.name
            elif type_.fields[name].extensions[DEFINITION].is_basic_field:
                attributes.append((key, type_.fields[name], subfields))
            else:
                return None
        return blank, attributes

    def _compile_object(self, type_: GraphQLObjectType, fields: FieldDetailsList) -> Complete:
        expected = type_.extensions[DEFINITION].origin
        if issubclass(expected, Presented):
            if (template := self._template(type_, fields)) is None:
                return _give_up
            render = template.render
            return lambda source: (
                Raw(render(source.record, source.view))
                if type(source) is expected
                else _give_up(source)
            )
        if (selected := self._select(type_, fields)) is None:
            return _give_up
        blank, attributes = selected
        steps = [
            (
                key,
                field.extensions[DEFINITION].python_name,
                _ready_types(field.type),
                self.completer(field.type, subfields),
            )
            for key, field, subfields in attributes
        ]

        def complete_object(source: object) -> dict[str, Any]:
            if type(source) is not expected:
                raise NotCompiledError
            result = blank.copy()
            for key, attribute, ready, complete in steps:
                value = getattr(source, attribute)
                result[key] = value if type(value) in ready else complete(value)
            return result

        return complete_object

    def _compile_list(self, type_: GraphQLOutputType, fields: FieldDetailsList) -> Complete:
        item, edges = self._compile(type_, fields), self._edges_template(type_, fields)

        def complete_list(value: Any) -> Any:
            if type(value) is Edges and edges:
                return edges.render(value)
            return list(map(item, value)) if type(value) in (list, Edges) else _give_up(value)

        return complete_list

    def _edges_template(self, type_: Any, fields: FieldDetailsList) -> EdgesTemplate | None:
        type_ = get_nullable_type(type_)
        if not {"cursor", "node"} <= getattr(type_, "fields", {}).keys():
            return None
        if (selected := self._select(type_, fields)) is None:
            return None
        blank, attributes = selected
        parts: dict[str, Template | bytes | None] = dict.fromkeys(blank, encode(type_.name))
        for key, field, subfields in attributes:
            node: Any = get_named_type(field.type)
            if field is type_.fields["cursor"]:
                parts[key] = None
            elif field is type_.fields["node"] and (template := self._template(node, subfields)):
                parts[key] = template
            else:
                return None
        return EdgesTemplate(parts, self._room)

    def _template(self, type_: Any, fields: FieldDetailsList) -> Template | None:
        """None unless it is a type of record, and every selected field can be compiled."""
        key = (id(type_), *[id(field.node) for field in fields])
        if key not in self._templates:
            self._templates[key] = None
            is_record = issubclass(type_.extensions[DEFINITION].origin, Presented)
            if is_record and (selected := self._select(type_, fields)):
                blank, attributes = selected
                typename = fixed(encode(type_.name))
                sketches: dict[str, Sketch] = dict.fromkeys(blank, lambda *_: typename)
                with suppress(NotCompiledError):
                    for name, field, subfields in attributes:
                        sketches[name] = self._compile_field(field, subfields)
                    self._templates[key] = Template(sketches, self._room)
        return self._templates[key]

    def _compile_field(self, field: GraphQLField, fields: FieldDetailsList) -> Sketch:
        value: Value = field.extensions[DEFINITION].default
        of = value.of
        if not isinstance(value, Link | Parts):
            return self._compile_leaf(value, field.type, fields)
        template = self._template(get_named_type(field.type), fields) or _give_up(value)
        if isinstance(value, Parts):
            return lambda record, view: template.sketch_parts(of(record), view)
        source, is_required = value.source, isinstance(field.type, GraphQLNonNull)
        admits, render = source.admits, template.render

        def render_link(record: Any, view: View) -> bytes:
            linked = None if (key := of(record)) is None else view.linked[source][key]
            if linked is not None and (admits is None or admits(view.viewpoint, linked)):
                return render(linked, view)
            return _give_up(linked) if is_required else b"null"

        link = gap(render_link)
        return lambda record, _: link if is_required or of(record) is not None else _NULL

    def _compile_leaf(self, value: Value, type_: GraphQLOutputType, fields: Any) -> Sketch:
        read, of = value.read, value.of
        ready, complete = _ready_types(type_), self.completer(type_, fields)

        def sketch_fixed(record: Any, _: View) -> Rendering:
            result = of(record)
            return fixed(encode(result if type(result) in ready else complete(result)))

        def render_value(record: Any, view: View) -> bytes:
            result = read(record, view)
            return encode(result if type(result) in ready else complete(result))

        # Every post of a page has several of these.
        def render_detail(record: Any, view: View) -> bytes:
            result = of(view.details, record.id)
            return encode(result if type(result) in ready else complete(result))

        leaf = gap(render_detail if isinstance(value, Detail) else render_value)
        return sketch_fixed if isinstance(value, Fixed) else lambda *_: leaf


class CountingExecutor(StrawberryGraphQLCoreExecutionContext):
    """The stock executor, counting the fields that take far longer than reading an attribute."""

    lookups = 0
    introspected = 0

    def complete_awaitable_value(self, *arguments: Any) -> Any:
        self.lookups += 1
        return super().complete_awaitable_value(*arguments)

    def execute_field(self, parent_type: GraphQLObjectType, *arguments: Any) -> Any:
        self.introspected += parent_type.name.startswith("__")
        return super().execute_field(parent_type, *arguments)


class CompiledExecutor(CountingExecutor):
    """Strawberry's executor hook. Set `plan` to reuse one, or each execution makes its own."""

    plan: Plan | None = None
    room = sys.maxsize
    """The bytes that its response may still take."""

    def complete_value(
        self,
        return_type: GraphQLOutputType,
        field_details_list: FieldDetailsList,
        info: GraphQLResolveInfo[Any],
        path: Path,
        result: Any,
        position_context: Any,
    ) -> Any:
        if self.plan is None:
            self.plan = Plan(self.schema, self.fragments, self.operation, self.variable_values)
        complete = self.plan.completer(return_type, field_details_list)
        try:
            completed, self.room = self.plan.complete(complete, result, self.room)
            return completed
        except Exception:
            pass  # The stock error is raised outside this block, so as not to be chained to ours.
        return super().complete_value(
            return_type, field_details_list, info, path, result, position_context
        )
