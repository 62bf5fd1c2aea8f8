"""GraphQL over HTTP, as a bare ASGI application: this is the path of every page."""

from functools import partial
from http import HTTPStatus

from graphql import OperationType
from starlette.types import Receive, Scope, Send

from fanline.base.errors import BadUserInput, Unauthenticated
from fanline.base.metrics import REQUESTS
from fanline.edge.execution.errors import errors_of
from fanline.edge.execution.operation import Operation
from fanline.edge.execution.responses import encode
from fanline.edge.limits.addresses import ClientAddresses
from fanline.edge.limits.shares import SMALL_RESPONSE_BYTES
from fanline.resolvers.context import ApiProcess, Context
from fanline.server.http_requests import (
    GRAPHQL_JSON,
    HTML,
    JSON,
    Malformed,
    accept_of,
    preferred_type,
    read_http_request,
)
from fanline.server.middleware import LOGGED
from fanline.server.runner import Runner
from fanline.server.web import graphiql_page
from fanline.settings.rates import Action
from fanline.usecases.sessions import Caller, authenticate

# These say nothing of the document, and proxies and monitors need to see them.
_STATUS_OF_CODE = {
    "UNAUTHENTICATED": HTTPStatus.UNAUTHORIZED,
    "FORBIDDEN": HTTPStatus.FORBIDDEN,
    "RATE_LIMITED": HTTPStatus.TOO_MANY_REQUESTS,
    "SERVICE_UNAVAILABLE": HTTPStatus.SERVICE_UNAVAILABLE,
    "INTERNAL": HTTPStatus.INTERNAL_SERVER_ERROR,
    # Not a failure but a step of the protocol, and Apollo's iOS client takes it only from a 200.
    "PERSISTED_QUERY_NOT_FOUND": HTTPStatus.OK,
}


class GraphQLEndpoint:
    def __init__(self, process: ApiProcess, runner: Runner) -> None:
        self._process = process
        self._settings = process.services.settings
        self._runner = runner
        self._addresses = ClientAddresses(self._settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if _is_from_address_bar(scope) and (page := graphiql_page(self._settings)):
            await page(scope, receive, send)
            return
        try:
            operation, context = await self.admit(scope, receive)
        except Exception as error:
            await send_failure(scope, send, error)
        else:
            await self.answer(scope, send, operation, context)

    async def answer(
        self, scope: Scope, send: Send, operation: Operation, context: Context
    ) -> None:
        try:
            if operation.kind is OperationType.SUBSCRIPTION:
                raise BadUserInput(
                    "query", "A subscription needs a WebSocket, or `Accept: text/event-stream`."
                )
            emit = partial(_send_json, send, HTTPStatus.OK, _media_type(scope), [])
            await self._runner.run(operation, context, emit)
        except Exception as error:
            await send_failure(scope, send, error)
        if operation.error_code:
            scope[LOGGED]["code"] = operation.error_code

    async def admit(self, scope: Scope, receive: Receive) -> tuple[Operation, Context]:
        """Authenticates, counts and checks a request. `send_failure` answers what this raises."""
        REQUESTS.inc()
        process = self._process
        headers = dict(scope["headers"])
        address = self._addresses.of(scope)
        logged = scope.setdefault(LOGGED, {})
        logged["address"] = address
        sent, as_user = _text(headers, b"authorization"), _text(headers, b"fanline-as-user")
        caller = await identify(process, sent, as_user, address)
        logged["account"] = caller.account_id
        request = await read_http_request(scope, headers, receive, self._settings.max_body_bytes)
        context = Context(process, caller, address)
        operation = await self._runner.prepare(request, context)
        logged["operation"] = operation.name and operation.name[:100]
        if operation.kind is OperationType.MUTATION and scope["method"] == "GET":
            error = BadUserInput("method", "A mutation needs POST.")
            raise Malformed(HTTPStatus.METHOD_NOT_ALLOWED, error, allow=b"POST")
        return operation, context


def _text(headers: dict[bytes, bytes], name: bytes) -> str | None:
    return headers[name].decode("latin-1") if name in headers else None


async def identify(
    process: ApiProcess, authorization: str | None, as_user: str | None, address: str
) -> Caller:
    """Authenticates and counts a request. One with a wrong token counts against its address."""
    try:
        caller = await authenticate(process.services, authorization, as_user)
    except Unauthenticated:
        await process.limiter.spend(Action.REQUEST, None, address)
        raise
    await spend_request(process, caller, address)
    return caller


async def spend_request(process: ApiProcess, caller: Caller, address: str) -> None:
    """The service key speaks for all of an application's users, so it has no limit."""
    if not caller.has_service_key:
        await process.limiter.spend(Action.REQUEST, caller.account_id, address)


async def send_failure(scope: Scope, send: Send, error: Exception) -> None:
    """Answers a request that produced no data."""
    media_type = _media_type(scope)
    errors = errors_of(error.error if isinstance(error, Malformed) else error)
    extensions = errors[0]["extensions"]
    scope.setdefault(LOGGED, {})["code"] = extensions["code"]
    headers = []
    if isinstance(error, Malformed):
        status = error.status
        if error.allow:
            headers.append((b"allow", error.allow))
    else:
        # Clients of the older media type read GraphQL errors only from a 200.
        usual = HTTPStatus.BAD_REQUEST if media_type == GRAPHQL_JSON else HTTPStatus.OK
        status = _STATUS_OF_CODE.get(extensions["code"], usual)
    if status is HTTPStatus.UNAUTHORIZED:
        headers.append((b"www-authenticate", b"Bearer"))
    if status is HTTPStatus.TOO_MANY_REQUESTS:
        headers.append((b"retry-after", b"%d" % extensions["retryAfterSeconds"]))
    await _send_json(send, status, media_type, headers, encode({"errors": errors}))


def _media_type(scope: Scope) -> bytes:
    return preferred_type(accept_of(scope))


def _is_from_address_bar(scope: Scope) -> bool:
    return (
        scope["method"] in ("GET", "HEAD")
        and preferred_type(accept_of(scope), (JSON, GRAPHQL_JSON, HTML)) == HTML
    )


async def _send_json(
    send: Send, status: int, media_type: bytes, headers: list[tuple[bytes, bytes]], body: bytes
) -> None:
    headers += (
        (b"content-type", media_type + b"; charset=utf-8"),
        (b"content-length", b"%d" % len(body)),
        (b"cache-control", b"no-store"),
        (b"x-content-type-options", b"nosniff"),
    )
    await send({"type": "http.response.start", "status": int(status), "headers": headers})
    await send_body(send, body, more_body=False)


async def send_body(send: Send, body: bytes, *, more_body: bool) -> None:
    """In pieces, each of which waits for the client, so that what it has not read is counted."""
    start = 0
    while len(body) - start > SMALL_RESPONSE_BYTES:
        piece = body[start : (start := start + SMALL_RESPONSE_BYTES)]
        await send({"type": "http.response.body", "body": piece, "more_body": True})
    await send({"type": "http.response.body", "body": body[start:], "more_body": more_body})
