"""The compiled executor: turns selections of plain attributes into closures.

A closure handles only the case where all is well. On anything else (a field with a resolver, an
unexpected type, a null where none may be) it raises, and the stock executor does that value again.
Reading attributes has no effects, so nothing is done twice, and every error is the stock one.
"""

from collections.abc import Callable
from types import NoneType
from typing import Any, NoReturn

from graphql import (
    GRAPHQL_MAX_INT,
    GRAPHQL_MIN_INT,
    GraphQLBoolean,
    GraphQLEnumType,
    GraphQLError,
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
    get_nullable_type,
)
from graphql.execution.collect_fields import FieldDetailsList, FragmentDetails, collect_subfields
from graphql.execution.values import VariableValues
from graphql.pyutils import Path
from msgspec import Raw
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.schema.schema_converter import GraphQLCoreConverter
from strawberry.types.scalar import identity

Complete = Callable[[Any], Any]

_DEFINITION = GraphQLCoreConverter.DEFINITION_BACKREF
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

    def completer(self, type_: GraphQLOutputType, fields: FieldDetailsList) -> Complete:
        # By the nodes' identity, so that a fragment is compiled once however often it is spread.
        key = (id(type_), *[id(field.node) for field in fields])
        complete = self._compiled.get(key)
        if complete is None:
            complete = self._compiled[key] = self._compile(type_, fields)
        return complete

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
                type_.extensions[_DEFINITION].wrapped_cls if _DEFINITION in type_.extensions else ()
            )
            names = {id(member): type_.coerce_output_value(member) for member in enum}
            return lambda value: names[id(value)]
        if isinstance(type_, GraphQLList):
            item = self._compile(type_.of_type, fields)
            return lambda value: list(map(item, value)) if type(value) is list else _give_up(value)
        if isinstance(type_, GraphQLInterfaceType):
            by_class = {
                possible.extensions[_DEFINITION].origin: self._compile_object(possible, fields)
                for possible in self._schema.get_possible_types(type_)
            }
            return lambda value: by_class[type(value)](value)
        if isinstance(type_, GraphQLObjectType) and _DEFINITION in type_.extensions:
            return self._compile_object(type_, fields)
        return _give_up

    def _compile_object(self, type_: GraphQLObjectType, fields: FieldDetailsList) -> Complete:
        try:
            selected = collect_subfields(
                self._schema, self._fragments, self._conditions, self._operation, type_, fields
            ).grouped_field_set
        except GraphQLError:
            return _give_up
        # Has every key in its order, and the final value of those that are `__typename`.
        template = dict.fromkeys(selected, type_.name)
        steps = []
        for key, subfields in selected.items():
            name = subfields[0].node.name.value
            if name == "__typename":
                continue
            field = type_.fields[name]
            definition = field.extensions[_DEFINITION]
            if not definition.is_basic_field:
                return _give_up
            ready = _ready_types(field.type)
            steps.append(
                (key, definition.python_name, ready, self.completer(field.type, subfields))
            )
        expected = type_.extensions[_DEFINITION].origin

        def complete_object(source: object) -> dict[str, Any]:
            if type(source) is not expected:
                raise NotCompiledError
            result = template.copy()
            for key, attribute, ready, complete in steps:
                value = getattr(source, attribute)
                result[key] = value if type(value) in ready else complete(value)
            return result

        return complete_object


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
            return complete(result)
        except Exception:
            pass  # The stock error is raised outside this block, so as not to be chained to ours.
        return super().complete_value(
            return_type, field_details_list, info, path, result, position_context
        )
