"""Turns failures into the errors of a response. Each gets a code, and none repeats a secret."""

import re
from collections.abc import Iterable
from typing import Any

import structlog
from graphql import GraphQLError

from fanline.base.errors import BadUserInput, FanlineError
from fanline.base.metrics import ERRORS

log = structlog.get_logger()

FormattedError = dict[str, Any]

INTERNAL_MESSAGE = "Something went wrong on the server. Its log has the details."
# A message may quote a name from the request, and a name can be as long as the request.
MAX_MESSAGE_LENGTH = 500

# graphql-core quotes the value that it rejects, which may be an input with a password in it.
_QUOTED_VALUE = re.compile(
    r"(?:[,;.?] [Ff]ound:? |(?<=value): (?!Expected|\w+ cannot|Enum |Value )|(?<=String) ').*",
    re.DOTALL,
)
_BAD_INPUT = re.compile(r"(?:Variable '\$|Argument ')(\w+)'(?: has invalid value at (\S+):)?")
_NAMED_FIELD = re.compile(r"(?:required|unknown) field '(\w{1,100})'")


class Refused(Exception):
    """A request that was turned down before any of it ran."""

    def __init__(self, errors: list[FormattedError]) -> None:
        super().__init__(errors[0]["message"])
        self.errors = errors


def refuse_input(errors: Iterable[GraphQLError]) -> Refused:
    """For what graphql-core finds wrong with a document or its variables."""
    return Refused([_format_bad_input(error) for error in errors])


def errors_of(error: BaseException) -> list[FormattedError]:
    """The `errors` of a response that has no data because of this exception."""
    if isinstance(error, Refused):
        return error.errors
    if isinstance(error, GraphQLError):
        return [format_field_error(error)]
    return [_format_exception(error, {})]


def format_field_error(error: GraphQLError) -> FormattedError:
    """For an error that came up during execution."""
    cause: BaseException = error
    while isinstance(cause, GraphQLError) and cause.original_error is not None:
        cause = cause.original_error
    # A variable with a default passes every earlier check even when it is null and must not be.
    if isinstance(cause, GraphQLError) and _BAD_INPUT.match(error.message):
        return _format_bad_input(error)
    return _format_exception(cause, place_of(error))


def place_of(error: GraphQLError) -> FormattedError:
    """Where in the document, and where in the response."""
    starts = [node.loc.start_token for node in error.nodes or () if node.loc] or error.locations
    place: FormattedError = {}
    if starts:
        place["locations"] = [{"line": start.line, "column": start.column} for start in starts]
    if error.path:
        place["path"] = error.path
    return place


def _format_bad_input(error: GraphQLError) -> FormattedError:
    message = _QUOTED_VALUE.sub(".", error.message, count=1)
    return _format_exception(BadUserInput(_field_of(message), message), place_of(error))


def _field_of(message: str) -> str:
    """The innermost input that the message names."""
    named = _BAD_INPUT.match(message)
    if named is None:
        return "query"
    path = re.findall(r"\.(\w+)", named[2] or "")
    return str([named[1], *path, *_NAMED_FIELD.findall(message)][-1])


def _format_exception(error: BaseException, place: FormattedError) -> FormattedError:
    if not isinstance(error, FanlineError) or error.code == "INTERNAL":
        log.error("operation failed", path=place.get("path"), exc_info=error)
        error = FanlineError(INTERNAL_MESSAGE)
    ERRORS.labels(error.code).inc()
    message = str(error)[:MAX_MESSAGE_LENGTH].encode(errors="replace").decode()
    return {**place, "message": message, "extensions": error.extensions}
