"""Refuses values that nothing behind the API could store: in variables, and in a document."""

import math
import re
from typing import Any

from graphql import (
    ArgumentNode,
    FloatValueNode,
    ObjectFieldNode,
    StringValueNode,
    ValidationRule,
)

from fanline.base.errors import BadUserInput, QueryTooComplex
from fanline.edge.execution import work
from fanline.edge.execution.work import Work

# PostgreSQL has no NUL in text, and UTF-8 has no surrogates.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
# The keys inside this input are the application's own, and no field of the API.
_FREE_FORM = "metadata"


def check_variables(variables: dict[str, Any], max_depth: int, spent: Work) -> None:
    pending = [(name, value, 1) for name, value in variables.items()]
    while pending:
        field, value, depth = pending.pop()
        spent.done += work.VARIABLE_VALUE
        if not isinstance(value, dict | list):
            _check_scalar(field, value)
        elif depth > max_depth:
            raise QueryTooComplex(f"A variable nests more than {max_depth} levels deep.")
        elif isinstance(value, list):
            pending.extend((field, item, depth + 1) for item in value)
        else:
            for key, item in value.items():
                _check_scalar(field, key)
                pending.append((field if field == _FREE_FORM else key, item, depth + 1))


class StorableLiteralsRule(ValidationRule):
    """Raises from inside validation, which ends it."""

    def enter_string_value(self, node: StringValueNode, *place: Any) -> None:
        _check_scalar(_field_at(*place), node.value)

    def enter_float_value(self, node: FloatValueNode, *place: Any) -> None:
        _check_scalar(_field_at(*place), float(node.value))


def _field_at(key: object, parent: object, path: object, ancestors: list[object]) -> str:
    names = [
        node.name.value
        for node in (*ancestors, parent)
        if isinstance(node, ArgumentNode | ObjectFieldNode)
    ]
    return _FREE_FORM if _FREE_FORM in names else ["query", *names][-1]


def _check_scalar(field: str, value: object) -> None:
    if isinstance(value, str) and _NOT_TEXT.search(value):
        problem = "has a NUL character or half of a surrogate pair"
    elif isinstance(value, float) and not math.isfinite(value):
        problem = "is not a finite number"
    else:
        return
    field = _NOT_TEXT.sub("?", field)
    raise BadUserInput(field, f"The value of `{field}` {problem}.")
