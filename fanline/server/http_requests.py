"""Reads a GraphQL request out of an HTTP one."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope

from fanline.base.errors import BadUserInput, FanlineError, QueryTooComplex
from fanline.edge.execution.requests import OperationRequest, decode_json, read_request

JSON = b"application/json"
GRAPHQL_JSON = b"application/graphql-response+json"
HTML = b"text/html"
EVENT_STREAM = b"text/event-stream"

Headers = Mapping[bytes, bytes]


class Malformed(Exception):
    """A request that is not GraphQL over HTTP, and so fails under either media type."""

    def __init__(self, status: HTTPStatus, error: FanlineError, allow: bytes = b"") -> None:
        self.status = status
        self.error = error
        self.allow = allow


async def read_http_request(
    scope: Scope, headers: Headers, receive: Receive, max_bytes: int
) -> OperationRequest:
    try:
        if scope["method"] == "POST":
            _check_content_type(headers)
            payload = decode_json(await _read_body(headers, receive, max_bytes), "body")
        elif scope["method"] == "GET":
            payload = _read_query_string(scope["query_string"], max_bytes)
        else:
            error = BadUserInput("method", "Use POST, or GET for a query.")
            raise Malformed(HTTPStatus.METHOD_NOT_ALLOWED, error, allow=b"GET, POST")
        request = read_request(payload)
        if not request.query and "persistedQuery" not in (request.extensions or ()):
            raise BadUserInput("query", "The request has no query.")
    except BadUserInput as error:
        raise Malformed(HTTPStatus.BAD_REQUEST, error) from None
    return request


@lru_cache(64)
def preferred_type(accept: bytes, offered: tuple[bytes, ...] = (JSON, GRAPHQL_JSON)) -> bytes:
    """The offered type that the client ranks highest. JSON, unless it names another."""
    return next((each for each in acceptable_types(accept) if each in offered), JSON)


@lru_cache(64)
def acceptable_types(accept: bytes) -> tuple[bytes, ...]:
    """The types that an Accept header names and does not rule out, the best first."""
    qualities = {}
    for item in accept.lower().replace(b" ", b"").split(b","):
        media_type, *parameters = item.split(b";")
        with suppress(ValueError):
            quality = next((float(p[2:]) for p in parameters if p.startswith(b"q=")), 1.0)
            if quality > 0:
                qualities[media_type] = quality
    return tuple(sorted(qualities, key=qualities.__getitem__, reverse=True))


def accept_of(scope: Scope) -> bytes:
    return b",".join([value for name, value in scope["headers"] if name == b"accept"])


def accepts_json(scope: Scope) -> bool:
    acceptable = acceptable_types(accept_of(scope))
    return any(each in acceptable for each in (JSON, GRAPHQL_JSON, b"application/*", b"*/*"))


def _check_content_type(headers: Headers) -> None:
    media_type, *parameters = headers.get(b"content-type", b"").lower().split(b";")
    charsets = {p.partition(b"=")[2].strip(b' "') for p in parameters if b"charset" in p}
    encoding = headers.get(b"content-encoding", b"identity")
    if media_type.strip() != JSON or charsets - {b"utf-8", b"utf8"} or encoding != b"identity":
        error = BadUserInput(
            "body", "Send `Content-Type: application/json`, in UTF-8 and not compressed."
        )
        raise Malformed(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, error)


async def _read_body(headers: Headers, receive: Receive, max_bytes: int) -> bytes:
    # The server has checked that a declared length is a number.
    size = int(headers.get(b"content-length", 0))
    body = bytearray()
    while max(size, len(body)) <= max_bytes:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise BadUserInput("body", "The connection closed before the end of the body.")
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= max_bytes:
            return bytes(body)
    error = QueryTooComplex(f"The body is larger than {max_bytes} bytes.")
    raise Malformed(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, error)


def _read_query_string(query_string: bytes, max_bytes: int) -> dict[str, object]:
    if len(query_string) > max_bytes:
        error = QueryTooComplex(f"The URL is longer than {max_bytes} bytes.")
        raise Malformed(HTTPStatus.REQUEST_URI_TOO_LONG, error)
    try:
        parameters = parse_qsl(query_string.decode(), errors="strict")
    except UnicodeDecodeError:
        raise BadUserInput("query", "Expected the URL's parameters in UTF-8.") from None
    return {
        name: decode_json(value, name) if name in ("variables", "extensions") else value
        for name, value in parameters
    }
