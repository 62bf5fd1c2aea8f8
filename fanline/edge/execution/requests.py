"""What a client sends to run an operation, whatever carries it."""

import json
from typing import Any

import msgspec

from fanline.base.errors import BadUserInput


class OperationRequest(msgspec.Struct, rename="camel"):
    query: str | None = None
    variables: dict[str, Any] | None = None
    operation_name: str | None = None
    extensions: dict[str, Any] | None = None


def decode_json(raw: bytes | str, field: str) -> Any:
    """Unlike msgspec, this lets half a surrogate pair through, so that its field can be named."""
    try:
        return json.loads(raw)
    except json.JSONDecodeError as error:
        problem = f"{error.msg}: line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError:
        problem = "it is not UTF-8"
    except (ValueError, RecursionError):
        problem = "it nests too deeply or has too long a number"
    raise BadUserInput(field, f"Expected JSON in the {field}, but {problem}.")


def read_request(payload: object) -> OperationRequest:
    try:
        return msgspec.convert(payload, OperationRequest)
    except msgspec.ValidationError as error:
        field = str(error).partition("`$.")[2].partition("`")[0] or "body"
        raise BadUserInput(field, f"This is not a GraphQL request. {error}.") from None
    except UnicodeEncodeError:
        raise BadUserInput("body", "A key of the request is not valid Unicode.") from None
